//! Pod updates: only what is new or longer is validated, and nothing can be mutated.

use std::ptr;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::{
    denial::{cause::Cause, violation::Violation},
    inputs::effective::EffectivePolicy,
    steps::{
        allow_lists::Occasion,
        fence::Constraints,
        injection, tolerations,
        tolerations::{Blame, Faults},
    },
};
use crate::{
    matching::{Toleration, TolerationDuration, TolerationSet},
    objects::{Pod, defaults},
    snapshot::{Pool, Requires},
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
    let mut faults = Faults::default();
    let mut deny = |index, cause: Cause| faults.add(index, cause.code(), || Some(cause));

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
    if let Some((index, cause)) = unfenced_pool(effective, changes) {
        deny(index, cause);
    }
    violations.extend(faults.into_violations());
    violations
}

/// Even a permitted toleration must not open a foreign pool, when it is too late to add a fence.
fn unfenced_pool(effective: &EffectivePolicy<'_>, changes: &[Option<TolerationChange>]) -> Option<(usize, Cause)> {
    let scheduling = &effective.pod.scheduling;
    let all = &scheduling.tolerations;
    let blame = Blame::new(effective, all);
    let added = all
        .iter()
        .zip(changes)
        .filter(|(_, change)| **change == Some(TolerationChange::Added));
    let permitted: TolerationSet<'_> = added.map(|(own, _)| own).filter(|own| !blame.falls_on(own)).collect();
    let opener_of = |pool: &Pool| pool.blocking_taints().find_map(|taint| permitted.opener_of(taint));
    for pool in effective.unmet_pools_opened_by(all, &Requires::of(scheduling)) {
        let mut fence = Constraints::default();
        fence.add_fence_for_requirement(pool);
        if let Some(opener) = opener_of(pool)
            && effective.can_reach(pool)
            && !fence.are_met_by(scheduling).unwrap_or(false)
        {
            return Some((
                all.iter().position(|own| ptr::eq(own, opener))?,
                Cause::OpensUnmetPool(pool.clone()),
            ));
        }
    }
    let mut pools = effective.foreign_pools_opened_by(all);
    pools.retain(|pool| opener_of(pool).is_some() && effective.can_reach(pool));

    let are_all_fenced = |count: &usize| {
        let mut fences = Constraints::default();
        for pool in &pools[..*count] {
            fences.add_fence(effective, pool);
        }
        fences.are_met_by(scheduling).unwrap_or(false)
    };
    if are_all_fenced(&pools.len()) {
        return None;
    }
    // Halving finds the first pool at fault without going through the affinity once for each.
    let counts: Vec<_> = (1..pools.len()).collect();
    let pool = pools[counts.partition_point(are_all_fenced)];
    let opener = opener_of(pool)?;
    let index = all.iter().position(|own| ptr::eq(own, opener))?;
    Some((index, Cause::OpensUnfencedPool { pool: pool.clone() }))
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
