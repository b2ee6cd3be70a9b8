//! Checks one move against the cluster as it is now, and starts it.

use std::{collections::BTreeSet, time::Duration};

use foldhash::HashSet;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    arrival::{Arrival, POLL},
    outcome::{Ending, NotMoved, not_as_planned},
    restart_patch::restart_patch,
};
use crate::{
    analysis::{
        rebalance::{Action, Leave, Step, step_for},
        scheduling::fit,
    },
    api::SEEN_LABEL,
    forecast::{RunningPod, SuccessorSource, Trial},
    objects::{ApiKind, parse},
    operations::{
        cluster_api::{ClusterApi, PodsOf},
        trial::{Tried, try_successor},
    },
    snapshot::Kind,
    source::{cluster::ClusterError, load::ClusterState},
};

/// A budget's status follows the replacement that has just become ready by a moment.
const BUDGET_LAG: Duration = Duration::from_secs(10);
const SLOW_LISTING: Duration = Duration::from_secs(2);

pub struct Evictor<'a, A> {
    pub cluster: &'a A,
    pub state: ClusterState,
    pub leave: Leave,
    pub timeout: Duration,
    /// The namespaces in which a pod has been moved.
    pub touched: BTreeSet<String>,
    /// When all the cluster's pods are due to be read again.
    pub next_listing: Instant,
}

