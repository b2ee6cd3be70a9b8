//! Waits for the pod that takes another's place.

use std::time::Duration;

use foldhash::HashSet;
use tokio::time::{Instant, sleep};

use crate::{
    forecast::RunningPod,
    objects::{ObjectRef, parse},
    operations::cluster_api::{ClusterApi, PodsOf},
};

pub const POLL: Duration = Duration::from_millis(500);

pub struct Arrival {
    pub old: ObjectRef,
    pub old_uid: String,
    pub workload: ObjectRef,
    /// Some labels that all the workload's pods have.
    pub selector: String,
    /// The pods that it had before.
    pub known: HashSet<String>,
    pub must_be_ready: bool,
    pub min_ready: Duration,
    pub is_restart: bool,
    /// When this run first saw the new pod ready. A clock of its own cannot be at odds with the kubelet's.
    pub ready_at: Option<Instant>,
    pub deadline: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Absent,
    Bound,
    Available,
    /// The old pod no longer holds its room.
    Alone,
}

impl Arrival {
    pub async fn stage(&mut self, cluster: &impl ClusterApi) -> anyhow::Result<Stage> {
        let listed = cluster
            .pods(PodsOf::Labelled(&self.old.namespace, &self.selector))
            .await?;
        let pods: Vec<RunningPod> = listed.iter().map(|json| parse(json)).collect::<Result<_, _>>()?;
        let is_new = |one: &&RunningPod| {
            one.workload == self.workload
                && !self.known.contains(&one.uid)
                && !one.is_finished
                && !one.pod.is_terminating
                && !one.pod.node_name.is_empty()
        };
        let Some(new) = pods.iter().filter(is_new).max_by_key(|new| new.is_ready) else {
            return Ok(Stage::Absent);
        };
        if new.is_ready {
            self.ready_at.get_or_insert_with(Instant::now);
        } else {
            self.ready_at = None;
        }
        let old = pods.iter().find(|one| one.uid == self.old_uid && !one.is_finished);
        let is_available = self.ready_at.is_some_and(|since| since.elapsed() >= self.min_ready) || !self.must_be_ready;
        Ok(match old {
            _ if !is_available => Stage::Bound,
            None => Stage::Alone,
            Some(old) if old.pod.is_terminating => Stage::Available,
            Some(_) => Stage::Bound,
        })
    }

    pub fn is_late(&self) -> bool {
        Instant::now() >= self.deadline + self.min_ready
    }

    /// Says whether it got there in time.
    pub async fn reach(&mut self, cluster: &impl ClusterApi, wanted: Stage) -> bool {
        loop {
            if self.stage(cluster).await.is_ok_and(|stage| stage >= wanted) {
                return true;
            }
            if self.is_late() {
                return false;
            }
            sleep(POLL).await;
        }
    }
}
