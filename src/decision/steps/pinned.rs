//! Pods that name their node, and so never meet the scheduler's choice.

use std::sync::Arc;

use super::fence::Constraints;
use crate::{
    decision::{
        denial::{
            cause::{Cause, Obstacle},
            violation::{Field, Violation},
        },
        inputs::{context::Role, effective::EffectivePolicy, named_nodes::pinned_to},
    },
    matching::tolerates,
    objects::{Node, Scheduling},
    snapshot::Pool,
};

/// A DaemonSet's pod gets no affinity: it could only make the pod Pending on the node it is for.
pub fn takes_affinity(effective: &EffectivePolicy<'_>, scheduling: &Scheduling) -> bool {
    effective.context.role != Role::Daemon || pinned_to(Role::Daemon, effective.pod, scheduling).is_none()
}

pub fn validate(effective: &EffectivePolicy<'_>, pod: &Scheduling, constraints: &Constraints<'_>) -> Option<Violation> {
    let node = pinned_to(effective.context.role, effective.pod, pod)?;
    let mut guarded_modes = effective.context.snapshot.rules.pools.guarded_modes();
    let obstacle = match effective.context.snapshot.nodes.get(node) {
        Some(node) => obstacle(effective, pod, constraints, node)?,
        None if constraints.is_empty() && !guarded_modes.any(|mode| effective.enforces(mode)) => return None,
        None => Obstacle::NoSuchNode,
    };
    Some(match effective.context.role {
        Role::Daemon => Violation::new(Field::NodeAffinity, Cause::DaemonNodeNotAllowed(node.into(), obstacle)),
        _ => Violation::new(Field::NodeName, Cause::NodeNotAllowed(node.into(), obstacle)),
    })
}

pub fn obstacle<'a>(
    effective: &EffectivePolicy<'a>,
    pod: &Scheduling,
    constraints: &Constraints<'_>,
    node: &Node,
) -> Option<Obstacle> {
    let rules = &effective.context.snapshot.rules;
    let partition_or_whole = |pool: &'a Arc<Pool>| effective.context.partitions.holding(pool, node);
    let unrequested = || {
        if effective.context.role != Role::Ordinary {
            return None;
        }
        rules
            .pools
            .holding(node)
            .find_map(|pool| effective.unrequested(partition_or_whole(pool)))
            .map(Obstacle::Unrequested)
    };
    for taint in &node.taints {
        if !tolerates(&pod.tolerations, taint)
            && let Some(pool) = rules.pools.owner_of(taint, |mode| effective.enforces(mode))
        {
            return unrequested().or_else(|| Some(Obstacle::Taint(taint.clone(), partition_or_whole(pool).clone())));
        }
    }
    let unmet = constraints.first_unmet_by(&node.labels)?;
    unrequested().or_else(|| Some(Obstacle::Unmet(unmet.clone())))
}
