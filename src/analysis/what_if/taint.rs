//! What a change of taints would do to the pods that run today.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::{
    analysis::{
        inventory::objects::Inventory,
        scheduling::{
            fate,
            fate::{Fate, Outcome, Reason},
            mover::{Mover, in_queue_order},
            node_index::NodeIndex,
        },
    },
    api::Mode,
    decision::Role,
    forecast::RunningPod,
    matching::{TaintChange, TolerationDuration, duration_under},
    objects::{Node, ObjectRef},
    progress::Progress,
    snapshot::Snapshot,
};

#[derive(Default)]
pub struct Effects<'a> {
    /// Each pod on the changed nodes, how long it stays and what becomes of it; the first to go first.
    pub pods: Vec<(&'a RunningPod, TolerationDuration, Fate)>,
    /// Workloads whose next pod has an open node today, and would have none, nor a NodePool to make one.
    pub stranded: BTreeSet<&'a ObjectRef>,
}

pub fn change_taints<'a>(
    snapshot: &Snapshot,
    inventory: &'a Inventory,
    nodes: &[&Node],
    changes: &[TaintChange],
    progress: &dyn Progress,
) -> Effects<'a> {
    let mut retainted = HashMap::default();
    for node in nodes {
        retainted.insert(&node.name, with_changes(node, changes));
    }
    let all: Vec<_> = snapshot
        .nodes_by_name()
        .into_iter()
        .map(|node| retainted.get(&node.name).unwrap_or(node))
        .collect();
    let (before, after) = (NodeIndex::new(nodes.to_vec()), NodeIndex::new(all.clone()));
    let mut forecaster = inventory.forecaster(snapshot, Mode::Enforce);
    // Many workloads are placed alike.
    let mut is_stranded = HashMap::default();
    let mut effects = Effects::default();
    let (mut seen, mut on_changed) = (BTreeSet::new(), Vec::new());
    for (done, running) in inventory.pods.iter().enumerate() {
        progress.report(done, inventory.pods.len());
        if retainted.contains_key(&running.pod.node_name) {
            on_changed.push(running);
        }
        if fate::tie_to_node(snapshot, running).is_none() && seen.insert(&running.workload) {
            let forecast = forecaster.successor(running);
            let next = forecast.best_guess().scheduling();
            let placement = (
                next.tolerations.clone(),
                next.node_selector.clone(),
                next.required.clone(),
            );
            let loses_last_node =
                || before.has_open_node(next) && !after.has_open_node(next) && !inventory.can_grow_for(next, &[]);
            if *is_stranded.entry(placement).or_insert_with(loses_last_node) {
                effects.stranded.insert(&running.workload);
            }
        }
    }

    in_queue_order(snapshot, &mut on_changed);
    let stay_of = |running: &RunningPod| match Role::of_stored(&snapshot.options, &running.pod) {
        // The kubelet keeps a static pod running, whatever happens to its mirror.
        Role::Mirror => TolerationDuration::ForEver,
        _ => duration_under(
            &running.pod.scheduling.tolerations,
            &retainted[&running.pod.node_name].taints,
        ),
    };
    on_changed.sort_by_cached_key(|running| stay_of(running));
    let mut leaving = Vec::new();
    for running in on_changed {
        match (stay_of(running), fate::tie_to_node(snapshot, running)) {
            (TolerationDuration::ForEver, _) => {
                effects
                    .pods
                    .push((running, TolerationDuration::ForEver, Fate::default()));
            }
            (stay, Some(tie)) => effects.pods.push((running, stay, Fate::new(Outcome::Lost, tie))),
            // Its controller has replaced it already.
            (stay, None) if running.pod.is_terminating => {
                effects
                    .pods
                    .push((running, stay, Fate::new(Outcome::Moves, Reason::Terminating)));
            }
            (_, None) => leaving.push((running, &retainted[&running.pod.node_name])),
        }
    }
    let fates = Mover::new(snapshot, inventory, all).move_all(&leaving, None, progress);
    effects.pods.extend(
        leaving
            .iter()
            .zip(fates)
            .map(|(&(running, _), fate)| (running, stay_of(running), fate)),
    );
    effects
        .pods
        .sort_by_key(|(running, duration, _)| (*duration, running.pod.id()));
    effects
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
