//! Whether a Job makes another pod after one has been evicted.

use k8s_openapi::api::batch::v1::{PodFailurePolicyOnPodConditionsPattern, PodFailurePolicyRule};

use super::{
    next_pod::{Lost, NoSuccessor, Unknown},
    running::RunningPod,
    workload_json::{WorkloadSpec, WorkloadStatus},
};

pub struct Job {
    /// How many more pods may fail.
    pub retries: i64,
    retries_per_index: Option<i64>,
    rules: Vec<PodFailurePolicyRule>,
    makes_no_more: bool,
    is_managed_elsewhere: bool,
}

/// A container that is told to stop ends with one of these, unless it then succeeds.
const EXIT_CODES: [i32; 3] = [143, 137, 1];

impl Job {
    pub(super) fn new(spec: &WorkloadSpec, status: &WorkloadStatus) -> Self {
        let default_limit = if spec.backoff_limit_per_index.is_some() {
            i32::MAX.into()
        } else {
            6
        };
        let uncounted = status
            .uncounted_terminated_pods
            .as_ref()
            .and_then(|pods| pods.failed.as_ref())
            .map_or(0, Vec::len);
        let failed = status.failed.saturating_add(uncounted.try_into().unwrap_or(i64::MAX));
        let is_ending = ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"]
            .iter()
            .any(|kind| status.condition(kind).is_some());
        Self {
            retries: spec.backoff_limit.unwrap_or(default_limit).saturating_sub(failed),
            retries_per_index: spec.backoff_limit_per_index,
            rules: spec
                .pod_failure_policy
                .as_ref()
                .map(|policy| policy.rules.clone())
                .unwrap_or_default(),
            // With no number of completions, the first success ends the making of pods.
            makes_no_more: is_ending
                || spec.suspend == Some(true)
                || (spec.completions.is_none() && status.succeeded > 0),
            is_managed_elsewhere: spec
                .managed_by
                .as_ref()
                .is_some_and(|name| name != "kubernetes.io/job-controller"),
        }
    }

    /// How many pods it wants to run now.
    pub(super) fn wanted_pods(spec: &WorkloadSpec, status: &WorkloadStatus) -> i64 {
        let at_once = spec.parallelism.unwrap_or(1);
        match spec.completions {
            _ if spec.suspend == Some(true) => 0,
            Some(all) => at_once.min(all.saturating_sub(status.succeeded)),
            None if status.succeeded > 0 => 0,
            None => at_once,
        }
    }

    /// The action of the failure policy's first rule that an evicted pod meets. `None` if its exit code decides.
    fn action(&self) -> Option<&str> {
        let action_at = |code: i32| {
            let is_met = |rule: &&PodFailurePolicyRule| {
                let mut patterns = rule.on_pod_conditions.iter().flatten();
                patterns.any(|one| one.type_ == "DisruptionTarget" && is_true(one))
                    || rule
                        .on_exit_codes
                        .as_ref()
                        .is_some_and(|codes| codes.values.contains(&code) == (codes.operator == "In"))
            };
            self.rules
                .iter()
                .find(is_met)
                .map_or("Count", |rule| rule.action.as_str())
        };
        let [first, others @ ..] = EXIT_CODES.map(action_at);
        others.iter().all(|other| *other == first).then_some(first)
    }

    /// Whether an eviction uses up one of its retries.
    pub fn counts_evictions(&self) -> bool {
        self.action() != Some("Ignore")
    }

    pub(super) fn after_eviction(&self, running: &RunningPod) -> Result<(), NoSuccessor> {
        let is_index_spent = self
            .retries_per_index
            .is_some_and(|limit| running.index_failures >= limit);
        Err(match self.action() {
            _ if self.is_managed_elsewhere => Unknown::OtherController.into(),
            _ if self.makes_no_more => Lost::JobMakesNoMore.into(),
            None => Unknown::ExitCode.into(),
            Some("Ignore") => return Ok(()),
            Some("Count") if self.retries > 0 && !is_index_spent => return Ok(()),
            Some("Count") => Lost::NoRetryLeft.into(),
            Some(_) => Lost::FailurePolicy.into(),
        })
    }
}

fn is_true(pattern: &PodFailurePolicyOnPodConditionsPattern) -> bool {
    matches!(&*pattern.status, "" | "True")
}
