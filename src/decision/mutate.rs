//! Takes back what Usher once added, and gives the pod what it needs today. It denies nothing.

use std::hash::Hash;

use foldhash::HashMap;

use super::{
    inputs::{
        context::{Context, Role},
        effective::EffectivePolicy,
        record::{self, Record},
        time_limit,
    },
    outcome::placement::Placement,
    steps::{
        attraction,
        choice::Choice,
        fence::Constraints,
        injection, pinned, priority, requirements,
        tolerations::{self, Removal},
    },
};
use crate::{
    api::Broad,
    matching::Size,
    objects::{Pod, Scheduling, UsherAnnotations},
};

/// A patch writes a list whole, at many times its size in memory. etcd holds no pod over 1.5 MiB.
pub const MAX_BYTES: usize = 1 << 20;

pub fn mutate(context: &Context<'_>, pod: &Pod) -> Placement {
    let policies = context.matching_policies(pod);
    if !context.is_exempt(&policies) {
        return run_steps(&EffectivePolicy::new(context, pod, &policies, context.level));
    }
    let mut scheduling = pod.scheduling.clone();
    // Nobody else would ever clean the template of a DaemonSet that has become exempt.
    let is_template = context.role == Role::DaemonTemplate && !context.snapshot.leaves_alone(context.namespace());
    if (is_template || record::is_from_api_server(context, &scheduling)) && !is_too_large(&scheduling) {
        record::take_back(context, &mut scheduling);
        scheduling.annotations = UsherAnnotations::default();
    }
    Placement::leaving(scheduling)
}

/// Such a pod is left as it is, and validation denies it if it lacks anything.
pub fn is_too_large(scheduling: &Scheduling) -> bool {
    scheduling.size() > MAX_BYTES
}

pub fn run_steps(effective: &EffectivePolicy<'_>) -> Placement {
    let placement = decide_afresh(effective);
    // This ends, since each round leaves the record fewer values.
    match record::keeping_unreplaced(effective.context, &effective.pod.scheduling, &placement.scheduling) {
        Some(scheduling) => run_steps(&effective.for_pod(&Pod {
            scheduling,
            ..effective.pod.clone()
        })),
        None => placement,
    }
}

fn decide_afresh(effective: &EffectivePolicy<'_>) -> Placement {
    let mut scheduling = effective.pod.scheduling.clone();
    if is_too_large(&scheduling) {
        return Placement::leaving(scheduling);
    }
    record::take_back(effective.context, &mut scheduling);
    let mut removals = tolerations::remove_broad(effective, &mut scheduling.tolerations);
    let record = note_removals(effective, &removals);
    let mut stripped = settle_grants(effective, &mut scheduling, &mut removals);
    tolerations::restore_displaced(effective, &removals, &mut scheduling.tolerations);
    if let Some(stripped) = &mut stripped {
        stripped.scheduling.tolerations.clone_from(&scheduling.tolerations);
    }

    // From here on the grants do not change.
    let settled = stripped.as_ref().map(|stripped| effective.for_pod(stripped));
    let effective = settled.as_ref().unwrap_or(effective);
    time_limit::shorten(&effective.settings, &effective.grants, &mut scheduling.tolerations);
    Placement {
        removals,
        ..place(effective, scheduling, record)
    }
}

/// A removed toleration opts in to nothing. So a helper may lose a pool, and then more tolerations that were
/// fine only with that pool. Gives the pod that its grants are to be read from, if they can have changed.
fn settle_grants(
    effective: &EffectivePolicy<'_>,
    scheduling: &mut Scheduling,
    removals: &mut Vec<Removal>,
) -> Option<Pod> {
    let may_be_helper = effective.settings.listed().any(|entry| entry.is_without_request);
    if removals.is_empty() || !may_be_helper {
        return None;
    }
    scheduling.annotations.added = None;
    let mut stripped = Pod {
        scheduling: scheduling.clone(),
        ..effective.pod.clone()
    };
    // This ends, since each round but the last shortens the list.
    loop {
        let more = tolerations::remove_broad(&effective.for_pod(&stripped), &mut scheduling.tolerations);
        if more.is_empty() {
            return Some(stripped);
        }
        removals.extend(more);
        stripped.scheduling.tolerations.clone_from(&scheduling.tolerations);
    }
}

