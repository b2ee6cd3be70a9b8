//! Evicts one pod of each of a few workloads, and waits for their replacements.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use anyhow::ensure;
use k8s_openapi::api::core::v1::Pod as StoredPod;
use kube::ResourceExt;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    outcome::{Ending, Eviction, Run},
    pod_api::PodApi,
};
use crate::{
    analysis::{Unseen, rebalance::Step, scheduling::fit},
    api::SEEN_LABEL,
    forecast::pod_for_dry_run,
    objects::{ApiKind, Pod, PodCarrier, parse},
    progress::Progress,
    source::{
        cluster::{AdmissionAnswer, ClusterError},
        load::ClusterState,
    },
    text::printable,
};

const POLL: Duration = Duration::from_millis(500);
/// A budget's status follows the replacement that has just become ready by a moment.
const BUDGET_LAG: Duration = Duration::from_secs(10);

pub struct Evictor<'a, A> {
    cluster: &'a A,
    has_standby: bool,
    batch: usize,
    timeout: Duration,
}

/// Why a pod is not evicted.
enum NotEvicted {
    Pod(Ending, String),
    /// No further pod may be.
    All(String),
}

impl From<ClusterError> for NotEvicted {
    fn from(error: ClusterError) -> Self {
        Self::All(error.to_string())
    }
}

/// A controller's pods.
struct Family {
    namespace: String,
    selector: String,
    owner_uid: String,
}

/// An evicted pod whose replacement is awaited.
struct PendingReplacement {
    position: usize,
    family: Family,
    known: BTreeSet<Option<String>>,
    must_be_ready: bool,
}

