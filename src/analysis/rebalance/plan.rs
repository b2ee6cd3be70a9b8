//! For each misplaced pod, a node for its replacement or the reason to keep it.

use foldhash::HashSet;

use super::{
    keep::KeepReason,
    restarts::{Restart, restarts},
    scope::{Leave, Scope},
    step::{Action, Step},
};
use crate::{
    analysis::{
        inventory::{
            budgets::Ledger,
            families::Families,
            objects::Inventory,
            quotas::{QuotaLedger, QuotaShare},
        },
        misplaced,
        misplaced::{Misplaced, Misplacement},
        scheduling::{mover::MAX_ROUNDS, occupant::Applicant, scheduler::Scheduler},
    },
    api::Mode,
    forecast::{Doubt, Forecaster, NextPod, Revision, RunningPod},
    objects::{ApiKind, Node},
    progress::{Progress, Silent},
    snapshot::Snapshot,
};

pub struct Plan {
    /// By namespace and name.
    pub steps: Vec<Step>,
    pub restarts: Vec<Restart>,
}

struct Planner<'a> {
    snapshot: &'a Snapshot,
    inventory: &'a Inventory,
    leave: Leave,
    forecaster: Forecaster<'a>,
    scheduler: Scheduler<'a>,
    quotas: QuotaLedger<'a>,
    budgets: Ledger<'a>,
    families: Families<'a>,
}

pub fn plan(
    snapshot: &Snapshot,
    inventory: &Inventory,
    scope: &Scope<'_>,
    leave: Leave,
    progress: &dyn Progress,
) -> Plan {
    let restarts = if leave.restart {
        restarts(snapshot, inventory, scope, leave)
    } else {
        Vec::new()
    };
    let restarted: HashSet<_> = restarts
        .iter()
        .filter(|one| one.is_rollout && one.obstacle.is_none())
        .map(|one| &one.workload)
        .collect();
    let mut planner = Planner::new(snapshot, inventory, leave);
    let (mut steps, mut waiting) = (Vec::new(), Vec::new());
    misplaced::visit(snapshot, inventory, &inventory.pods, progress, |misplaced| {
        if !scope.includes(&misplaced) {
            return;
        }
        let action = if restarted.contains(&misplaced.running.workload) {
            Action::Restart { to: None }
        } else {
            planner.action(&misplaced)
        };
        let lacks_room = matches!(action, Action::Keep(KeepReason::NoNode { .. } | KeepReason::Quota(_)));
        steps.push(step(&misplaced, action));
        if lacks_room {
            waiting.push((steps.len() - 1, misplaced));
        }
    });
    // A later pod may leave the room, or bring the company, that an earlier one needs.
    for _ in 1..MAX_ROUNDS {
        let before = waiting.len();
        waiting.retain(|(position, misplaced)| {
            steps[*position].action = planner.action(misplaced);
            matches!(steps[*position].action, Action::Keep(_))
        });
        if waiting.len() == before {
            break;
        }
    }
    Plan { steps, restarts }
}

/// For one pod, with no other moved before it. `None` if it is not misplaced.
pub fn step_for(snapshot: &Snapshot, inventory: &Inventory, running: &RunningPod, leave: Leave) -> Option<Step> {
    let position = inventory.position_of(running.pod.id())?;
    let mut found = None;
    misplaced::visit(
        snapshot,
        inventory,
        &inventory.pods[position..=position],
        &Silent,
        |misplaced| {
            found = Some(step(
                &misplaced,
                Planner::new(snapshot, inventory, leave).action(&misplaced),
            ));
        },
    );
    found
}

fn step(
    Misplaced {
        running,
        node,
        fault,
        forecast,
    }: &Misplaced<'_>,
    action: Action,
) -> Step {
    Step {
        pod: running.reference(),
        uid: running.uid.clone(),
        node: node.name.clone(),
        workload: running.workload.clone(),
        fault: fault.clone(),
        action,
        pools: forecast
            .best_guess()
            .preview
            .admitted
            .scheduling
            .annotations
            .pools
            .clone(),
    }
}

impl<'a> Planner<'a> {
    fn new(snapshot: &'a Snapshot, inventory: &'a Inventory, leave: Leave) -> Self {
        Self {
            snapshot,
            inventory,
            leave,
            forecaster: inventory.forecaster(snapshot, Mode::Enforce),
            scheduler: Scheduler::new(snapshot, inventory, snapshot.nodes_by_name()),
            quotas: QuotaLedger::new(&inventory.quotas, &inventory.pods),
            budgets: Ledger::new(&inventory.budgets, &inventory.pods),
            families: Families::new(inventory),
        }
    }

