//! The injected tolerations, and those of the chosen pools.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::choice::Choice;
use crate::{
    decision::inputs::{effective::EffectivePolicy, record::Record},
    matching::{Effect, Operator, Toleration, TolerationSet},
    objects::defaults,
    snapshot::Pool,
};

/// The injected `NoExecute` tolerations, which decide their own seconds; first by precedence first.
pub fn timed<'a>(effective: &'a EffectivePolicy<'_>) -> Vec<&'a Toleration> {
    let injected = effective.entitlements.injected.iter();
    // The controller keeps its pods on a failed node for ever, and would never make an evicted one again.
    let evicts_daemon = |one: &Toleration| {
        effective.context.role.is_daemon() && one.seconds.is_some() && defaults::is_for_node_failure(one)
    };
    injected
        .filter(|one| one.effect == Effect::NoExecute && !evicts_daemon(one))
        .collect()
}

/// The other tolerations that the pod needs, and that none of these covers.
fn uncovered<'a>(
    effective: &'a EffectivePolicy<'_>,
    pools: impl Iterator<Item = &'a Arc<Pool>>,
    own: &[Toleration],
) -> Vec<&'a Toleration> {
    let injected = effective.entitlements.injected.iter();
    let of_pools = pools.flat_map(|pool| &pool.tolerations);
    let mut wanted: Vec<_> = injected
        .filter(|one| one.effect != Effect::NoExecute)
        .chain(of_pools)
        .collect();
    if !wanted.is_empty() {
        // What is wanted never ends, so a toleration that does can only hide a narrower one that covers it.
        let lasting = own
            .iter()
            .filter(|own| own.seconds.is_none() || own.effect != Effect::NoExecute);
        let keys: HashSet<_> = wanted.iter().map(|wanted| wanted.key.as_str()).collect();
        let own = TolerationSet::for_keys(lasting, |key| keys.contains(key));
        wanted.retain(|wanted| !own.covers(wanted));
    }
    wanted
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
    let twin_of =
        |list: &[Toleration], injected: &Toleration| list.iter().position(|own| own.identity() == injected.identity());
    let own_positions: Vec<_> = timed.iter().map(|injected| twin_of(tolerations, injected)).collect();
    let (mut appended, mut has_moved_up) = (0, false);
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
        if let Some(twin) = twin_of(tolerations, injected)
            && tolerations[twin].seconds != injected.seconds
            && tolerations[twin].unknown.is_empty()
        {
            record.replaced.push(tolerations.remove(twin));
            record.replaced_at.extend(own_positions[rank]);
            has_moved_up |= twin != position;
        }
        tolerations.insert(position, injected.clone());
        record.tolerations.insert(0, injected.clone());
    }
    if !has_moved_up {
        record.replaced_at.clear();
    }
    let lacking = uncovered(
        effective,
        choice.pools().chain(choice.companions.iter().copied()),
        tolerations,
    );
    let mut added: Vec<&Toleration> = Vec::new();
    let mut of_same_key = HashMap::<_, Vec<&Toleration>>::default();
    for wanted in lacking {
        // Only one for the same value, or for several, can cover it.
        let places = [(&*wanted.key, Some(&*wanted.value)), (&wanted.key, None), ("", None)];
        let mut earlier = places.iter().filter_map(|place| of_same_key.get(place)).flatten();
        if !earlier.any(|earlier| earlier.covers(wanted)) {
            let place = places[usize::from(*wanted.operator() != Operator::Equal)];
            of_same_key.entry(place).or_default().push(wanted);
            added.push(wanted);
        }
    }
    tolerations.extend(added.iter().copied().cloned());
    record.tolerations.extend(added.into_iter().cloned());
}

/// The companions' do not count: no guarantee rests on them.
pub fn first_lacking<'a>(
    effective: &'a EffectivePolicy<'_>,
    choice: &'a Choice<'_>,
    tolerations: &[Toleration],
) -> Option<&'a Toleration> {
    let timed = timed(effective);
    let shadowed = (0..timed.len()).find(|&rank| !is_first_match(tolerations, &timed, rank));
    let uncovered = || uncovered(effective, choice.pools(), tolerations).first().copied();
    shadowed.map(|rank| timed[rank]).or_else(uncovered)
}
