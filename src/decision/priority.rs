//! Step 9: the priority class.

use super::{Code, Role, Violation, case::Case, listing};
use crate::{matching::Pattern, objects::Scheduling};

const FIELD: &str = "spec.priorityClassName";

/// The API server has already written the global default into a pod that named no class.
fn is_unset(case: &Case<'_>, class: &str) -> bool {
    class.is_empty() || case.context.snapshot.global_default_priority.as_deref() == Some(class)
}

pub fn add_default(case: &Case<'_>, scheduling: &mut Scheduling) {
    if let Some((default, _)) = case.settings.default_priority
        && case.context.role != Role::DaemonTemplate
        && is_unset(case, &scheduling.priority_class)
    {
        default.clone_into(&mut scheduling.priority_class);
    }
}

pub fn judge(case: &Case<'_>) -> Option<Violation> {
    let class = case.pod.scheduling.priority_class.as_str();
    let default = case.settings.default_priority.map(|(default, _)| default);
    if default == Some(class) {
        return None;
    }
    if is_unset(case, class) {
        return default.map(|default| Violation::not_placed(FIELD, &format!("the class {default:?}")));
    }
    let (allowed, policy) = case.settings.allowed_priorities?;
    (!allowed.iter().any(|pattern| pattern.matches(class))).then(|| {
        let message = format!(
            "is {class:?}, and PlacementPolicy {:?} allows: {}. Use one of those, or leave the field out.",
            policy.name,
            listing(allowed.iter().map(Pattern::as_str).chain(default))
        );
        Violation::new(Code::PriorityNotAllowed, FIELD, message)
    })
}
