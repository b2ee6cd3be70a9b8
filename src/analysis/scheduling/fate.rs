//! What becomes of pods that are made to leave their nodes.

use std::{cmp::Reverse, collections::BTreeSet};

use serde::Serialize;

use super::{capacity::Capacity, fit};
use crate::{
    analysis::inventory::objects::Inventory,
    api::Mode,
    decision::Role,
    forecast::{Forecaster, OwnerKind, PodPriority, RunningPod, Unknown},
    objects::Node,
    snapshot::Snapshot,
    text::listing,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Blocked,
    Lost,
    Pending,
    Returns,
    Moves,
    #[default]
    Stays,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fate {
    pub outcome: Outcome,
    pub reason: String,
    /// A node that its replacement could take.
    pub moves_to: Option<String>,
    pub preempts: Vec<String>,
    /// For a pending pod, the autoscalers' groups that could make a node for it.
    pub could_grow: BTreeSet<String>,
}

impl Fate {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self {
            outcome,
            reason: reason.into(),
            ..Self::default()
        }
    }

    pub fn is_clean(&self) -> bool {
        matches!(self.outcome, Outcome::Moves | Outcome::Stays) && self.preempts.is_empty()
    }
}

pub struct Mover<'a> {
    forecaster: Forecaster<'a>,
    capacity: Capacity<'a>,
}

impl<'a> Mover<'a> {
    /// `nodes` are the cluster's, as they would be.
    pub fn new(snapshot: &'a Snapshot, inventory: &'a Inventory, nodes: Vec<&'a Node>) -> Self {
        Self {
            forecaster: inventory.forecaster(snapshot, Mode::Enforce),
            capacity: Capacity::new(snapshot, inventory, nodes),
        }
    }

    /// `from` is the pod's node, as it would be.
    pub fn evict(&mut self, running: &'a RunningPod, from: &Node) -> Fate {
        let forecast = self.forecaster.successor(running);
        if forecast.unknown() == Some(Unknown::NoController) {
            return Fate::new(Outcome::Lost, "no controller makes it again");
        }
        let next = forecast.best_guess();
        if let Some(denial) = next.denial() {
            return Fate::new(Outcome::Lost, format!("its replacement would be denied: {denial}"));
        } else if next.preview.admitted.node_name == from.name {
            return Fate::new(Outcome::Returns, "its template names this node");
        } else if from.is_cordoned && fit::is_open(next.scheduling(), from) {
            return Fate::new(
                Outcome::Returns,
                "it tolerates the cordon, so its replacement can land on this node again",
            );
        }
        let (node, victims) = match self.capacity.place(running, next) {
            Ok(node) => (node, Vec::new()),
            Err(_) if let Some(landing) = self.capacity.preempt(running, next) => landing,
            Err(no_node) => {
                let could_grow = self.capacity.groups_that_could_grow(next.scheduling(), from);
                return Fate {
                    could_grow,
                    ..Fate::new(Outcome::Pending, no_node.to_string())
                };
            }
        };
        let preempts: Vec<_> = victims
            .iter()
            .map(|victim| format!("{}/{}", victim.pod.namespace, victim.pod.name))
            .collect();
        let notes = [
            (!preempts.is_empty()).then(|| format!("it preempts {}", listing(&preempts))),
            running.has_empty_dir.then(|| "its emptyDir data is lost".to_owned()),
            running
                .has_host_path
                .then(|| "its hostPath data stays behind".to_owned()),
            (running.owner_kind == OwnerKind::Job).then(|| "its Job's work starts again".to_owned()),
            (forecast.unknown() == Some(Unknown::OtherController))
                .then(|| format!("if its {} makes it again", running.workload.kind)),
            (!running.not_modelled.is_empty()).then(|| format!("not modelled: {}", running.not_modelled.join(", "))),
        ];
        let reason = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
        Fate {
            moves_to: Some(node.name.clone()),
            preempts,
            ..Fate::new(Outcome::Moves, reason)
        }
    }
}

/// Why the pod belongs to its node, if it does.
pub fn tie_to_node(snapshot: &Snapshot, running: &RunningPod) -> Option<&'static str> {
    match Role::of_stored(&snapshot.options, &running.pod) {
        Role::Ordinary => None,
        Role::Mirror => Some("it is a mirror pod"),
        Role::Daemon | Role::DaemonTemplate => Some("it is a DaemonSet's pod"),
    }
}

/// The scheduler takes the highest priority first.
pub fn in_queue_order(snapshot: &Snapshot, pods: &mut [&RunningPod]) {
    pods.sort_by_cached_key(|running| Reverse(PodPriority::of(running, snapshot).value));
}
