//! What `kubectl drain` would do to the pods of some nodes.

use foldhash::HashMap;

use crate::{
    analysis::{
        inventory::{budgets::Ledger, objects::Inventory},
        scheduling::fate::{self, Fate, Mover, Outcome, Reason},
    },
    forecast::RunningPod,
    objects::Node,
    progress::Progress,
    snapshot::Snapshot,
};

/// The worst outcomes come first.
pub fn drain<'a>(
    snapshot: &Snapshot,
    inventory: &'a Inventory,
    nodes: &[&Node],
    progress: &dyn Progress,
) -> Vec<(&'a RunningPod, Fate)> {
    // kubectl cordons all the nodes before it evicts from any.
    let cordoned: HashMap<_, _> = nodes
        .iter()
        .map(|&node| {
            (
                &node.name,
                Node {
                    is_cordoned: true,
                    ..node.clone()
                },
            )
        })
        .collect();
    let after = snapshot
        .nodes_by_name()
        .into_iter()
        .map(|node| cordoned.get(&node.name).unwrap_or(node));
    let mut mover = Mover::new(snapshot, inventory, after.collect());
    let mut ledger = Ledger::new(&inventory.budgets, &inventory.pods);
    let is_drained =
        |running: &&RunningPod| cordoned.contains_key(&running.pod.node_name) && !running.pod.is_terminating;
    let mut pods: Vec<_> = inventory.pods.iter().filter(is_drained).collect();
    fate::in_queue_order(snapshot, &mut pods);

    let mut fates = Vec::new();
    for (done, &running) in pods.iter().enumerate() {
        progress.report(done, pods.len());
        let fate = if let Some(tie) = fate::tie_to_node(snapshot, running) {
            Fate::new(Outcome::Stays, tie)
        } else if let Some(refusal) = ledger.refusal(running) {
            Fate::new(Outcome::Blocked, Reason::Budget(refusal))
        } else {
            mover.evict(running, &cordoned[&running.pod.node_name])
        };
        // kubectl tries again, so a budget holds a drain up for good only when a replacement does not come.
        if matches!(fate.outcome, Outcome::Lost | Outcome::Pending) {
            ledger.spend(running);
        }
        fates.push((running, fate));
    }
    fates.sort_by_key(|(running, fate)| (fate.outcome, running.pod.id()));
    fates
}