    fn action(&mut self, misplaced: &Misplaced<'a>) -> Action {
        if let Some(reason) = KeepReason::for_good(self.snapshot, self.inventory, misplaced, self.leave) {
            return Action::Keep(reason);
        }
        let (running, next) = (misplaced.running, misplaced.forecast.best_guess());
        let reason = match self.reason_to_keep(running, next) {
            None => match self.replace(misplaced, next, true) {
                Ok(to) => {
                    return Action::Evict {
                        to,
                        budget: self.budgets.refusal(running),
                    };
                }
                Err(reason) => reason,
            },
            Some(KeepReason::OnlyPodOfDeployment) if self.leave.restart => match self.restart(misplaced) {
                Ok(to) => return Action::Restart { to: Some(to) },
                Err(reason) => reason,
            },
            Some(reason) => reason,
        };
        if !self.leave.force || !matches!(misplaced.fault, Misplacement::NotGranted(_)) {
            return Action::Keep(reason);
        }
        let is_due = KeepReason::for_admission(next).is_none() && self.families.awaited_by(running).is_none();
        let is_replaced = is_due
            && matches!(
                self.replace(misplaced, next, true),
                Ok(_) | Err(KeepReason::FitUnknown(_))
            );
        Action::Force { reason, is_replaced }
    }

    fn reason_to_keep(&self, running: &RunningPod, next: &NextPod<'_>) -> Option<KeepReason> {
        if next.revision == Revision::Old {
            return Some(KeepReason::OldRevision);
        }
        if let Some(reason) = KeepReason::for_admission(next).or_else(|| KeepReason::for_plea(running, self.leave)) {
            return Some(reason);
        }
        if let Some(lower) = self.families.awaited_by(running) {
            return Some(KeepReason::Awaits(lower));
        }
        let deployment = self
            .inventory
            .sources
            .top_owner_of(running)
            .filter(|owner| owner.kind == ApiKind::DEPLOYMENT);
        let (ready, unready) = self.families.of(&running.workload);
        let owner = self.inventory.sources.top_owner_of(running);
        let missing = owner.map_or(0, |owner| owner.missing_beside(ready + unready));
        match (ready, unready + missing) {
            _ if !running.is_ready => None,
            (1, 0) if deployment.is_some_and(|deployment| deployment.replicas.unwrap_or(1) == 1) => {
                Some(KeepReason::OnlyPodOfDeployment)
            }
            (1, _) => Some(KeepReason::OnlyReadyPod),
            (_, 1..) => Some(KeepReason::UnreadySibling),
            _ => None,
        }
    }

    fn restart(&mut self, misplaced: &Misplaced<'a>) -> Result<String, KeepReason> {
        let deployment = self
            .inventory
            .sources
            .top_owner_of(misplaced.running)
            .ok_or(KeepReason::OnlyReadyPod)?;
        let next = self.forecaster.after_restart(deployment, misplaced.running);
        if let Some(reason) = KeepReason::for_restart(deployment, 1).or_else(|| KeepReason::for_admission(&next)) {
            return Err(reason);
        }
        self.quotas
            .take_object(&misplaced.running.pod.namespace, "count/replicasets.apps")
            .map_err(KeepReason::Quota)?;
        self.replace(misplaced, &next, false)
    }

    /// Puts the next pod on a node, and takes the old one off its own. Unless `goes_first`, both must fit at once.
    fn replace(
        &mut self,
        Misplaced { running, node, .. }: &Misplaced<'a>,
        next: &NextPod<'_>,
        goes_first: bool,
    ) -> Result<String, KeepReason> {
        let pod = Applicant::of(next);
        if goes_first {
            self.take_off(running);
        }
        let found = self.node_for(next, node);
        match found {
            Ok(to) => {
                self.scheduler.bind(running, pod, to);
                self.quotas.take(QuotaShare::of(next));
                if !goes_first {
                    self.take_off(running);
                }
            }
            Err(_) if goes_first => {
                self.scheduler.keep(running);
                self.quotas.take(QuotaShare::of_stored(running));
            }
            Err(_) => {}
        }
        found.map(|to| to.name.clone())
    }

    fn take_off(&mut self, running: &RunningPod) {
        self.scheduler.evict(running);
        self.quotas.give_back(QuotaShare::of_stored(running));
    }

    fn node_for(&mut self, next: &NextPod<'_>, from: &Node) -> Result<&'a Node, KeepReason> {
        let pod = Applicant::of(next);
        if let Some(refusal) = self.quotas.refusal(QuotaShare::of(next)) {
            return Err(KeepReason::Quota(refusal));
        }
        let doubts = self.scheduler.doubts(pod);
        match self.scheduler.find(pod) {
            Ok(to) if doubts.is_empty() => Ok(to),
            Err(cause) if !doubts.contains(&Doubt::OtherScheduler) => Err(KeepReason::NoNode {
                cause,
                group: self.scheduler.groups_that_could_grow(pod, from).pop_first(),
            }),
            _ => Err(KeepReason::FitUnknown(doubts)),
        }
    }
}
