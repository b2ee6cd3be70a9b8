//! What became of each pod and workload of a plan.

use foldhash::HashMap;
use serde::Serialize;

use crate::{
    analysis::rebalance::{KeepReason, Plan, Step},
    objects::ObjectRef,
    source::cluster::ClusterError,
};

pub struct Rebalanced {
    pub plan: Plan,
    /// By the pod, or by the restarted workload. One that was kept or not reached has none.
    pub endings: HashMap<ObjectRef, Eviction>,
    pub stopped: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Eviction {
    pub result: Ending,
    pub message: String,
    /// No replacement was due, so nothing is left to wait for.
    #[serde(skip)]
    pub was_forced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Replaced,
    /// Its replacement has not come.
    Evicted,
    /// Its rollout has not ended.
    Restarted,
    /// It had left already.
    Gone,
    Blocked,
    Skipped,
}

/// Why a move is not made.
pub enum NotMoved {
    Pod(Ending, String),
    /// The check before it found this.
    Kept(KeepReason),
    /// No further one may be.
    All(String),
}

impl<E: Into<anyhow::Error>> From<E> for NotMoved {
    fn from(error: E) -> Self {
        Self::All(format!("{:#}", error.into()))
    }
}

impl NotMoved {
    pub(super) fn dry_run_failed(namespace: &str, error: &ClusterError) -> Self {
        Self::All(format!(
            "a dry run of a replacement in namespace {namespace} failed: {}",
            error.cause()
        ))
    }
}

impl Eviction {
    pub fn new(result: Ending, message: impl Into<String>) -> Self {
        Self {
            result,
            message: message.into(),
            was_forced: false,
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.result, Ending::Replaced | Ending::Gone) || self.was_forced
    }
}

impl Rebalanced {
    pub fn ending_of(&self, step: &Step) -> Option<&Eviction> {
        self.endings.get(&step.pod).or_else(|| self.endings.get(&step.workload))
    }

    /// A later round may still move it.
    pub(super) fn is_open(&self, step: &Step) -> bool {
        self.ending_of(step)
            .is_none_or(|ending| ending.result == Ending::Skipped)
    }

    pub fn is_all_done(&self) -> bool {
        let of_restarts = self
            .plan
            .restarts
            .iter()
            .map(|restart| self.endings.get(&restart.workload));
        let mut endings = self
            .plan
            .steps
            .iter()
            .map(|step| self.ending_of(step))
            .chain(of_restarts);
        self.stopped.is_none() && endings.all(|ending| ending.is_some_and(Eviction::is_done))
    }
}

pub fn not_as_planned(namespace: &str) -> String {
    format!(
        "a dry run in namespace {namespace} was not placed as planned, so Usher is not being called or a policy has changed; see `usher status`"
    )
}
