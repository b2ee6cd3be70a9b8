//! What `kubectl drain` would do to the pods of some nodes.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::{
    analysis::{
        inventory::{budgets::Ledger, objects::Inventory},
        scheduling::{
            fate,
            fate::{Fate, Outcome, Reason},
            mover::{Mover, in_queue_order},
        },
    },
    api::Mode,
    forecast::{Forecast, Lost, RunningPod},
    matching::{Effect, Taint},
    objects::{ApiKind, Node},
    progress::Progress,
    snapshot::Snapshot,
};

pub struct Drain<'a> {
    /// The worst outcomes come first.
    pub fates: Vec<(&'a RunningPod, Fate)>,
    /// Without one of these, kubectl cordons the nodes and evicts nothing.
    pub flags: BTreeSet<&'static str>,
}

/// The pods whose replacements a drain of these nodes waits for.
pub fn leaving<'a>(snapshot: &Snapshot, inventory: &'a Inventory, nodes: &[&Node]) -> Vec<&'a RunningPod> {
    let mut pods = pods_on(inventory, nodes);
    pods.retain(|running| !running.pod.is_terminating && fate::tie_to_node(snapshot, running).is_none());
    pods
}

fn pods_on<'a>(inventory: &'a Inventory, nodes: &[&Node]) -> Vec<&'a RunningPod> {
    let names: HashSet<_> = nodes.iter().map(|node| &node.name).collect();
    inventory
        .pods
        .iter()
        .filter(|running| names.contains(&running.pod.node_name))
        .collect()
}

fn cordoned(node: &Node) -> Node {
    let mut node = Node {
        is_cordoned: true,
        ..node.clone()
    };
    // The node controller adds it, and a spread that honours taints then leaves the node out.
    node.taints.push(Taint::bare(Taint::UNSCHEDULABLE, Effect::NoSchedule));
    node
}

pub fn drain<'a>(snapshot: &Snapshot, inventory: &'a Inventory, nodes: &[&Node], progress: &dyn Progress) -> Drain<'a> {
    // kubectl cordons all the nodes before it evicts from any.
    let cordoned: HashMap<_, _> = nodes.iter().map(|&node| (&node.name, cordoned(node))).collect();
    let after = || {
        snapshot
            .nodes_by_name()
            .into_iter()
            .map(|node| cordoned.get(&node.name).unwrap_or(node))
    };
    let mut ledger = Ledger::new(&inventory.budgets, &inventory.pods);
    let mut forecaster = inventory.forecaster(snapshot, Mode::Enforce);
    let (mut fates, mut flags) = (Vec::new(), BTreeSet::new());
    for running in pods_on(inventory, nodes) {
        let (is_mirror, is_of_daemon_set) = (running.pod.claims_to_be_mirror, running.is_made_by(ApiKind::DAEMON_SET));
        let is_orphan = is_of_daemon_set
            && inventory.sources.listed_in_full.contains(&ApiKind::DAEMON_SET)
            && inventory.sources.owner_of(running).is_none();
        let is_spared = is_mirror || (is_of_daemon_set && !is_orphan);
        if is_spared && !is_mirror {
            flags.insert("--ignore-daemonsets");
        }
        if !is_spared && running.local_data.has_empty_dir {
            flags.insert("--delete-emptydir-data");
        }
        if !is_spared && (running.pod.controller.is_none() || is_orphan) {
            flags.insert("--force");
        }
        let fate = match fate::tie_to_node(snapshot, running) {
            // Its successor is made only once it has gone, and so after the cordon.
            None if running.pod.is_terminating
                && running.is_made_by(ApiKind::STATEFUL_SET)
                && matches!(forecaster.successor(running), Forecast::Known(_)) =>
            {
                Fate::new(Outcome::Unknown, Reason::Terminating)
            }
            _ if running.pod.is_terminating => continue,
            None => continue,
            Some(tie) if is_spared => Fate::new(Outcome::Stays, tie),
            Some(_) if let Some(refusal) = ledger.refusal(running) => {
                Fate::new(Outcome::Blocked, Reason::Budget(refusal))
            }
            Some(_) if is_orphan => Fate::new(Outcome::Lost, Reason::NoSuccessor(Lost::OwnerGone.into())),
            Some(_) if running.pod.controller.is_none() => {
                Fate::new(Outcome::Lost, Reason::NoSuccessor(Lost::NoController.into()))
            }
            Some(_) => Fate::new(Outcome::Returns, Reason::OtherDaemon),
        };
        fates.push((running, fate));
    }
    let mut pods = leaving(snapshot, inventory, nodes);
    in_queue_order(snapshot, &mut pods);
    let move_in_order = |pods: &[&'a RunningPod]| {
        let with_nodes: Vec<_> = pods
            .iter()
            .map(|&running| (running, &cordoned[&running.pod.node_name]))
            .collect();
        let mut budgets = Ledger::new(&inventory.budgets, &inventory.pods);
        Mover::new(snapshot, inventory, after().collect()).move_all(&with_nodes, Some(&mut budgets), progress)
    };
    let mut moved = move_in_order(&pods);
    // kubectl evicts all at once, so a clean drain must not rest on one order.
    if pods.len() > 1 && moved.iter().all(Fate::is_clean) {
        let backwards = move_in_order(&pods.iter().rev().copied().collect::<Vec<_>>());
        for (fate, other) in moved.iter_mut().zip(backwards.iter().rev()) {
            if !other.is_clean() {
                *fate = Fate::new(Outcome::Unknown, Reason::Order);
            }
        }
    }
    for (running, fate) in pods.iter().zip(&mut moved) {
        if fate.outcome == Outcome::Moves && confirms_no_deletion(&cordoned[&running.pod.node_name]) {
            *fate = Fate::new(Outcome::Unknown, Reason::NodeUnreachable);
        }
    }
    fates.extend(pods.into_iter().zip(moved));
    fates.sort_by_key(|(running, fate)| (fate.outcome, running.pod.id()));
    Drain { fates, flags }
}

/// With the taint `out-of-service`, Kubernetes deletes the pods without their kubelet.
fn confirms_no_deletion(node: &Node) -> bool {
    let has = |key| node.taints.iter().any(|taint| taint.key == key);
    has(Taint::UNREACHABLE) && !has("node.kubernetes.io/out-of-service")
}
