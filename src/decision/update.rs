//! Pod updates: only what is new or longer is judged, and nothing can be mended.

use std::collections::{HashMap, HashSet};

use super::{Code, Violation, case::Case, fence::Conditions, injection, tolerations};
use crate::{
    matching::{Toleration, TolerationDuration},
    objects::{Pod, defaults},
    snapshot::opens_taint,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    Added,
    Longer,
    /// It now stands before one that it used to follow, so it may have become the first match.
    MovedUp,
}

/// For each toleration of the updated pod, what is new about it.
pub fn novelties(old: &Pod, new: &Pod) -> Vec<Option<Novelty>> {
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

    let mut novelties = vec![None; after.len()];
    // Among the timed tolerations that follow: the earliest old position for each key, and for all.
    let (mut following, mut following_any) = (HashMap::<&str, usize>::new(), usize::MAX);
    for (index, toleration) in after.iter().enumerate().rev() {
        if first_after[&toleration.identity()] != index {
            let stay_before = first_before.get(&toleration.identity()).map(|&(_, stay)| stay);
            let is_longer = !unchanged.contains(toleration) && stay_before < Some(toleration.duration());
            novelties[index] = is_longer.then_some(Novelty::Longer);
            continue;
        }
        let Some(&(position, stay)) = first_before.get(&toleration.identity()) else {
            novelties[index] = Some(Novelty::Added).filter(|_| !is_from_kubernetes(toleration));
            continue;
        };
        if !toleration.applies_to_eviction() {
            continue;
        }
        let key = toleration.key.as_str();
        let overtakes = |key| following.get(key).is_some_and(|&earliest| earliest < position);
        if toleration.duration() > stay {
            novelties[index] = Some(Novelty::Longer);
        } else if overtakes(key) || overtakes("") || (key.is_empty() && following_any < position) {
            novelties[index] = Some(Novelty::MovedUp);
        }
        if stay != TolerationDuration::ForEver {
            following
                .entry(key)
                .and_modify(|earliest| *earliest = position.min(*earliest))
                .or_insert(position);
            following_any = following_any.min(position);
        }
    }
    novelties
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

pub fn judge(case: &Case<'_>, old: &Pod) -> Vec<Violation> {
    let novelties = novelties(old, case.pod);
    if novelties.iter().all(Option::is_none) {
        return Vec::new();
    }
    let all = &case.pod.scheduling.tolerations;
    let mut violations = case.settings.unreadable_rules(case.context);
    violations.extend(tolerations::judge(case, tolerations::Occasion::Update, |index| {
        matches!(novelties[index], Some(Novelty::Added | Novelty::Longer))
    }));
    for (index, toleration) in all
        .iter()
        .enumerate()
        .filter(|(index, _)| novelties[*index] == Some(Novelty::MovedUp))
    {
        let message = tolerations::too_long(case, toleration);
        violations.extend(message.map(|message| Violation::at_toleration(Code::TolerationTooLong, index, message)));
    }
    violations.extend(outlasting_injection(case, &novelties));
    violations.extend(unfenced(case, &novelties));
    violations
}

/// New tolerations that eviction would obey in place of a shorter, injected one.
fn outlasting_injection(case: &Case<'_>, novelties: &[Option<Novelty>]) -> Vec<Violation> {
    let (all, timed) = (&case.pod.scheduling.tolerations, injection::timed(case));
    let mut violations = Vec::new();
    for (rank, &injected) in timed.iter().enumerate() {
        let ahead = all.iter().enumerate().take_while(|(_, own)| *own != injected);
        let mut longer = ahead.filter(|(index, own)| {
            novelties[*index].is_some()
                && own.overlaps(injected)
                && own.duration() > injected.duration()
                && !timed[..rank].contains(own)
        });
        violations.extend(longer.next().map(|(index, own)| {
            let message = format!(
                "lets the pod stay {}, in place of the injected toleration {injected}. Leave that one first and unchanged.",
                own.duration()
            );
            Violation::at_toleration(Code::TolerationTooLong, index, message)
        }));
    }
    violations
}

/// Permitted tolerations that open a foreign pool, when it is too late to add a fence.
fn unfenced(case: &Case<'_>, novelties: &[Option<Novelty>]) -> Vec<Violation> {
    let scheduling = &case.pod.scheduling;
    let all = &scheduling.tolerations;
    let mut violations = Vec::new();
    for pool in case.foreign_pools_opened_by(&all.iter()) {
        let shut = pool.taints_apart_from(&case.entitled());
        let mut helping = (0..all.len()).filter(|&index| {
            novelties[index] == Some(Novelty::Added)
                && pool.blocking_taints().any(|taint| opens_taint(&all[index], taint))
        });
        let is_blamed = |index: usize| {
            shut.iter()
                .any(|taint| taint.is_blocking() && opens_taint(&all[index], taint))
        };
        let Some(index) = helping.find(|&index| !is_blamed(index)) else {
            continue;
        };
        let mut fence = Conditions::default();
        fence.add_fence(case, pool);
        if fence.narrow(scheduling) != Ok(None) {
            let message = format!(
                "also opens pool {:?}, which is not granted, and an update cannot add the affinity that keeps the pod \
                 out of it. Create the pod with this toleration instead.",
                pool.name
            );
            violations.push(Violation::at_toleration(Code::PoolNotGranted, index, message));
        }
    }
    violations
}
