//! What became of each pod of a plan.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::rebalance::Step;

#[derive(Default)]
pub struct Run {
    /// By the position in the plan. A pod that was not reached has none.
    pub evictions: BTreeMap<usize, Eviction>,
    pub stopped: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Eviction {
    pub result: Ending,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Replaced,
    /// Its replacement has not come.
    Evicted,
    /// It had left already.
    Gone,
    Blocked,
    Skipped,
}

impl Eviction {
    pub fn is_done(&self) -> bool {
        matches!(self.result, Ending::Replaced | Ending::Gone)
    }
}

impl Run {
    pub fn has_moved_all(&self, steps: &[Step<'_>]) -> bool {
        self.stopped.is_none() && (0..steps.len()).all(|at| self.evictions.get(&at).is_some_and(Eviction::is_done))
    }
}
