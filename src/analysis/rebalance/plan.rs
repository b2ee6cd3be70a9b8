//! For each misplaced pod, a node for its replacement or the reason to keep it.

use super::{
    scope::Scope,
    step::{Action, KeepReason, Step},
};
use crate::{
    analysis::{
        inventory::{budgets::Ledger, objects::Inventory},
        misplaced::{self, Misplaced},
        scheduling::capacity::Capacity,
    },
    decision::Role,
    forecast::{Forecast, OwnerKind, RunningPod, Unknown},
    progress::Progress,
    snapshot::Snapshot,
};

/// The room that a pod leaves is not counted on, since its eviction may be refused.
pub fn plan<'a>(
    snapshot: &'a Snapshot,
    inventory: &'a Inventory,
    scope: &Scope<'_>,
    progress: &dyn Progress,
) -> Vec<Step<'a>> {
    let mut capacity = Capacity::new(snapshot, inventory, snapshot.nodes_by_name());
    let mut ledger = Ledger::new(&inventory.budgets, &inventory.pods);
    let mut steps = Vec::new();
    misplaced::visit(snapshot, inventory, progress, |misplaced| {
        if !scope.includes(&misplaced) {
            return;
        }
        let Misplaced {
            running,
            node,
            fault,
            forecast,
        } = misplaced;
        let next = forecast.best_guess();
        let action = match reason_to_keep(snapshot, inventory, running, &forecast) {
            Some(reason) => Action::Keep(reason),
            None => match capacity.place(running, next) {
                Ok(to) => Action::Evict {
                    to,
                    budget: ledger.refusal(running),
                },
                Err(cause) => {
                    let group = capacity.groups_that_could_grow(next.scheduling(), node).pop_first();
                    Action::Keep(KeepReason::NoNode { cause, group })
                }
            },
        };
        let pools = next.scheduling().annotations.pools.clone();
        steps.push(Step {
            running,
            from: node,
            fault,
            action,
            pools,
        });
    });
    steps
}

fn reason_to_keep(
    snapshot: &Snapshot,
    inventory: &Inventory,
    running: &RunningPod,
    forecast: &Forecast<'_>,
) -> Option<KeepReason> {
    Some(match (Role::of_stored(&snapshot.options, &running.pod), forecast) {
        (_, Forecast::Unknown(Unknown::Mirror, _)) => KeepReason::Mirror,
        (Role::Daemon | Role::DaemonTemplate, _) => KeepReason::Daemon,
        (_, Forecast::Unknown(Unknown::NoController, _)) => KeepReason::NoController,
        (_, Forecast::Unknown(Unknown::OtherController, _)) => {
            KeepReason::OtherController(running.workload.kind.clone())
        }
        (_, Forecast::Known(next)) => match next.denial() {
            _ if running.owner_kind == OwnerKind::Job => KeepReason::Job,
            Some(denial) => KeepReason::Denied(denial.clone()),
            None if inventory.has_local_data(running) => KeepReason::LocalData,
            None if running.has_empty_dir => KeepReason::EmptyDir,
            None if !next.preview.admitted.node_name.is_empty() => KeepReason::NamesNode,
            None if next.is_from_template && next.preview.admitted.is_gated => KeepReason::Gated,
            None => return None,
        },
    })
}
