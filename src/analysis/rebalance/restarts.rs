//! The workloads that only a restart can mend.

use std::collections::BTreeMap;

use super::{
    keep::KeepReason,
    scope::{Leave, Scope},
};
use crate::{
    analysis::{
        inventory::{
            objects::Inventory,
            quotas::{QuotaLedger, QuotaShare},
        },
        scheduling::{occupant::Applicant, scheduler::Scheduler},
    },
    api::Mode,
    decision,
    forecast::{NextPod, Rollout, RunningPod, Workload},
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
    let mut room = None;
    let restart = |(name, (workload, cause)): (&ObjectRef, (&Workload, _))| {
        let mut next = forecaster.of_template(workload);
        if !scope.includes_workload(&name.namespace, &next) {
            return None;
        }
        let is_own = |running: &&RunningPod| running.workload == *name && !running.pod.is_terminating;
        let pods: Vec<_> = inventory.pods_in(&name.namespace).iter().filter(is_own).collect();
        let ready = pods.iter().filter(|running| running.is_ready).count();
        let is_outdated = cause == RestartCause::OutdatedTemplate;
        let mut obstacle = next.rejection().map(KeepReason::Denied);
        if is_outdated {
            obstacle = obstacle
                .or_else(|| KeepReason::for_restart(workload, ready))
                .or_else(|| pods.iter().find_map(|running| KeepReason::for_plea(running, leave)));
            if obstacle.is_none() && ready > 0 {
                let scheduler =
                    room.get_or_insert_with(|| Scheduler::new(snapshot, inventory, snapshot.nodes_by_name()));
                obstacle = KeepReason::for_admission(&next)
                    .or_else(|| obstacle_to_next_pods(scheduler, inventory, &pods, &mut next));
            }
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

/// A DaemonSet's controller deletes its pods whether or not the next can start.
fn obstacle_to_next_pods(
    scheduler: &mut Scheduler<'_>,
    inventory: &Inventory,
    pods: &[&RunningPod],
    next: &mut NextPod<'_>,
) -> Option<KeepReason> {
    if next.trial.is_none() {
        next.demands.add_those_of(&pods.first()?.demands);
    }
    let (pod, doubts) = (Applicant::of(next), scheduler.doubts(Applicant::of(next)));
    if !doubts.is_empty() {
        return Some(KeepReason::FitUnknown(doubts));
    }
    let mut quotas = QuotaLedger::new(&inventory.quotas, inventory.pods_in(&pod.pod.namespace));
    if let Err(refusal) = quotas.take_object(&pod.pod.namespace, "count/controllerrevisions.apps") {
        return Some(KeepReason::Quota(refusal));
    }
    for running in pods {
        scheduler.evict(running);
        quotas.give_back(QuotaShare::of_stored(running));
    }
    let (fitting, full) = scheduler.by_fit(pod, next.preview.template.as_ref().unwrap_or(next.scheduling()));
    for running in pods {
        scheduler.keep(running);
    }
    if fitting.is_empty() {
        return Some(KeepReason::RestartStopsService("no node takes its next pods"));
    }
    if pods
        .iter()
        .any(|running| running.is_ready && full.contains(&*running.pod.node_name))
    {
        return Some(KeepReason::RestartStopsService(
            "a node that it runs on has no room for its next pod",
        ));
    }
    // A pod that stays Pending takes its share too.
    (0..fitting.len() + full.len())
        .find_map(|_| {
            let refusal = quotas.refusal(QuotaShare::of(next));
            quotas.take(QuotaShare::of(next));
            refusal
        })
        .map(KeepReason::Quota)
}
