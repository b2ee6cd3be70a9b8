//! Policies that have expired, and the pods that they have left behind.

use std::sync::Arc;

use foldhash::HashMap;

use super::finding::{Finding, Problem};
use crate::{
    analysis::{inventory::objects::Inventory, misplaced, misplaced::Misplaced},
    decision::Role,
    objects::ObjectRef,
    progress::Silent,
    snapshot::{Kind, Policy, Snapshot},
    text::listing,
};

/// Those pods are the ones that it matched, and that may not be where they are without it.
pub fn of_expired_policies(snapshot: &Snapshot, inventory: &Inventory) -> Vec<Finding> {
    let expired = &snapshot.rules.expired;
    let mut left_behind = HashMap::<&str, Vec<_>>::default();
    for pods in inventory.pods.chunk_by(|a, b| a.pod.namespace == b.pod.namespace) {
        let policies: Vec<_> = expired
            .of(&snapshot.namespace_or_bare(&pods[0].pod.namespace).namespace)
            .collect();
        if policies.is_empty() {
            continue;
        }
        misplaced::visit(snapshot, inventory, pods, &Silent, |Misplaced { running, .. }| {
            let pod = &running.pod;
            let is_daemon = Role::of_stored(&snapshot.options, pod).is_daemon();
            for policy in policies
                .iter()
                .filter(|policy| policy.matches_pod(&pod.labels, is_daemon))
            {
                left_behind
                    .entry(&policy.name)
                    .or_default()
                    .push(format!("{}/{}", pod.namespace, pod.name));
            }
        });
    }
    let finding = |policy: &Arc<Policy>| {
        let pods = left_behind.remove(&*policy.name).unwrap_or_default();
        Some(Finding {
            subject: ObjectRef::new("", Kind::Policy.name(), &policy.name),
            problem: Problem::Expired(policy.expires_at?, listing(&pods)),
            pods,
        })
    };
    expired.iter().filter_map(finding).collect()
}
