//! What is done with one misplaced pod, and why.

use crate::{
    analysis::{inventory::budgets::BudgetRefusal, misplaced::Misplacement, scheduling::capacity::NoNode},
    decision::Violation,
    forecast::RunningPod,
    objects::Node,
};

pub struct Step<'a> {
    pub running: &'a RunningPod,
    pub from: &'a Node,
    pub fault: Misplacement,
    pub action: Action<'a>,
    /// The annotation `kube-usher.io/pools` that its replacement should get.
    pub pools: Option<String>,
}

pub enum Action<'a> {
    Evict {
        /// A node with room for its replacement.
        to: &'a Node,
        /// A budget that refuses now may allow it once other pods have moved.
        budget: Option<BudgetRefusal>,
    },
    Keep(KeepReason),
}

#[derive(Debug, thiserror::Error)]
pub enum KeepReason {
    #[error("It is a mirror pod, which only its kubelet can stop. Remove its manifest from the node")]
    Mirror,
    #[error("It is a DaemonSet's pod, which would come back. Run `kubectl rollout restart` on the DaemonSet")]
    Daemon,
    #[error("It is a bare pod, with no controller to make it again. Delete it and create it anew")]
    NoController,
    #[error("It is a Job's pod, whose work would be lost. Let it finish")]
    Job,
    #[error("Its {0} may not make it again. Restart it through that controller")]
    OtherController(String),
    #[error("Its replacement would be denied: {}", .0.to_string().trim_end_matches('.'))]
    Denied(Violation),
    #[error("It has local data on its node's disk. Move the data, then delete the pod")]
    LocalData,
    #[error(
        "It has local data in an emptyDir volume. If that can be lost, run `kubectl rollout restart` on its workload"
    )]
    EmptyDir,
    #[error("Its template names a node. Remove nodeName from the template")]
    NamesNode,
    #[error("Its replacement would wait at a scheduling gate. Restart it through its queue")]
    Gated,
    #[error("Its replacement would stay Pending: {cause}. Make room for it{}, and run this again", as_by_growing(group.as_deref()))]
    NoNode { cause: NoNode, group: Option<String> },
}

fn as_by_growing(group: Option<&str>) -> String {
    group
        .map(|group| format!(", as by growing {group}"))
        .unwrap_or_default()
}

impl<'a> Step<'a> {
    /// `None` if the pod is kept.
    pub fn destination(&self) -> Option<&'a Node> {
        match self.action {
            Action::Evict { to, .. } => Some(to),
            Action::Keep(_) => None,
        }
    }
}
