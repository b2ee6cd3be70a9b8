//! Step 8: pods that name their node, and so never meet the scheduler's choice.

use super::{Code, Role, Violation, case::Case, fence::Conditions};
use crate::{matching::tolerates, objects::Pod};

/// The node in `spec.nodeName`, or the one that the DaemonSet controller pinned its pod to.
pub fn node_name(pod: &Pod, role: Role) -> Option<&str> {
    match (role, pod.scheduling.required.as_deref()) {
        (Role::DaemonTemplate, _) => None,
        _ if !pod.node_name.is_empty() => Some(&pod.node_name),
        (Role::Daemon, Some([only])) if only.expressions.is_empty() => only.named_node(),
        _ => None,
    }
}

/// A DaemonSet's pod gets no affinity: it could only make the pod Pending on the node it is for.
pub fn takes_affinity(case: &Case<'_>) -> bool {
    case.context.role != Role::Daemon || node_name(case.pod, Role::Daemon).is_none()
}

pub fn judge(case: &Case<'_>, conditions: &Conditions<'_>) -> Option<Violation> {
    let name = node_name(case.pod, case.context.role)?;
    let rules = &case.context.snapshot.rules;
    let obstacle = if let Some(node) = case.context.snapshot.nodes.get(name) {
        let tolerations = &case.pod.scheduling.tolerations;
        let mut untolerated = node.taints.iter().filter(|taint| !tolerates(tolerations, taint));
        let kept_out = untolerated.find_map(|taint| {
            let pool = rules.owners_of(taint).find(|pool| case.context.acts(pool.mode))?;
            Some(format!(
                "whose taint {taint} belongs to pool {:?} and is not tolerated",
                pool.name
            ))
        });
        kept_out.or_else(|| {
            Some(format!(
                "but the pod {}",
                conditions.describe(conditions.first_unmet_by(&node.labels)?)
            ))
        })?
    } else if !conditions.is_empty()
        || rules
            .pools
            .iter()
            .any(|pool| pool.is_guarded() && case.context.acts(pool.mode))
    {
        "which does not exist, so its pool cannot be told".to_owned()
    } else {
        return None;
    };
    let (field, remedy) = if case.context.role == Role::Daemon {
        (
            "spec.affinity.nodeAffinity",
            "Run `kubectl rollout restart` on the DaemonSet so that Usher places its template, or exempt it.",
        )
    } else {
        (
            "spec.nodeName",
            "Let the scheduler choose. For `kubectl debug node`, use an exempt namespace, such as `-n kube-system`.",
        )
    };
    Some(Violation::new(
        Code::NodeNotAllowed,
        field,
        format!("names node {name:?}, {obstacle}. {remedy}"),
    ))
}
