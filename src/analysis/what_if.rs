//! What a change of taints would do to the pods that run today.

use std::collections::{BTreeSet, HashMap};

use super::{
    fit,
    inventory::{Inventory, recreate, role_of},
};
use crate::{
    api::Mode,
    decision::Role,
    matching::{TaintChange, TolerationDuration, duration_under},
    objects::{Node, ObjectRef, RunningPod},
    snapshot::Snapshot,
};

pub struct Outcome<'a> {
    /// Each pod on the changed nodes and how long it stays, the first to go first.
    pub pods: Vec<(&'a RunningPod, TolerationDuration)>,
    /// Workloads whose next pod has an open node today, and would have none.
    pub stranded: BTreeSet<&'a ObjectRef>,
}

pub fn change_taints<'a>(
    snapshot: &Snapshot,
    inventory: &'a Inventory,
    nodes: &[&Node],
    changes: &[TaintChange],
) -> Outcome<'a> {
    let retainted: HashMap<_, _> = nodes
        .iter()
        .map(|&node| (node.name.as_str(), with_changes(node, changes)))
        .collect();
    let after: Vec<_> = snapshot
        .nodes
        .values()
        .map(|node| retainted.get(node.name.as_str()).unwrap_or(node))
        .collect();

    let mut pods: Vec<_> = inventory
        .pods
        .iter()
        .filter_map(|running| {
            let node = retainted.get(running.pod.node_name.as_str())?;
            // The kubelet keeps a static pod running, whatever happens to its mirror.
            let is_static = role_of(running) == Role::Mirror;
            Some((
                running,
                if is_static {
                    TolerationDuration::ForEver
                } else {
                    duration_under(&running.pod.scheduling.tolerations, &node.taints)
                },
            ))
        })
        .collect();
    pods.sort_by_key(|&(_, stay)| stay);

    let mut seen = BTreeSet::new();
    let movable = inventory
        .pods
        .iter()
        .filter(|running| role_of(running) == Role::Ordinary && seen.insert(&running.workload));
    let stranded = movable.filter(|running| {
        let next = recreate(snapshot, running, Mode::Enforce).admitted.scheduling;
        nodes.iter().any(|node| fit::is_open(&next, node)) && !after.iter().any(|node| fit::is_open(&next, node))
    });
    Outcome {
        pods,
        stranded: stranded.map(|running| &running.workload).collect(),
    }
}

fn with_changes(node: &Node, changes: &[TaintChange]) -> Node {
    let mut node = node.clone();
    // kubectl removes first, so one command can replace all the taints of a key.
    let (removals, additions): (Vec<_>, Vec<_>) = changes
        .iter()
        .partition(|change| matches!(change, TaintChange::Remove(_)));
    for change in removals.into_iter().chain(additions) {
        change.apply(&mut node.taints);
    }
    node
}
