//! A binding that a tenant's own scheduler makes.
//!
//! A binding names only the pod, and Usher reads no pods. So every pool counts that the namespace's policies list
//! for ordinary pods: whoever can create a pod there can give it the labels and requests for any of them.

use std::sync::Arc;

use super::{
    denial::{
        cause::Cause,
        violation::{Field, Violation},
    },
    inputs::context::Context,
    outcome::verdict::Verdict,
};
use crate::{
    matching::{Taint, tolerates},
    objects::Node,
    snapshot::Pool,
    text::listing,
};

pub fn validate_binding(context: &Context<'_>, node_name: &str) -> Verdict {
    let policies = context.policies_for_any_labels();
    if context.is_exempt(&policies) {
        return Verdict::default();
    }
    let pools = &context.snapshot.rules.pools;
    let listed = policies.iter().flat_map(|policy| &policy.pools);
    let granted: Vec<_> = listed.map(|listed| &listed.pool).collect();
    let mut found = Vec::new();
    if let Some(node) = context.snapshot.nodes.get(node_name) {
        let mut closed: Vec<_> = pools
            .guarding(node)
            .filter(|pool| !may_use(context, &granted, pool, node))
            .collect();
        // Pools can share a taint, and the one that also selects the node is the one to name.
        closed.sort_by_key(|pool| (pool.mode, !pool.selects(node)));
        closed.dedup_by_key(|pool| pool.mode);
        for pool in closed {
            let cause = Cause::BindsToPool {
                node: node.name.clone(),
                pool: closing_partition(context, &granted, pool, node).clone(),
                namespace: context.namespace().to_owned(),
                granted: listing(granted.iter().map(|pool| &pool.name)),
            };
            found.push((pool.mode, cause));
        }
        for pool in pools
            .guarding(node)
            .filter(|pool| !pool.requires.is_empty() && pool.selects(node))
        {
            if found.iter().all(|(mode, _)| *mode > pool.mode) {
                found.push((pool.mode, Cause::BindsPastRequirement(node.name.clone(), pool.clone())));
            }
        }
    } else if let Some(mode) = pools.guarded_modes().next() {
        // The node may yet join, in any pool.
        found.push((mode, Cause::BindsToUnknownNode(node_name.to_owned())));
    }
    let found = found
        .into_iter()
        .map(|(mode, cause)| (mode, Violation::new(Field::Target, cause)));
    Verdict::of_findings(found.collect(), policies)
}

/// Whether some pod with these grants could be scheduled onto the node, which carries the pool's blocking taints.
fn may_use(context: &Context<'_>, granted: &[&Arc<Pool>], pool: &Arc<Pool>, node: &Node) -> bool {
    let is_the_pools = |taint: &&Taint| {
        pool.blocking_taints()
            .any(|own| own.key == taint.key && own.effect == taint.effect)
    };
    let partition = context.partitions.holding(pool, node);
    let shares_node = |own: &&Arc<Pool>| {
        own.selects(node) && (own.id.object == pool.id.object || own.has_blocking_taints_of(partition))
    };
    node.taints
        .iter()
        .filter(is_the_pools)
        .all(|taint| is_tolerated(granted, taint))
        && (!pool.selects(node) || granted.iter().any(shares_node))
}

/// A drifted node has one partition's label and another's taint, and the label's may be the namespace's own.
fn closing_partition<'a>(
    context: &'a Context<'_>,
    granted: &[&Arc<Pool>],
    pool: &'a Arc<Pool>,
    node: &Node,
) -> &'a Arc<Pool> {
    let is_closing = |taint: &&Taint| pool.follows_partition(taint) && !is_tolerated(granted, taint);
    let by_taint = node.taints.iter().find(is_closing);
    by_taint
        .and_then(|taint| context.partitions.one(pool, &taint.value))
        .unwrap_or_else(|| context.partitions.holding(pool, node))
}

fn is_tolerated(granted: &[&Arc<Pool>], taint: &Taint) -> bool {
    granted.iter().any(|own| tolerates(&own.tolerations, taint))
}
