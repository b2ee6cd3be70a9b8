//! The workloads that only a restart can mend.

use std::collections::BTreeMap;

use super::{
    keep::KeepReason,
    scope::{Leave, Scope},
};
use crate::{
    analysis::{inventory::objects::Inventory, scheduling::node_index::NodeIndex},
    api::Mode,
    decision,
    forecast::{Rollout, RunningPod, Workload},
    objects::{ApiKind, ObjectRef},
    snapshot::Snapshot,
};

pub struct Restart {
    pub workload: ObjectRef,
    pub kind: ApiKind,
    pub cause: RestartCause,
    /// Otherwise its controller is only woken, and the pods that it has are left running.
    pub is_rollout: bool,
    /// Why it is not restarted after all.
    pub obstacle: Option<KeepReason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RestartCause {
    #[error("It could not make its pods while Usher was down, and its controller is backing off")]
    Outage,
    #[error("Its stored template is not what Usher would store")]
    OutdatedTemplate,
}

pub fn restarts(snapshot: &Snapshot, inventory: &Inventory, scope: &Scope<'_>, leave: Leave) -> Vec<Restart> {
    let mut due: BTreeMap<_, _> = inventory
        .left_by_outage()
        .map(|workload| (workload.name(), (workload, RestartCause::Outage)))
        .collect();
    for (name, workload) in &inventory.sources.workloads {
        if workload.kind == ApiKind::DAEMON_SET
            && !workload.is_being_deleted
            && !decision::changes_to_stored(snapshot, &name.namespace, &workload.template.pod, Mode::Enforce).is_empty()
        {
            due.insert(name, (workload, RestartCause::OutdatedTemplate));
        }
    }
    let forecaster = inventory.forecaster(snapshot, Mode::Enforce);
    let nodes = NodeIndex::new(snapshot.nodes_by_name());
    let restart = |(name, (workload, cause)): (&ObjectRef, (&Workload, _))| {
        let next = forecaster.of_template(workload);
        if !scope.includes_workload(&name.namespace, &next) {
            return None;
        }
        let is_own = |running: &&RunningPod| running.workload == *name && !running.pod.is_terminating;
        let pods: Vec<_> = inventory.pods_in(&name.namespace).iter().filter(is_own).collect();
        let ready = pods.iter().filter(|running| running.is_ready).count();
        let is_outdated = cause == RestartCause::OutdatedTemplate;
        let mut obstacle = next.rejection().map(KeepReason::Denied);
        if is_outdated {
            let has_no_node =
                ready > 0 && !nodes.has_open_node(next.preview.template.as_ref().unwrap_or(next.scheduling()));
            obstacle = obstacle
                .or_else(|| KeepReason::for_restart(workload, ready))
                .or_else(|| has_no_node.then_some(KeepReason::RestartStopsService("no node is open to its next pods")))
                .or_else(|| pods.iter().find_map(|running| KeepReason::for_plea(running, leave)));
        }
        let is_rollout = is_outdated
            || (pods.is_empty() && matches!(workload.rollout, Some(Rollout::Rolling { .. } | Rollout::Recreate)));
        Some(Restart {
            workload: name.clone(),
            kind: workload.kind,
            cause,
            is_rollout,
            obstacle,
        })
    };
    due.into_iter().filter_map(restart).collect()
}
