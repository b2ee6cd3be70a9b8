//! Whether a pod's own selector and affinity leave it only pools that it may not use.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    decision::{
        denial::violation::Field,
        inputs::{effective::EffectivePolicy, record},
    },
    matching::{
        Labels, Relation, Size, TolerationSet,
        affinity::{self, Allowed, Impossible},
    },
    objects::{Node, Scheduling},
    snapshot::{Partitions, Pool},
};

/// A pod that names more labels or pools than this gets no warning, which bounds what it costs.
const MAX_NAMED: usize = 64;
/// The pod's size times the nodes that it is tried on.
pub(super) const MAX_NODE_SEARCH: usize = 4 << 20;

/// The pools outside which a pod can run on no node, and that it is not granted.
pub struct ClosedPools {
    pub pools: Vec<Arc<Pool>>,
    /// Only today's nodes show it, so a new node may yet take the pod.
    pub is_by_nodes: bool,
}

impl ClosedPools {
    pub fn of(effective: &EffectivePolicy<'_>, placed: &Scheduling) -> Option<Self> {
        let by_labels = only_selected(effective, placed);
        Some(Self {
            is_by_nodes: by_labels.is_none(),
            pools: by_labels.or_else(|| of_selected_nodes(effective, placed))?,
        })
    }

    /// The first of the class, the selector and the affinity with which the pod is left only such pools.
    pub fn field_at_fault(effective: &EffectivePolicy<'_>, placed: &Scheduling) -> Field {
        let is_enough = |selector: &Labels| {
            let alone = Scheduling {
                node_selector: selector.clone(),
                tolerations: placed.tolerations.clone(),
                ..Scheduling::default()
            };
            Self::of(effective, &alone).is_some()
        };
        let own = record::own_scheduling(effective.context, placed);
        let class = effective.context.runtime_class(effective.pod);
        if class.is_some_and(|class| is_enough(&class.node_selector)) {
            Field::RuntimeClass
        } else if own.required.is_none() || is_enough(&own.node_selector) {
            Field::NodeSelector
        } else {
            Field::NodeAffinity
        }
    }
}

/// By the pools' own labels.
fn only_selected(effective: &EffectivePolicy<'_>, placed: &Scheduling) -> Option<Vec<Arc<Pool>>> {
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
    matches!(left, Err(Impossible::Contradiction(_))).then(|| closed.into_iter().cloned().collect())
}

/// The same by today's nodes, for a pod that selects by labels that the pools do not go by.
fn of_selected_nodes(effective: &EffectivePolicy<'_>, placed: &Scheduling) -> Option<Vec<Arc<Pool>>> {
    let snapshot = effective.context.snapshot;
    let pools = &snapshot.rules.pools;
    // Most pods must not pay for a search of the nodes: they have only what Usher gave them, or a controller sends them,
    // which shows nobody a warning.
    let mut expressions = placed.required.iter().flatten().flat_map(|term| &term.expressions);
    let selects_by_itself = !placed.node_selector.is_empty()
        || expressions.any(|one| one.operator == Relation::Exists || !pools.uses_label_key(&one.key));
    if !selects_by_itself
        || effective.pod.controller.is_some()
        || snapshot.nodes.len() * placed.size() > MAX_NODE_SEARCH
    {
        return None;
    }
    let own = record::own_scheduling(effective.context, placed);
    if own.node_selector.is_empty() && own.required.is_none() {
        return None;
    }
    let (mut whole, mut partitions) = (BTreeMap::new(), BTreeMap::new());
    for node in snapshot
        .nodes
        .values()
        .filter(|node| own.selects(&node.name, &node.labels))
    {
        if effective.grants.pools.iter().any(|pool| pool.selects(node)) {
            return None;
        }
        let pool = pools
            .holding(node)
            .find(|pool| effective.enforces(pool.mode) && pool.is_guarded())?;
        whole.insert(&pool.name, pool);
        if partitions.len() <= MAX_NAMED {
            partitions.insert((&pool.name, pool.partition_of(node)), (pool, node));
        }
    }
    let partition = |(pool, node): (&Arc<Pool>, &Arc<Node>)| Partitions::default().holding(pool, node).clone();
    match partitions.len() {
        0 => None,
        1..=MAX_NAMED => Some(partitions.into_values().map(partition).collect()),
        _ => Some(whole.into_values().cloned().collect()),
    }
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
