//! The priority class.

use super::{
    cause::{Addition, Cause},
    context::Role,
    effective::EffectivePolicy,
    violation::{Field, Violation},
};
use crate::{matching::Pattern, text::listing};

/// The API server has already written the global default into a pod that named no class.
fn is_unset(effective: &EffectivePolicy<'_>, class: &str) -> bool {
    class.is_empty() || effective.context.snapshot.global_default_priority.as_deref() == Some(class)
}

pub fn add_default(effective: &EffectivePolicy<'_>, class: &mut String) {
    if let Some((default, _)) = effective.settings.default_priority
        && effective.context.role != Role::DaemonTemplate
        && is_unset(effective, class)
    {
        default.clone_into(class);
    }
}

pub fn validate(effective: &EffectivePolicy<'_>, class: &str) -> Option<Violation> {
    let default = effective.settings.default_priority.map(|(default, _)| default);
    if default == Some(class) {
        return None;
    }
    let cause = if is_unset(effective, class) {
        Cause::NotPlaced(Addition::PriorityClass(default?.to_owned()))
    } else {
        let (allowed, policy) = effective.settings.allowed_priorities?;
        if allowed.iter().any(|pattern| pattern.matches(class)) {
            return None;
        }
        Cause::PriorityNotAllowed {
            class: class.to_owned(),
            policy: policy.name.clone(),
            allowed: listing(allowed.iter().map(Pattern::as_str).chain(default)),
        }
    };
    Some(Violation::new(Field::PriorityClass, cause))
}
