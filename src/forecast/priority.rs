//! A pod's priority, and whether it may preempt.

use super::running::RunningPod;
use crate::snapshot::Snapshot;

#[derive(Clone, Copy, Debug)]
pub struct PodPriority {
    pub value: i32,
    pub may_preempt: bool,
}

impl PodPriority {
    /// What the pod says of itself or, where the API server has not filled that in, its class.
    pub fn of(running: &RunningPod, snapshot: &Snapshot) -> Self {
        let name = running.pod.scheduling.priority_class.as_str();
        let class = snapshot.priority_classes.get(name);
        let built_in = match name {
            "system-node-critical" => 2_000_001_000,
            "system-cluster-critical" => 2_000_000_000,
            _ => 0,
        };
        let policy = running
            .preemption_policy
            .as_ref()
            .or_else(|| class?.preemption_policy.as_ref());
        Self {
            value: running.priority.or(class.map(|class| class.value)).unwrap_or(built_in),
            may_preempt: policy.is_none_or(|policy| policy != "Never"),
        }
    }
}
