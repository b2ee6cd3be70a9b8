//! Running pods, nodes, pools and policies that are out of line.

use std::collections::{BTreeMap, HashMap};

use super::{
    Inventory,
    census::{Census, Lacking},
    fit, health,
    inventory::{recreate, role_of},
    well_known,
};
use crate::{
    api::Mode,
    decision::{Role, describe_changes, listing},
    objects::{Node, ObjectRef, Pod, RunningPod},
    snapshot::{Need, Pool, Snapshot},
};

pub const PLACED_OTHERWISE: &str = "placed-otherwise";
pub const CANNOT_RETURN: &str = "cannot-return";
pub const NO_GPU_ON_GPU_NODE: &str = "no-gpu-on-gpu-node";

#[derive(serde::Serialize)]
pub struct Finding {
    pub code: &'static str,
    #[serde(flatten)]
    pub subject: ObjectRef,
    pub message: String,
    pub pods: Vec<String>,
}

/// Pools and policies count whatever their mode, since an audit asks what enforcing would do.
pub fn of_pods(snapshot: &Snapshot, inventory: &Inventory, is_wanted: impl Fn(&str) -> bool) -> Vec<Finding> {
    let mut gpu_nodes = HashMap::new();
    let mut findings = BTreeMap::<(&ObjectRef, &'static str), Finding>::new();
    for running in inventory
        .pods
        .iter()
        .filter(|running| is_wanted(&running.pod.namespace))
    {
        let tenant = snapshot.namespace_or_bare(&running.pod.namespace);
        let preview = recreate(snapshot, &tenant, running, Mode::Audit);
        if preview.verdict.is_exempt {
            continue;
        }
        let mut report = |code, message: &dyn Fn() -> String| {
            let new = || Finding {
                code,
                subject: running.workload.clone(),
                message: message(),
                pods: Vec::new(),
            };
            let pods = &mut findings.entry((&running.workload, code)).or_insert_with(new).pods;
            if pods.last() != Some(&running.pod.name) {
                pods.push(running.pod.name.clone());
            }
        };
        for violation in &preview.verdict.violations {
            report(violation.code.as_str(), &|| {
                format!("Would be refused: {}", violation.sentence(""))
            });
        }
        let node = snapshot.nodes.get(&running.pod.node_name);
        if preview.verdict.violations.is_empty() {
            let changes = describe_changes(&preview.submitted, &preview.admitted.scheduling);
            if !changes.is_empty() {
                report(PLACED_OTHERWISE, &|| {
                    format!("If made again, Usher would {}.", listing(&changes))
                });
            }
            if let Some(reasons) = node
                .map(|node| lasting_obstacles(&preview.admitted, node))
                .filter(|reasons| !reasons.is_empty())
            {
                let risk = if inventory.has_local_data(running) {
                    "Its data is on that node's disk: move the data, or keep the node open to it"
                } else {
                    "It will move when it is made again"
                };
                report(CANNOT_RETURN, &|| {
                    format!(
                        "Could not return to node {:?}: {}. {risk}.",
                        running.pod.node_name,
                        listing(&reasons)
                    )
                });
            }
        }
        if let Some(node) = node
            && let Some(pools) = gpu_nodes
                .entry(&node.name)
                .or_insert_with(|| reserved_pools_of(snapshot, inventory, node))
            && is_squatting(running, pools)
        {
            report(NO_GPU_ON_GPU_NODE, &|| {
                format!(
                    "Runs on node {:?} and asks for none of its GPUs or other reserved devices, which keeps the node \
                     from scaling down. Restart it once a reserved pool in Enforce mode holds the node.",
                    node.name
                )
            });
        }
    }
    findings.into_values().collect()
}

/// A cordon or a passing taint is no lasting reason.
fn lasting_obstacles(pod: &Pod, node: &Node) -> Vec<String> {
    if fit::is_open(&pod.scheduling, node) {
        return Vec::new();
    }
    let mut settled = Node {
        is_cordoned: false,
        ..node.clone()
    };
    settled.taints.retain(|taint| !well_known::is_passing(taint));
    fit::obstacles(pod, &settled)
}

/// The reserved pools that hold the node; `None` if it is no GPU node by that or by its resources.
fn reserved_pools_of<'a>(snapshot: &'a Snapshot, inventory: &Inventory, node: &Node) -> Option<Vec<&'a Pool>> {
    let pools: Vec<_> = snapshot
        .rules
        .pools
        .iter()
        .filter(|pool| pool.is_reserved() && pool.holds(node))
        .map(|pool| &**pool)
        .collect();
    (!pools.is_empty() || inventory.accelerators_of(node).next().is_some()).then_some(pools)
}

fn is_squatting(running: &RunningPod, pools: &[&Pool]) -> bool {
    let is_wanted_there = |name| {
        well_known::is_accelerator(name) || pools.iter().any(|pool| pool.is_reserved_for(Need::of_resource(name)))
    };
    role_of(running) == Role::Ordinary
        && running.pod.claims.is_empty()
        && !running
            .pod
            .resources()
            .any(|(name, amount)| amount.is_positive() && is_wanted_there(name))
}

/// Drifted nodes, and lints of pools and policies.
pub fn of_cluster(snapshot: &Snapshot) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut report = |code, kind: &str, name: &str, message| {
        let subject = ObjectRef {
            namespace: String::new(),
            kind: kind.to_owned(),
            name: name.to_owned(),
        };
        findings.push(Finding {
            code,
            subject,
            message,
            pods: Vec::new(),
        });
    };
    for (pool, members) in snapshot.rules.pools.iter().zip(Census::take(snapshot).pools) {
        for (node, lacking) in members.drifted {
            let (selector, taints) = (&pool.nodes.selector, listing(&pool.taints));
            let message = match lacking {
                Lacking::Taints => format!(
                    "Matches the selector of pool {:?} but lacks its taints ({taints}), so any pod can land on it. Taint it, or relabel it.",
                    pool.name
                ),
                Lacking::Labels => format!(
                    "Carries the taints of pool {:?} but misses its selector ({selector}), so the pool's pods never go there. Label it, or remove the taints.",
                    pool.name
                ),
            };
            report("drifted-node", "Node", &node.name, message);
        }
        if let Some(fault) = health::pool_fault(pool) {
            report(fault.code, "PlacementPool", &pool.name, fault.message);
        }
        let late: Vec<_> = pool
            .nodes
            .selector
            .0
            .iter()
            .filter(|requirement| !requirement.accepts(None) && well_known::appears_after_boot(&requirement.key))
            .collect();
        if !late.is_empty() {
            let remedy = "Select a label that is declared on the provider's node pool";
            let message = format!(
                "Selects {}, which appears only after a node has booted, so an autoscaler cannot grow the pool from zero. {remedy}.",
                listing(late)
            );
            report("late-label", "PlacementPool", &pool.name, message);
        }
    }
    for policy in &snapshot.rules.policies {
        for fault in health::policy_faults(policy) {
            report(fault.code, "PlacementPolicy", &policy.name, fault.message);
        }
    }
    findings
}
