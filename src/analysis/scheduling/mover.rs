//! Evicts pods one after another, and finds out what becomes of each.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{
    fate::{Fate, Outcome, Reason},
    fit,
    occupant::Applicant,
    scheduler::Scheduler,
};
use crate::{
    analysis::inventory::{
        budgets::Ledger,
        families::Families,
        objects::Inventory,
        quotas::{QuotaLedger, QuotaShare},
    },
    api::Mode,
    forecast::{Doubt, Forecast, Forecaster, Lost, NextPod, NoSuccessor, PodPriority, Revision, RunningPod, Trial},
    objects::{ApiKind, Node, ObjectRef},
    progress::Progress,
    snapshot::Snapshot,
    text::listing,
};

/// A pod that finds no place is tried again once others have moved, this many times at most.
pub const MAX_ROUNDS: usize = 16;

pub struct Mover<'a> {
    inventory: &'a Inventory,
    forecaster: Forecaster<'a>,
    scheduler: Scheduler<'a>,
    quotas: QuotaLedger<'a>,
    families: Families<'a>,
    /// How many of each Job's pods have been evicted.
    job_failures: HashMap<&'a ObjectRef, i64>,
}

impl<'a> Mover<'a> {
    /// `nodes` are the cluster's, as they would be.
    pub fn new(snapshot: &'a Snapshot, inventory: &'a Inventory, nodes: Vec<&'a Node>) -> Self {
        Self {
            inventory,
            forecaster: inventory.forecaster(snapshot, Mode::Enforce),
            scheduler: Scheduler::new(snapshot, inventory, nodes),
            quotas: QuotaLedger::new(&inventory.quotas, &inventory.pods),
            families: Families::new(inventory),
            job_failures: HashMap::default(),
        }
    }

