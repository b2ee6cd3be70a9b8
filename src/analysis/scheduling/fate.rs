//! What becomes of pods that are made to leave their nodes.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};

use super::scheduler::NoNode;
use crate::{
    analysis::inventory::{budgets::BudgetRefusal, quotas::QuotaRefusal},
    decision::Role,
    forecast::{Doubt, NoSuccessor, NotAdmitted, RunningPod},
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
    Unknown,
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
    #[error("kubectl evicts it, and its controller makes it again on this node")]
    OtherDaemon,
    #[error(transparent)]
    NoSuccessor(NoSuccessor),
    #[error(transparent)]
    Quota(QuotaRefusal),
    #[error("its StatefulSet waits for {}, which is missing or not ready", .0.escape_debug())]
    Awaits(String),
    #[error("its replacement would wait at a scheduling gate")]
    Gated,
    #[error("it finds a place only if the pods leave in a lucky order")]
    Order,
    #[error("its node is unreachable, so no kubelet confirms that it has stopped")]
    NodeUnreachable,
    #[error("it is being deleted already")]
    Terminating,
    #[error("it comes back from the template's newer revision")]
    NewRevision,
    #[error("its ephemeral volume is lost")]
    LosesEphemeralVolume,
    #[error("its replacement would be denied: {0}")]
    Denied(NotAdmitted),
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
    #[error("Usher cannot judge {}", listing(.0))]
    Doubts(Vec<Doubt>),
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

/// Why the pod belongs to its node, if it does.
pub fn tie_to_node(snapshot: &Snapshot, running: &RunningPod) -> Option<Reason> {
    match Role::of_stored(&snapshot.options, &running.pod) {
        Role::Ordinary => None,
        Role::Mirror => Some(Reason::Mirror),
        Role::Daemon | Role::DaemonTemplate => Some(Reason::Daemon),
    }
}