fn is_ready(pod: &StoredPod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

fn node_of(pod: &StoredPod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

impl<'a, A: PodApi> Evictor<'a, A> {
    /// Without NodePools or DeviceClasses a plan only lacks advice. Without anything else it may be wrong.
    pub fn new(cluster: &'a A, state: &ClusterState, batch: usize, timeout: Duration) -> anyhow::Result<Self> {
        let (unseen, harmless) = (
            &state.inventory.unseen,
            [ApiKind::NODE_POOL, ApiKind::DEVICE_CLASS].map(Unseen::Kind),
        );
        ensure!(
            unseen.iter().all(|one| harmless.contains(one)),
            "nothing is evicted on a plan that leaves out {}; grant `list` on those",
            Unseen::list(unseen)
        );
        Ok(Self {
            cluster,
            has_standby: state.has_standby,
            batch,
            timeout,
        })
    }

    pub async fn run(&self, steps: &[Step<'_>], progress: &dyn Progress) -> Run {
        let mut by_workload = BTreeMap::<_, VecDeque<_>>::new();
        for (position, step) in steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.destination().is_some())
        {
            by_workload
                .entry(&step.running.workload)
                .or_default()
                .push_back(position);
        }
        let total = by_workload.values().map(VecDeque::len).sum();
        let mut queues: VecDeque<_> = by_workload.into_values().collect();
        let (mut run, mut touched) = (Run::default(), BTreeSet::new());
        while run.stopped.is_none() && !queues.is_empty() {
            let mut all_pending = Vec::new();
            for mut queue in queues.drain(..self.batch.min(queues.len())).collect::<Vec<_>>() {
                if run.stopped.is_some() {
                    break;
                }
                let Some(position) = queue.pop_front() else { continue };
                let pod = &steps[position].running.pod;
                let patience = if touched.contains(&pod.namespace) {
                    BUDGET_LAG.min(self.timeout)
                } else {
                    Duration::ZERO
                };
                match self.evict(position, &steps[position], patience).await {
                    Ok(pending) => {
                        progress.remark(&printable(&format!("Evicted {}/{}.", pod.namespace, pod.name)));
                        touched.insert(&pod.namespace);
                        all_pending.push(pending);
                    }
                    Err(NotEvicted::Pod(result, message)) => {
                        // A budget or a denial that refuses one pod would refuse the workload's other pods too.
                        let others = if result == Ending::Gone {
                            VecDeque::new()
                        } else {
                            std::mem::take(&mut queue)
                        };
                        let eviction = Eviction { result, message };
                        run.evictions
                            .extend(others.into_iter().chain([position]).map(|at| (at, eviction.clone())));
                    }
                    Err(NotEvicted::All(cause)) => run.stopped = Some(cause),
                }
                if !queue.is_empty() {
                    queues.push_back(queue);
                }
            }
            self.wait(all_pending, steps, &mut run).await;
            progress.report(run.evictions.len(), total);
        }
        run
    }

    async fn evict(
        &self,
        position: usize,
        step: &Step<'_>,
        patience: Duration,
    ) -> Result<PendingReplacement, NotEvicted> {
        let (owner, family) = self.owner_of(step).await?;
        let pods = self.pods_of(&family).await?;
        let is_it = |pod: &&StoredPod| pod.name_any() == step.running.pod.name && node_of(pod) == Some(&step.from.name);
        let pod = pods
            .iter()
            .find(is_it)
            .ok_or(NotEvicted::Pod(Ending::Gone, String::new()))?;
        // An earlier run may have left a replacement that cannot start. Each further eviction would add another.
        let is_waiting_replacement = |other: &&StoredPod| {
            let is_waiting = node_of(other).is_none()
                || (is_ready(pod) && !is_ready(other) && other.creation_timestamp() > pod.creation_timestamp());
            is_waiting && other.annotations().get("kube-usher.io/pools") == step.pools.as_ref()
        };
        if let Some(waiting) = pods.iter().find(is_waiting_replacement) {
            return Err(NotEvicted::Pod(
                Ending::Skipped,
                format!(
                    "Pod {} of its workload has not started. Run this again once it has.",
                    waiting.name_any()
                ),
            ));
        }
        let deadline = Instant::now() + patience;
        loop {
            self.try_replacement(step, &owner).await?;
            match self.cluster.evict(pod).await {
                Ok(()) => break,
                Err(error) if error.has_code(429) && Instant::now() < deadline => sleep(POLL).await,
                Err(ClusterError::Rejected { code: 429, message }) => {
                    return Err(NotEvicted::Pod(Ending::Blocked, message));
                }
                Err(ClusterError::Rejected { code: 500, message }) if message.contains("PodDisruptionBudget") => {
                    return Err(NotEvicted::Pod(Ending::Blocked, message));
                }
                Err(ClusterError::Rejected { code: 404 | 409, .. }) => {
                    return Err(NotEvicted::Pod(Ending::Gone, String::new()));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(PendingReplacement {
            position,
            family,
            known: pods.iter().map(ResourceExt::uid).collect(),
            must_be_ready: is_ready(pod),
        })
    }

    async fn owner_of(&self, step: &Step<'_>) -> Result<(Value, Family), NotEvicted> {
        let namespace = &step.running.pod.namespace;
        let Some((kind, name)) = &step.running.made_from else {
            return Err(NotEvicted::Pod(
                Ending::Skipped,
                "No built-in workload made it.".to_owned(),
            ));
        };
        let found = self.cluster.owner(*kind, namespace, name).await?;
        let owner: Value = found
            .and_then(|json| serde_json::from_str(&json).ok())
            .unwrap_or_default();
        let (Value::String(uid), Value::Null) = (&owner["metadata"]["uid"], &owner["metadata"]["deletionTimestamp"])
        else {
            return Err(NotEvicted::Pod(
                Ending::Skipped,
                format!("Its {} is gone, so nothing would make it again.", kind.name),
            ));
        };
        let selector = &owner["spec"]["selector"];
        let labels = selector
            .get("matchLabels")
            .unwrap_or(selector)
            .as_object()
            .into_iter()
            .flatten();
        let pairs: Vec<_> = labels
            .filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?)))
            .collect();
        let family = Family {
            namespace: namespace.clone(),
            selector: pairs.join(","),
            owner_uid: uid.clone(),
        };
        Ok((owner, family))
    }

    async fn pods_of(&self, family: &Family) -> Result<Vec<StoredPod>, ClusterError> {
        let mut pods = self.cluster.pods(&family.namespace, &family.selector).await?;
        pods.retain(|pod| {
            let is_over = pod
                .status
                .as_ref()
                .is_some_and(|status| matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")));
            !is_over
                && pod.metadata.deletion_timestamp.is_none()
                && pod.owner_references().iter().any(|owner| owner.uid == family.owner_uid)
        });
        Ok(pods)
    }

    /// The plan says what Usher would do. Only the API server can say that it is being done.
    async fn try_replacement(&self, step: &Step<'_>, owner: &Value) -> Result<(), NotEvicted> {
        let namespace = &step.running.pod.namespace;
        let failed = |error: &ClusterError| {
            NotEvicted::All(format!(
                "a dry run of a replacement in namespace {namespace} failed: {}",
                error.cause()
            ))
        };
        let admitted = match self
            .cluster
            .dry_run(namespace, &pod_for_dry_run(owner, PodCarrier::Workload))
            .await
        {
            Ok(AdmissionAnswer::Admitted(admitted)) => admitted,
            Ok(AdmissionAnswer::Refused(refusal)) => {
                return Err(match refusal.fault_of_pod() {
                    Some(message) => NotEvicted::Pod(
                        Ending::Skipped,
                        format!("A dry run of its replacement was denied: {message}"),
                    ),
                    None => failed(&refusal.error),
                });
            }
            Ok(AdmissionAnswer::NotPermitted(error)) | Err(error) => return Err(failed(&error)),
        };
        let pod: Pod = parse(&admitted.to_string())
            .map_err(|error| NotEvicted::All(format!("a dry run cannot be read: {error}")))?;
        let is_answered = !self.has_standby || pod.labels.contains_key(SEEN_LABEL);
        let is_as_planned = pod.scheduling.annotations.pools == step.pools
            && step.destination().is_some_and(|to| fit::is_open(&pod.scheduling, to));
        let settled = crate::objects::Node {
            is_cordoned: false,
            ..step.from.clone()
        };
        if !is_answered || !is_as_planned || fit::is_open(&pod.scheduling, &settled) {
            return Err(NotEvicted::All(format!(
                "a dry run in namespace {namespace} was not placed as planned, so Usher is not being called or a policy has changed; see `usher status`"
            )));
        }
        Ok(())
    }

    async fn wait(&self, all_pending: Vec<PendingReplacement>, steps: &[Step<'_>], run: &mut Run) {
        let deadline = Instant::now() + self.timeout;
        for pending in all_pending {
            let has_come = |pod: &StoredPod| {
                !pending.known.contains(&pod.uid())
                    && node_of(pod).is_some()
                    && (is_ready(pod) || !pending.must_be_ready)
            };
            let eviction = loop {
                if self
                    .pods_of(&pending.family)
                    .await
                    .is_ok_and(|pods| pods.iter().any(has_come))
                {
                    break Eviction {
                        result: Ending::Replaced,
                        message: String::new(),
                    };
                } else if Instant::now() >= deadline {
                    let workload = &steps[pending.position].running.workload;
                    let message = format!(
                        "no replacement for {workload} came within {}s; see `usher explain`",
                        self.timeout.as_secs()
                    );
                    run.stopped.get_or_insert(message.clone());
                    break Eviction {
                        result: Ending::Evicted,
                        message,
                    };
                }
                sleep(POLL).await;
            };
            run.evictions.insert(pending.position, eviction);
        }
    }
}
