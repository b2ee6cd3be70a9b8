//! Whether a pod's own selector and affinity leave it only pools that it may not use.

use std::sync::Arc;

use crate::{
    decision::inputs::{effective::EffectivePolicy, record},
    matching::{
        Relation, TolerationSet,
        affinity::{self, Allowed, Impossible},
    },
    objects::Scheduling,
    snapshot::Pool,
};

/// A pod that names more labels or pools than this gets no warning, which bounds what it costs.
const MAX_NAMED: usize = 64;

/// Those pools, if the pod can run on no node outside them.
pub fn only_selected<'a>(effective: &EffectivePolicy<'a>, placed: &Scheduling) -> Option<Vec<&'a Arc<Pool>>> {
    let mut closed = named_by(effective, placed)?;
    let tolerations: TolerationSet<'_> = placed.tolerations.iter().collect();
    let own = record::own_scheduling(effective.context, placed);
    let allowed = Allowed::by(&own.node_selector, own.required.as_deref());
    closed.retain(|pool| !pool.is_opened_by(&tolerations) && allowed.may_overlap(&pool.nodes));
    if closed.is_empty()
        || effective
            .grants
            .pools
            .iter()
            .any(|pool| allowed.lies_within(&pool.nodes))
    {
        return None;
    }
    let outside: Vec<_> = closed.iter().map(|pool| pool.nodes.complement().collect()).collect();
    let left = affinity::narrow(&own.node_selector, own.required.as_deref(), &outside);
    matches!(left, Err(Impossible::Contradiction(_))).then_some(closed)
}

/// The pools and partitions that are not granted, and whose labels the pod names. `None` for none.
fn named_by<'a>(effective: &EffectivePolicy<'a>, pod: &Scheduling) -> Option<Vec<&'a Arc<Pool>>> {
    let (context, grants) = (effective.context, &effective.grants);
    let pools = &context.snapshot.rules.pools;
    let expressions = pod.required.iter().flatten().flat_map(|term| &term.expressions);
    let listed = expressions.clone().filter(|one| one.operator == Relation::In);
    let listed = listed.flat_map(|one| one.values.iter().map(|value| (one.key.as_str(), value.as_str())));
    let existing = expressions
        .filter(|one| one.operator == Relation::Exists)
        .map(|one| (one.key.as_str(), ""));
    let labels = pod
        .node_selector
        .iter()
        .chain(listed)
        .chain(existing)
        .filter(|(key, _)| pools.uses_label_key(key));
    let labels: Vec<_> = labels.take(MAX_NAMED + 1).collect();
    if !(1..=MAX_NAMED).contains(&labels.len()) {
        return None;
    }
    let mut named = Vec::new();
    for pool in pools
        .selected_by_some_of(&labels)
        .filter(|pool| effective.enforces(pool.mode) && pool.is_guarded() && !pool.is_broken)
    {
        match &pool.partitioning {
            None => named.push(pool),
            Some(_) if grants.includes(context.partitions.all(pool)) => {}
            Some(by) => {
                let values = labels.iter().filter(|(key, _)| *key == by.label);
                named.extend(values.filter_map(|(_, value)| context.partitions.one(pool, value)));
            }
        }
    }
    named.retain(|pool| !grants.includes(pool));
    named.sort_by_key(|pool| &pool.name);
    named.dedup_by_key(|pool| &pool.name);
    (1..=MAX_NAMED).contains(&named.len()).then_some(named)
}