impl<A: ClusterApi> Evictor<'_, A> {
    /// `None` if the pod is evicted by force, and no replacement is due.
    pub async fn start(&mut self, step: &mut Step) -> Result<Option<Arrival>, NotMoved> {
        let patience = if self.touched.contains(&step.pod.namespace) {
            BUDGET_LAG.min(self.timeout)
        } else {
            Duration::ZERO
        };
        let mut deadline = None;
        loop {
            let arrival = self.check(step).await?;
            let deadline = *deadline.get_or_insert(Instant::now() + patience);
            let result = match step.action {
                Action::Restart { .. } => self
                    .cluster
                    .change(ApiKind::DEPLOYMENT, &step.workload, &restart_patch(true), false)
                    .await
                    .map(drop),
                _ => self.cluster.evict(&step.pod, &step.uid).await,
            };
            match result {
                Ok(()) => {
                    self.touched.insert(step.pod.namespace.clone());
                    return Ok((!matches!(step.action, Action::Force { is_replaced: false, .. })).then_some(arrival));
                }
                Err(error) if error.has_code(429) && Instant::now() < deadline => sleep(POLL).await,
                // A 429 can also be the API server's own throttling.
                Err(ClusterError::Rejected {
                    code: 429 | 500,
                    message,
                }) if message.contains("disruption budget") || message.contains("DisruptionBudget") => {
                    return Err(NotMoved::Pod(Ending::Blocked, message));
                }
                Err(ClusterError::Rejected { code: 404 | 409, .. }) => return Err(gone()),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Decides the step again, with the pods as they are now and the successor that a dry run returns.
    async fn check(&mut self, step: &mut Step) -> Result<Arrival, NotMoved> {
        let namespace = step.pod.namespace.clone();
        self.refresh_namespace(&namespace).await?;
        let selector = self.refresh_owners(step).await?;
        if let Some(wait) = self.until_siblings_are_available(step)? {
            sleep(wait).await;
            self.refresh_namespace(&namespace).await?;
        }
        let planned = step.pools.clone();
        *step = self.decide(step)?;
        if step.pools != planned {
            return Err(NotMoved::Pod(
                Ending::Skipped,
                "Its template has changed. Run this again.".to_owned(),
            ));
        }
        let is_restart = matches!(step.action, Action::Restart { .. });
        let trial = self.try_out(step, is_restart).await?;
        self.state
            .inventory
            .sources
            .trials
            .insert(step.pod.clone(), trial.into());
        let decided = self.decide_on_fresh_node(step).await;
        self.state.inventory.sources.trials.clear();
        *step = decided?;
        if is_restart != matches!(step.action, Action::Restart { .. }) {
            return Err(NotMoved::Pod(
                Ending::Skipped,
                "Its workload is changing. Run this again.".to_owned(),
            ));
        }
        let (running, inventory) = (self.running(step)?, &self.state.inventory);
        Ok(Arrival {
            old: step.pod.clone(),
            old_uid: step.uid.clone(),
            workload: step.workload.clone(),
            selector,
            known: inventory
                .pods_in(&namespace)
                .iter()
                .filter(|one| one.workload == step.workload)
                .map(|one| one.uid.clone())
                .collect(),
            must_be_ready: running.is_ready,
            min_ready: self.min_ready(running),
            is_restart,
            ready_at: None,
            deadline: Instant::now() + self.timeout,
        })
    }

    fn running(&self, step: &Step) -> Result<&RunningPod, NotMoved> {
        let inventory = &self.state.inventory;
        let found = inventory
            .position_of(step.id())
            .map(|position| &inventory.pods[position]);
        found
            .filter(|running| running.uid == step.uid && !running.pod.is_terminating)
            .ok_or_else(gone)
    }

    fn min_ready(&self, running: &RunningPod) -> Duration {
        self.state
            .inventory
            .sources
            .highest_owner_of(running)
            .map_or(Duration::ZERO, |owner| owner.min_ready)
    }

    /// An earlier run may have left a replacement that is ready, and not yet for `minReadySeconds`.
    fn until_siblings_are_available(&self, step: &Step) -> Result<Option<Duration>, NotMoved> {
        let min_ready = self.min_ready(self.running(step)?);
        let siblings = self
            .state
            .inventory
            .pods_in(&step.pod.namespace)
            .iter()
            .filter(|one| one.workload == step.workload && one.is_ready && one.uid != step.uid);
        let youngest = siblings.filter_map(|one| one.ready_since).max();
        let age = youngest.map(|since| Duration::try_from(Timestamp::now().duration_since(since)).unwrap_or_default());
        Ok(age.and_then(|age| min_ready.checked_sub(age)))
    }

    fn decide(&self, step: &Step) -> Result<Step, NotMoved> {
        let leave = Leave {
            now: Timestamp::now(),
            ..self.leave
        };
        match step_for(&self.state.snapshot, &self.state.inventory, self.running(step)?, leave) {
            None => Err(NotMoved::Pod(Ending::Gone, "It is no longer misplaced.".to_owned())),
            Some(Step {
                action: Action::Keep(reason),
                ..
            }) => Err(NotMoved::Kept(reason)),
            Some(step) => Ok(step),
        }
    }

    /// A yes counts only for a node that has just been read, with its pods.
    async fn decide_on_fresh_node(&mut self, step: &Step) -> Result<Step, NotMoved> {
        // A new pod of any namespace can have anti-affinity to this one. Where listing is slow, it takes a tenth of the time.
        let start = Instant::now();
        if start >= self.next_listing
            || self
                .running(step)?
                .demands
                .peers
                .as_ref()
                .is_some_and(|rules| rules.names_namespaces)
        {
            let pods = self.cluster.pods(PodsOf::Cluster).await?;
            self.state.refresh(|_| true, &of_kind(ApiKind::POD, pods))?;
            if start.elapsed() > SLOW_LISTING {
                self.next_listing = start + start.elapsed() * 10;
            }
        }
        let mut fresh = HashSet::default();
        loop {
            let decided = self.decide(step)?;
            let Some(node) = decided.destination().filter(|node| !fresh.contains(*node)) else {
                return Ok(decided);
            };
            let mut objects = of_kind(ApiKind::POD, self.cluster.pods(PodsOf::Node(node)).await?);
            match self.cluster.object(ApiKind::NODE, "", node).await? {
                Some(json) => objects.push((ApiKind::NODE, json)),
                None => drop(self.state.store.remove(Kind::Node, node)),
            }
            self.state.refresh(|running| running.pod.node_name == node, &objects)?;
            fresh.insert(node.to_owned());
        }
    }

    pub async fn refresh_namespace(&mut self, namespace: &str) -> Result<(), NotMoved> {
        let mut objects = of_kind(ApiKind::POD, self.cluster.pods(PodsOf::Namespace(namespace)).await?);
        if self.state.inventory.has_seen(ApiKind::QUOTA) {
            objects.extend(of_kind(ApiKind::QUOTA, self.cluster.quotas(namespace).await?));
        }
        Ok(self
            .state
            .refresh(|running| running.pod.namespace == namespace, &objects)?)
    }

    /// Returns a label selector for the workload's pods.
    async fn refresh_owners(&mut self, step: &Step) -> Result<String, NotMoved> {
        let (running, sources) = (self.running(step)?, &self.state.inventory.sources);
        let mut owners: Vec<_> = [sources.owner_of(running), sources.top_owner_of(running)]
            .into_iter()
            .flatten()
            .map(|owner| (owner.kind, owner.name().clone()))
            .collect();
        owners.dedup();
        let mut selector = Value::Null;
        for (kind, name) in owners {
            self.state.inventory.sources.workloads.remove(&name);
            if let Some(json) = self.cluster.object(kind, &name.namespace, &name.name).await? {
                selector = parse::<Value>(&json)?["spec"]["selector"].clone();
                self.state.inventory.add(kind, &json)?;
            }
        }
        let labels = selector
            .get("matchLabels")
            .unwrap_or(&selector)
            .as_object()
            .into_iter()
            .flatten();
        Ok(labels
            .filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?)))
            .collect::<Vec<_>>()
            .join(","))
    }

    /// The plan says what Usher would do. Only the API server can say that it is being done.
    async fn try_out(&self, step: &Step, is_restart: bool) -> Result<Trial, NotMoved> {
        let (namespace, state) = (&step.pod.namespace, &self.state);
        let no_owner = || {
            NotMoved::Pod(
                Ending::Skipped,
                "Its owner is gone, so nothing would make it again.".to_owned(),
            )
        };
        let source =
            SuccessorSource::of(&state.inventory.sources, self.running(step)?, is_restart).ok_or_else(no_owner)?;
        let trial = match try_successor(self.cluster, &state.inventory, namespace, &source).await? {
            Tried::NoSource => return Err(no_owner()),
            Tried::Answered(Trial::OverQuota(_)) if is_restart => {
                Trial::Refused("it would exceed a ResourceQuota".to_owned())
            }
            Tried::QuotaFull => return Err(NotMoved::All(not_as_planned(namespace))),
            Tried::Answered(trial) => trial,
            Tried::DeniedByUsher(message) => Trial::Refused(message),
            Tried::Failed(error) | Tried::NotPermitted(error) => {
                return Err(NotMoved::dry_run_failed(namespace, &error));
            }
        };
        if let Trial::Admitted(admitted) | Trial::OverQuota(admitted) = &trial {
            let (pod, from) = (&admitted.pod, state.snapshot.nodes.get(&step.node));
            let is_answered = !state.has_standby || pod.labels.contains_key(SEEN_LABEL);
            let may_return = from.is_some_and(|from| fit::is_open(&pod.scheduling, &state.inventory.settled(from)));
            if !is_answered || may_return || pod.scheduling.annotations.pools != step.pools {
                return Err(NotMoved::All(not_as_planned(namespace)));
            }
        }
        Ok(trial)
    }
}

fn gone() -> NotMoved {
    NotMoved::Pod(Ending::Gone, String::new())
}

fn of_kind(kind: ApiKind, objects: Vec<String>) -> Vec<(ApiKind, String)> {
    objects.into_iter().map(|json| (kind, json)).collect()
}