    /// Takes each pod with its node as it would be. With `budgets` the pods are evicted, and without them deleted.
    pub fn move_all(
        mut self,
        pods: &[(&'a RunningPod, &Node)],
        mut budgets: Option<&mut Ledger<'a>>,
        progress: &dyn Progress,
    ) -> Vec<Fate> {
        let mut fates: Vec<_> = pods.iter().map(|_| Fate::default()).collect();
        let mut open: Vec<_> = (0..pods.len()).map(|position| (position, false)).collect();
        for round in 0..MAX_ROUNDS {
            let before = open.len();
            open.retain_mut(|(position, has_left)| {
                if round == 0 {
                    progress.report(*position, pods.len());
                }
                let ((running, from), fate) = (pods[*position], &mut fates[*position]);
                if !*has_left {
                    if let Some(refusal) = budgets.as_mut().and_then(|budgets| budgets.refusal(running)) {
                        *fate = Fate::new(Outcome::Blocked, Reason::Budget(refusal));
                        return true;
                    }
                    *has_left = true;
                    self.evict(running);
                    if let Some(budgets) = &mut budgets {
                        budgets.change(running, -1);
                    }
                }
                *fate = self.replace(running, from);
                // kubectl tries again, so a budget holds a drain up for good only when a replacement does not come.
                if !matches!(fate.outcome, Outcome::Lost | Outcome::Pending) {
                    self.families.set_up(running, running.is_ready);
                    if let Some(budgets) = &mut budgets {
                        budgets.change(running, 1);
                    }
                }
                fate.outcome == Outcome::Pending || matches!(fate.reasons.first(), Some(Reason::Quota(_)))
            });
            if open.len() == before && round > 0 || open.is_empty() {
                break;
            }
        }
        for ((running, _), fate) in pods.iter().zip(&mut fates) {
            if fate.outcome > Outcome::Lost && self.fails_its_job(running) {
                *fate = Fate::new(Outcome::Lost, Reason::NoSuccessor(Lost::NoRetryLeft.into()));
            }
        }
        fates
    }

    fn evict(&mut self, running: &'a RunningPod) {
        self.scheduler.evict(running);
        self.quotas.give_back(QuotaShare::of_stored(running));
        self.families.set_up(running, false);
        if running.is_made_by(ApiKind::JOB) {
            *self.job_failures.entry(&running.workload).or_default() += 1;
        }
    }

    /// Each eviction alone may be within the Job's retries, and all together not.
    fn fails_its_job(&self, running: &RunningPod) -> bool {
        let job = self.job_failures.get(&running.workload).zip(
            self.inventory
                .sources
                .owner_of(running)
                .and_then(|owner| owner.job.as_ref()),
        );
        job.is_some_and(|(&failures, job)| job.counts_evictions() && failures > job.retries)
    }

    fn replace(&mut self, running: &'a RunningPod, from: &Node) -> Fate {
        let next = match self.forecaster.successor(running) {
            Forecast::Known(next) => next,
            Forecast::None(reason @ NoSuccessor::Lost(_), _) => {
                return Fate::new(Outcome::Lost, Reason::NoSuccessor(reason));
            }
            Forecast::None(reason, guess) => {
                // It may well come, so the others must not count on its room.
                if let Ok(node) = self.scheduler.find(Applicant::of(&guess)) {
                    self.scheduler.bind(running, Applicant::of(&guess), node);
                }
                self.quotas.take(QuotaShare::of(&guess));
                return Fate::new(Outcome::Unknown, Reason::NoSuccessor(reason));
            }
        };
        if let Some(rejection) = next.rejection() {
            return Fate::new(Outcome::Lost, Reason::Denied(rejection));
        }
        if let Some(refusal) = self.quotas.refusal(QuotaShare::of(&next)) {
            return Fate::new(Outcome::Lost, Reason::Quota(refusal));
        }
        if let Some(lower) = self.families.awaited_by(running) {
            return Fate::new(Outcome::Pending, Reason::Awaits(lower));
        }
        let fate = self.schedule(running, &next, from);
        if fate.outcome != Outcome::Pending {
            self.quotas.take(QuotaShare::of(&next));
        }
        fate
    }

    fn schedule(&mut self, running: &'a RunningPod, next: &NextPod<'_>, from: &Node) -> Fate {
        let pod = Applicant::of(next);
        if pod.pod.node_name == from.name
            || (from.is_cordoned && pod.pod.node_name.is_empty() && fit::is_open(next.scheduling(), from))
        {
            self.scheduler.bind(running, pod, from);
            return Fate::new(
                Outcome::Returns,
                if pod.pod.node_name.is_empty() {
                    Reason::ToleratesCordon
                } else {
                    Reason::NamesNode
                },
            );
        }
        let mut doubts = self.scheduler.doubts(pod);
        if !self.inventory.has_seen(ApiKind::QUOTA) && !matches!(next.trial, Some(Trial::Admitted(_))) {
            doubts.push(Doubt::Unseen(ApiKind::QUOTA.plural));
        }
        let (node, victims) = match self.scheduler.find(pod) {
            Ok(node) => (node, Vec::new()),
            Err(_) if doubts.contains(&Doubt::OtherScheduler) => {
                return Fate::new(Outcome::Unknown, Reason::Doubts(doubts));
            }
            Err(_) if let Some(landing) = self.scheduler.preempt(pod) => landing,
            Err(no_node) => {
                return Fate {
                    could_grow: self.scheduler.groups_that_could_grow(pod, from),
                    ..Fate::new(Outcome::Pending, Reason::NoNode(no_node))
                };
            }
        };
        self.scheduler.bind(running, pod, node);
        if pod.pod.is_gated {
            return Fate::new(Outcome::Unknown, Reason::Gated);
        }
        if !doubts.is_empty() {
            let mut fate = Fate::new(Outcome::Unknown, Reason::Doubts(doubts));
            fate.reasons.extend(costs_of_moving(self.inventory, running, next));
            return fate;
        }
        let preempts: Vec<_> = victims
            .iter()
            .map(|victim| format!("{}/{}", victim.pod.namespace, victim.pod.name))
            .collect();
        let mut reasons = Vec::new();
        if !preempts.is_empty() {
            reasons.push(Reason::Preempts(listing(&preempts)));
        }
        reasons.extend(costs_of_moving(self.inventory, running, next));
        Fate {
            outcome: Outcome::Moves,
            reasons,
            moves_to: Some(node.name.clone()),
            preempts,
            ..Fate::default()
        }
    }
}

fn costs_of_moving(
    inventory: &Inventory,
    running: &RunningPod,
    next: &NextPod<'_>,
) -> impl Iterator<Item = Reason> + use<> {
    let all = [
        (running.local_data.has_empty_dir, Reason::LosesEmptyDir),
        (running.local_data.has_ephemeral_volume, Reason::LosesEphemeralVolume),
        (inventory.has_local_data(running), Reason::LeavesHostPath),
        (running.is_made_by(ApiKind::JOB), Reason::RestartsJob),
        (next.revision == Revision::New, Reason::NewRevision),
    ];
    all.into_iter().filter_map(|(applies, cost)| applies.then_some(cost))
}

/// The scheduler takes the highest priority first, and a StatefulSet its lowest ordinal.
pub fn in_queue_order(snapshot: &Snapshot, pods: &mut [&RunningPod]) {
    pods.sort_by_cached_key(|&running| {
        (
            Reverse(PodPriority::of(running, snapshot).value),
            &running.pod.namespace,
            &running.workload.name,
            running.ordinal(),
        )
    });
}
