//! Pod updates: only what is new or longer is validated, and nothing can be mutated.

use std::collections::{HashMap, HashSet};

use super::{
    cause::Cause,
    effective::EffectivePolicy,
    fence::Constraints,
    injection,
    tolerations::{self, Occasion},
    violation::{Field, Violation},
};
use crate::{
    matching::{Toleration, TolerationDuration},
    objects::{Pod, defaults},
    snapshot::opens_taint,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TolerationChange {
    Added,
    Longer,
    /// It now stands before one that it used to follow, so it may have become the first match.
    MovedUp,
}

/// For each toleration of the updated pod, what is new about it.
pub fn toleration_changes(old: &Pod, new: &Pod) -> Vec<Option<TolerationChange>> {
    let (before, after) = (&old.scheduling.tolerations, &new.scheduling.tolerations);
    if before == after {
        return Vec::new();
    }
    let unchanged: HashSet<_> = before.iter().collect();
    // Of repeats only the first ever matches, so the first is the one to compare.
    let mut first_before = HashMap::new();
    for (index, toleration) in before.iter().enumerate() {
        first_before
            .entry(toleration.identity())
            .or_insert((index, toleration.duration()));
    }
    let mut first_after = HashMap::new();
    for (index, toleration) in after.iter().enumerate() {
        first_after.entry(toleration.identity()).or_insert(index);
    }
    let is_from_kubernetes = added_on_any_update(old, new);

    let mut changes = vec![None; after.len()];
    // Among the timed tolerations that follow: the earliest old position for each key, and for all.
    let mut following = HashMap::<&str, usize>::new();
    let mut following_any = usize::MAX;
    for (index, toleration) in after.iter().enumerate().rev() {
        if first_after[&toleration.identity()] != index {
            let duration_before = first_before.get(&toleration.identity()).map(|&(_, duration)| duration);
            let is_longer = !unchanged.contains(toleration) && duration_before < Some(toleration.duration());
            changes[index] = is_longer.then_some(TolerationChange::Longer);
            continue;
        }
        let Some(&(position, duration)) = first_before.get(&toleration.identity()) else {
            if !is_from_kubernetes(toleration) {
                changes[index] = Some(TolerationChange::Added);
            }
            continue;
        };
        if !toleration.applies_to_eviction() {
            continue;
        }
        let key = toleration.key.as_str();
        let overtakes = |key| following.get(key).is_some_and(|&earliest| earliest < position);
        if toleration.duration() > duration {
            changes[index] = Some(TolerationChange::Longer);
        } else if overtakes(key) || overtakes("") || (key.is_empty() && following_any < position) {
            changes[index] = Some(TolerationChange::MovedUp);
        }
        if duration != TolerationDuration::ForEver {
            following
                .entry(key)
                .and_modify(|earliest| *earliest = position.min(*earliest))
                .or_insert(position);
            following_any = following_any.min(position);
        }
    }
    changes
}

/// The API server's plugins run on updates too, so a mere label change can bring their tolerations.
fn added_on_any_update<'a>(old: &'a Pod, new: &'a Pod) -> impl Fn(&Toleration) -> bool + 'a {
    let can_still_land = new.node_name.is_empty() && !new.is_terminating;
    let for_resources = if can_still_land {
        Vec::new()
    } else {
        defaults::extended_resource_tolerations(new)
    };
    move |toleration| {
        let is_lacking = || {
            !old.scheduling
                .tolerations
                .iter()
                .any(|own| own.reaches(&toleration.key, &toleration.effect))
        };
        let for_resource = for_resources.binary_search_by(|added| added.key.cmp(&toleration.key));
        for_resource.is_ok_and(|index| for_resources[index] == *toleration)
            || (defaults::is_default_toleration(toleration)
                && toleration.duration() <= defaults::DEFAULT_DURATION
                && is_lacking())
    }
}

/// An update that leaves nothing to validate needs no state, and is never denied.
pub fn changes_tolerations(old: &Pod, new: &Pod) -> bool {
    toleration_changes(old, new).iter().any(Option::is_some)
}

pub fn validate(effective: &EffectivePolicy<'_>, changes: &[Option<TolerationChange>]) -> Vec<Violation> {
    let all = &effective.pod.scheduling.tolerations;
    let is_new = |index| matches!(changes[index], Some(TolerationChange::Added | TolerationChange::Longer));
    let mut violations = tolerations::validate(effective, all, Occasion::Update, is_new);
    let mut deny = |index, cause| violations.push(Violation::new(Field::Toleration(index), cause));

    for (index, toleration) in all.iter().enumerate() {
        if changes[index] == Some(TolerationChange::MovedUp)
            && let Some(cause) = tolerations::too_long(effective, toleration)
        {
            deny(index, cause);
        }
    }
    // Eviction must not obey a changed toleration in place of a shorter, injected one.
    let timed = injection::timed(effective);
    for (rank, &injected) in timed.iter().enumerate() {
        let mut ahead = all.iter().take_while(|own| *own != injected).zip(changes);
        let longer = ahead.position(|(own, change)| {
            change.is_some()
                && own.overlaps(injected)
                && own.duration() > injected.duration()
                && !timed[..rank].contains(&own)
        });
        if let Some(index) = longer {
            deny(index, Cause::OutlastsInjected(all[index].duration(), injected.clone()));
        }
    }
    // Even a permitted toleration must not open a foreign pool, when it is too late to add a fence.
    for pool in effective.foreign_pools_opened_by(&all.iter()) {
        let shut = pool.taints_apart_from(&effective.entitlements.all());
        let permitted = all.iter().zip(changes).position(|(own, change)| {
            *change == Some(TolerationChange::Added)
                && pool.blocking_taints().any(|taint| opens_taint(own, taint))
                && !shut.iter().any(|taint| taint.is_blocking() && opens_taint(own, taint))
        });
        let Some(index) = permitted else { continue };
        let mut fence = Constraints::default();
        fence.add_fence(effective, pool);
        if fence.narrow(&effective.pod.scheduling) != Ok(None) {
            deny(index, Cause::OpensUnfencedPool { pool: pool.clone() });
        }
    }
    violations
}

#[test]
fn finds_the_changes_that_the_table_says() {
    type Table = HashMap<String, (Pod, Pod, String)>;
    for (name, (old, new, expected)) in
        serde_saphyr::from_str::<Table>(include_str!("../../tests/cases/updates.yaml")).unwrap()
    {
        assert_eq!(format!("{:?}", toleration_changes(&old, &new)), expected, "{name}");
    }
}
