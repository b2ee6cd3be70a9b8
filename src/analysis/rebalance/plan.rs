//! For each misplaced pod, a node for its replacement or the reason to keep it.

use super::scope::Scope;
use crate::{
    analysis::{
        inventory::{budgets::Ledger, objects::Inventory},
        misplaced,
        misplaced::Misplaced,
        scheduling::capacity::Capacity,
    },
    decision::Role,
    forecast::{OwnerKind, RunningPod, Unknown},
    objects::Node,
    progress::Progress,
    snapshot::Snapshot,
};

pub struct Step<'a> {
    pub running: &'a RunningPod,
    pub from: &'a Node,
    /// A node with room for its replacement; `None` if the pod is kept.
    pub to: Option<&'a Node>,
    /// The annotation `kube-usher.io/pools` that its replacement should get.
    pub pools: Option<String>,
    pub reason: String,
}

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
        } = &misplaced;
        let next = forecast.best_guess();
        let landing = match reason_to_keep(snapshot, inventory, &misplaced) {
            Some(reason) => Err(reason),
            None => capacity.place(running, next).map_err(|no_node| {
                let groups = capacity.groups_that_could_grow(next.scheduling(), node);
                let grow = groups
                    .first()
                    .map(|group| format!(", as by growing {group}"))
                    .unwrap_or_default();
                format!("Its replacement would stay Pending: {no_node}. Make room for it{grow}, and run this again")
            }),
        };
        let reason = match &landing {
            Ok(to) => {
                let budget = ledger
                    .refusal(running)
                    .map(|refusal| format!("; for now {refusal}"))
                    .unwrap_or_default();
                let unknown = running
                    .not_modelled
                    .iter()
                    .map(|what| ["; not modelled: ", what].concat());
                format!(
                    "{fault}. Its replacement fits node {}{budget}{}.",
                    to.name,
                    unknown.collect::<String>()
                )
            }
            Err(reason) => format!("{fault}. {}.", reason.trim_end_matches('.')),
        };
        let reason = format!("I{}", reason.strip_prefix('i').unwrap_or(&reason));
        let pools = next.scheduling().annotations.pools.clone();
        steps.push(Step {
            running,
            from: node,
            to: landing.ok(),
            pools,
            reason,
        });
    });
    steps
}

fn reason_to_keep(
    snapshot: &Snapshot,
    inventory: &Inventory,
    Misplaced { running, forecast, .. }: &Misplaced<'_>,
) -> Option<String> {
    let next = forecast.best_guess();
    let reason = match (Role::of_stored(&snapshot.options, &running.pod), forecast.unknown()) {
        (Role::Mirror, _) => "It is a mirror pod, which only its kubelet can stop. Remove its manifest from the node",
        (Role::Daemon | Role::DaemonTemplate, _) => {
            "It is a DaemonSet's pod, which would come back. Run `kubectl rollout restart` on the DaemonSet"
        }
        (_, Some(Unknown::NoController)) => {
            "It is a bare pod, with no controller to make it again. Delete it and create it anew"
        }
        _ if running.owner_kind == OwnerKind::Job => "It is a Job's pod, whose work would be lost. Let it finish",
        (_, Some(Unknown::OtherController)) => {
            return Some(format!(
                "Its {} may not make it again. Restart it through that controller",
                running.workload.kind
            ));
        }
        _ if let Some(denial) = next.denial() => return Some(format!("Its replacement would be denied: {denial}")),
        _ if inventory.has_local_data(running) => {
            "It has local data on its node's disk. Move the data, then delete the pod"
        }
        _ if running.has_empty_dir => {
            "It has local data in an emptyDir volume. If that can be lost, run `kubectl rollout restart` on its workload"
        }
        _ if !next.preview.admitted.node_name.is_empty() => {
            "Its template names a node. Remove nodeName from the template"
        }
        _ if next.is_from_template && next.preview.admitted.is_gated => {
            "Its replacement would wait at a scheduling gate. Restart it through its queue"
        }
        _ => return None,
    };
    Some(reason.to_owned())
}
