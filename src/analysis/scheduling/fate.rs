//! What becomes of pods that are made to leave their nodes.

use std::{cmp::Reverse, collections::BTreeSet};

use serde::{Serialize, Serializer};

use super::{
    capacity::{Capacity, NoNode},
    fit,
};
use crate::{
    analysis::inventory::{budgets::BudgetRefusal, objects::Inventory},
    api::Mode,
    decision::{Role, Violation},
    forecast::{Forecast, Forecaster, OwnerKind, PodPriority, RunningPod, Unknown},
    objects::Node,
    snapshot::Snapshot,
    text::{Listing, listing},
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
    #[serde(rename = "reason", serialize_with = "as_sentence")]
    pub reasons: Vec<Reason>,
    /// A node that its replacement could take.
    pub moves_to: Option<String>,
    pub preempts: Vec<String>,
    /// For a pending pod, the autoscalers' groups that could make a node for it.
    pub could_grow: BTreeSet<String>,
}

/// Why a pod has its outcome or, if it moves, what the move costs.
#[derive(Debug, thiserror::Error)]
pub enum Reason {
    #[error("it is a mirror pod")]
    Mirror,
    #[error("it is a DaemonSet's pod")]
    Daemon,
    #[error(transparent)]
    Budget(BudgetRefusal),
    #[error("no controller makes it again")]
    NoController,
    #[error("its replacement would be denied: {0}")]
    Denied(Violation),
    #[error("its template names this node")]
    NamesNode,
    #[error("it tolerates the cordon, so its replacement can land on this node again")]
    ToleratesCordon,
    #[error(transparent)]
    NoNode(NoNode),
    #[error("it preempts {0}")]
    Preempts(Listing),
    #[error("its emptyDir data is lost")]
    LosesEmptyDir,
    #[error("its hostPath data stays behind")]
    LeavesHostPath,
    #[error("its Job's work starts again")]
    RestartsJob,
    #[error("if its {0} makes it again")]
    OtherController(String),
    #[error("not modelled: {}", .0.join(", "))]
    NotModelled(Vec<&'static str>),
}

fn as_sentence<S: Serializer>(reasons: &[Reason], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&reasons.iter().map(Reason::to_string).collect::<Vec<_>>().join("; "))
}

impl Fate {
    pub fn new(outcome: Outcome, reason: Reason) -> Self {
        Self {
            outcome,
            reasons: vec![reason],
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
        if running.owner_kind == OwnerKind::Nothing {
            return Fate::new(Outcome::Lost, Reason::NoController);
        }
        let forecast = self.forecaster.successor(running);
        let next = forecast.best_guess();
        if let Some(denial) = next.denial() {
            return Fate::new(Outcome::Lost, Reason::Denied(denial.clone()));
        } else if next.preview.admitted.node_name == from.name {
            return Fate::new(Outcome::Returns, Reason::NamesNode);
        } else if from.is_cordoned && fit::is_open(next.scheduling(), from) {
            return Fate::new(Outcome::Returns, Reason::ToleratesCordon);
        }
        let (node, victims) = match self.capacity.place(running, next) {
            Ok(node) => (node, Vec::new()),
            Err(_) if let Some(landing) = self.capacity.preempt(running, next) => landing,
            Err(no_node) => {
                let could_grow = self.capacity.groups_that_could_grow(next.scheduling(), from);
                return Fate {
                    could_grow,
                    ..Fate::new(Outcome::Pending, Reason::NoNode(no_node))
                };
            }
        };
        let preempts: Vec<_> = victims
            .iter()
            .map(|victim| format!("{}/{}", victim.pod.namespace, victim.pod.name))
            .collect();
        let mut reasons = Vec::new();
        if !preempts.is_empty() {
            reasons.push(Reason::Preempts(listing(&preempts)));
        }
        reasons.extend(costs_of_moving(running, &forecast));
        Fate {
            outcome: Outcome::Moves,
            reasons,
            moves_to: Some(node.name.clone()),
            preempts,
            ..Fate::default()
        }
    }
}

fn costs_of_moving(running: &RunningPod, forecast: &Forecast<'_>) -> Vec<Reason> {
    let mut costs = Vec::new();
    if running.has_empty_dir {
        costs.push(Reason::LosesEmptyDir);
    }
    if running.has_host_path {
        costs.push(Reason::LeavesHostPath);
    }
    if running.owner_kind == OwnerKind::Job {
        costs.push(Reason::RestartsJob);
    }
    if forecast.unknown() == Some(Unknown::OtherController) {
        costs.push(Reason::OtherController(running.workload.kind.clone()));
    }
    if !running.not_modelled.is_empty() {
        costs.push(Reason::NotModelled(running.not_modelled.clone()));
    }
    costs
}

/// Why the pod belongs to its node, if it does.
pub fn tie_to_node(snapshot: &Snapshot, running: &RunningPod) -> Option<Reason> {
    match Role::of_stored(&snapshot.options, &running.pod) {
        Role::Ordinary => None,
        Role::Mirror => Some(Reason::Mirror),
        Role::Daemon | Role::DaemonTemplate => Some(Reason::Daemon),
    }
}

/// The scheduler takes the highest priority first.
pub fn in_queue_order(snapshot: &Snapshot, pods: &mut [&RunningPod]) {
    pods.sort_by_cached_key(|running| Reverse(PodPriority::of(running, snapshot).value));
}
