//! What is done with one misplaced pod, and why.

use super::keep::KeepReason;
use crate::{
    analysis::{inventory::budgets::BudgetRefusal, misplaced::Misplacement},
    objects::ObjectRef,
};

pub struct Step {
    pub pod: ObjectRef,
    pub uid: String,
    pub node: String,
    pub workload: ObjectRef,
    pub fault: Misplacement,
    pub action: Action,
    /// The annotation `kube-usher.io/pools` that its replacement should get.
    pub pools: Option<String>,
}

pub enum Action {
    Evict {
        /// A node that takes its replacement.
        to: String,
        /// A budget that refuses now may allow it once other pods have moved.
        budget: Option<BudgetRefusal>,
    },
    /// It is evicted in spite of this.
    Force {
        reason: KeepReason,
        is_replaced: bool,
    },
    /// `to` is `None` for a DaemonSet's pod.
    Restart {
        to: Option<String>,
    },
    Keep(KeepReason),
}

impl Step {
    pub fn id(&self) -> (&str, &str) {
        (&self.pod.namespace, &self.pod.name)
    }

    pub fn destination(&self) -> Option<&str> {
        match &self.action {
            Action::Evict { to, .. } => Some(to),
            Action::Restart { to } => to.as_deref(),
            Action::Force { .. } | Action::Keep(_) => None,
        }
    }
}
