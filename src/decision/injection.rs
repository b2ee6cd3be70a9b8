//! The injected tolerations, and those of the chosen pools.

use super::{choice::Choice, effective::EffectivePolicy, record::Record};
use crate::matching::{Effect, Toleration};

/// The injected `NoExecute` tolerations, which decide their own seconds; first by precedence first.
pub fn timed<'a>(effective: &'a EffectivePolicy<'_>) -> Vec<&'a Toleration> {
    let injected = effective.entitlements.injected.iter();
    injected.filter(|one| one.effect == Effect::NoExecute).collect()
}

/// The tolerations that the pod needs unless one of its own covers them.
fn untimed<'a>(effective: &'a EffectivePolicy<'_>, choice: &'a Choice<'_>) -> impl Iterator<Item = &'a Toleration> {
    let injected = effective.entitlements.injected.iter();
    let of_pools = choice.pools().flat_map(|pool| &pool.tolerations);
    injected.filter(|one| one.effect != Effect::NoExecute).chain(of_pools)
}

/// Where eviction finds its first match for the taints of `timed[rank]`. Only an injected
/// toleration of higher precedence may stand before it.
fn first_match(tolerations: &[Toleration], timed: &[&Toleration], rank: usize) -> Option<usize> {
    tolerations
        .iter()
        .position(|own| own.overlaps(timed[rank]) && !timed[..rank].contains(&own))
}

fn is_first_match(tolerations: &[Toleration], timed: &[&Toleration], rank: usize) -> bool {
    first_match(tolerations, timed, rank).is_some_and(|index| tolerations[index] == *timed[rank])
}

pub fn add_tolerations(
    effective: &EffectivePolicy<'_>,
    choice: &Choice<'_>,
    tolerations: &mut Vec<Toleration>,
    record: &mut Record,
) {
    let timed = timed(effective);
    let mut appended = 0;
    // Lowest precedence first, so that where two overlap the higher ends up in front.
    for (rank, &injected) in timed.iter().enumerate().rev() {
        if is_first_match(tolerations, &timed, rank) {
            continue;
        }
        let position = first_match(tolerations, &timed, rank).unwrap_or_else(|| {
            appended += 1;
            tolerations.len() + 1 - appended
        });
        // A twin with fields that Usher does not know differs in more than its seconds, and stays.
        let twin = tolerations.iter().position(|own| own.identity() == injected.identity());
        if let Some(twin) = twin
            && tolerations[twin].seconds != injected.seconds
            && tolerations[twin].unknown.is_empty()
        {
            record.replaced.push(tolerations.remove(twin));
        }
        tolerations.insert(position, injected.clone());
        record.tolerations.insert(0, injected.clone());
    }
    for wanted in untimed(effective, choice) {
        if !tolerations.iter().any(|own| own.covers(wanted)) {
            tolerations.push(wanted.clone());
            record.tolerations.push(wanted.clone());
        }
    }
}

pub fn first_lacking<'a>(
    effective: &'a EffectivePolicy<'_>,
    choice: &'a Choice<'_>,
    tolerations: &[Toleration],
) -> Option<&'a Toleration> {
    let timed = timed(effective);
    let shadowed = (0..timed.len()).find(|&rank| !is_first_match(tolerations, &timed, rank));
    let uncovered = || untimed(effective, choice).find(|wanted| !tolerations.iter().any(|own| own.covers(wanted)));
    shadowed.map(|rank| timed[rank]).or_else(uncovered)
}
