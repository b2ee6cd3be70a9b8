//! Puts back what an apply of a pod's manifest would undo of Usher's part.
//!
//! Tolerations and terms are atomic lists, so an apply sends the author's in place of the stored ones, and
//! Kubernetes refuses the change. All that this restores is in the stored pod, and validation follows.

use foldhash::{HashMap, HashSet};

use super::{
    inputs::{context::Context, effective::EffectivePolicy, record, time_limit},
    steps::{priority, tolerations},
};
use crate::{
    matching::Toleration,
    objects::{Pod, Scheduling, defaults::is_for_node_failure},
};

/// `is_apply` says that the sender is known to apply whole manifests. Otherwise tolerations are restored
/// only where Kubernetes would refuse the update, so that lengthening one by hand is still denied.
pub fn restore(context: &Context<'_>, old: &Pod, new: &Pod, is_apply: bool) -> Scheduling {
    let (stored, mut restored) = (&old.scheduling, new.scheduling.clone());
    let mut own = stored.clone();
    record::take_back_unchecked(context, &mut own);
    if restored.required == own.required {
        restored.required.clone_from(&stored.required);
    }
    if restored.preferred == own.preferred {
        restored.preferred.clone_from(&stored.preferred);
    }
    if restored.node_selector == own.node_selector {
        restored.node_selector.clone_from(&stored.node_selector);
    }

    if restored.runtime_class == own.runtime_class {
        restored.runtime_class.clone_from(&stored.runtime_class);
    }
    if restored.scheduler == own.scheduler {
        restored.scheduler.clone_from(&stored.scheduler);
    }
    let policies = context.matching_policies(new);
    let policies = if context.is_exempt(&policies) {
        Vec::new()
    } else {
        policies
    };
    let effective = EffectivePolicy::new(context, old, &policies, context.level);
    if effective.settings.limits.default_priority.is_some() && priority::is_unset(&effective, &restored.priority_class)
    {
        restored.priority_class.clone_from(&stored.priority_class);
    }
    let sent: HashSet<_> = new.scheduling.tolerations.iter().map(Toleration::identity).collect();
    if is_apply || stored.tolerations.iter().any(|one| !sent.contains(&one.identity())) {
        let mut wanted = restored.tolerations;
        let removals = tolerations::remove_broad(&effective, &mut wanted);
        tolerations::restore_displaced(&effective, &removals, &mut wanted);
        time_limit::shorten(&effective.settings, &effective.grants, &mut wanted);
        restored.tolerations = laid_over(&effective, stored, &wanted);
    }
    restored
}

/// The stored tolerations in their order, with the author's changes. One that the author has removed stays
/// removed, for Kubernetes to refuse.
fn laid_over(effective: &EffectivePolicy<'_>, stored: &Scheduling, wanted: &[Toleration]) -> Vec<Toleration> {
    let added = record::added_tolerations(stored);
    let of_class = effective
        .context
        .runtime_class(effective.pod)
        .into_iter()
        .flat_map(|class| &class.tolerations);
    let kept: HashSet<_> = added.iter().chain(of_class).chain(wanted).collect();
    let by_identity: HashMap<_, _> = wanted.iter().rev().map(|one| (one.identity(), one)).collect();
    let updated = stored
        .tolerations
        .iter()
        .filter_map(|one| match by_identity.get(&one.identity()) {
            _ if kept.contains(one) => Some(one),
            // Kubernetes adds none of its own beside the wildcard that has just been removed.
            None => (is_for_node_failure(one) && one.seconds.is_some()).then_some(one),
            Some(&changed) => Some(changed),
        });
    let known: HashSet<_> = stored.tolerations.iter().map(Toleration::identity).collect();
    let new = wanted.iter().filter(|one| !known.contains(&one.identity()));
    updated.chain(new).cloned().collect()
}