/// A record that is empty but for the note. A template comes again without what was removed, so its note is carried on.
fn note_removals(effective: &EffectivePolicy<'_>, removals: &[Removal]) -> Record {
    let is_noted = effective.context.role == Role::DaemonTemplate
        && matches!(effective.settings.limits.broad, Some((Broad::Remove, _)))
        && (!removals.is_empty() || record::has_removed_broad(&effective.pod.scheduling));
    let mut record = Record::default();
    record.removed_broad = is_noted.then_some(true);
    record
}

/// Adds Usher's part to a scheduling that has none.
pub fn place(effective: &EffectivePolicy<'_>, mut scheduling: Scheduling, mut record: Record) -> Placement {
    let EffectivePolicy { context, pod, .. } = effective;
    let choice = Choice::new(effective, &scheduling.tolerations);
    injection::add_tolerations(effective, &choice, &mut scheduling.tolerations, &mut record);
    record.node_selector = scheduling.node_selector.fill_in(&context.defaults().node_selector);
    requirements::add_values(effective, &choice, &mut scheduling, &mut record);
    if pinned::takes_affinity(effective, &pod.scheduling) {
        let constraints = Constraints::new(effective, &choice, &scheduling);
        attraction::add_affinity(&choice, &constraints, &mut scheduling, &mut record);
    }
    if context.role.is_daemon() {
        let selected = effective
            .grants
            .pools
            .iter()
            .filter(|pool| effective.selected.contains(&pool.id));
        record.opted_in = selected.map(|pool| pool.name.clone()).collect();
    }
    priority::add_default(effective, &mut scheduling, &mut record);

    scheduling.annotations = annotations(effective, &choice, &record);
    keep_existing_order(effective, &choice, &mut scheduling);
    Placement {
        scheduling,
        record,
        removals: Vec::new(),
    }
}

fn annotations(effective: &EffectivePolicy<'_>, choice: &Choice<'_>, record: &Record) -> UsherAnnotations {
    let joined = |names: Vec<&str>| (!names.is_empty()).then(|| names.join(","));
    let mut annotations = UsherAnnotations {
        added: record.to_annotation(),
        pools: joined(choice.pools().map(|pool| &*pool.name).collect()),
        ..UsherAnnotations::default()
    };
    if annotations.show_placement() {
        annotations.policies = joined(effective.settings.enforced.iter().map(|policy| &*policy.name).collect());
    }
    annotations
}

/// Others append after Usher. Deciding again must not patch a pod just to move Usher's part last.
fn keep_existing_order(effective: &EffectivePolicy<'_>, choice: &Choice<'_>, placed: &mut Scheduling) {
    let existing = &effective.pod.scheduling;
    if existing.annotations == placed.annotations
        && injection::first_lacking(effective, choice, &existing.tolerations).is_none()
    {
        restore_order(&existing.tolerations, &mut placed.tolerations);
    }
    restore_order(&existing.preferred, &mut placed.preferred);
    let old_terms = existing.required.iter().flatten();
    for (old, new) in old_terms.zip(placed.required.iter_mut().flatten()) {
        restore_order(&old.expressions, &mut new.expressions);
    }
}

/// Puts back the old list, if the new one holds the same items.
fn restore_order<T: Clone + Eq + Hash>(old: &[T], new: &mut [T]) {
    if old.len() != new.len() || old == new {
        return;
    }
    let mut balance = HashMap::<&T, isize>::default();
    for (left, right) in old.iter().zip(&*new) {
        *balance.entry(left).or_default() += 1;
        *balance.entry(right).or_default() -= 1;
    }
    if balance.values().all(|&count| count == 0) {
        new.clone_from_slice(old);
    }
}
