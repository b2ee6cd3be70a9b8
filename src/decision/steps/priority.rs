//! The priority class.

use crate::{
    decision::{
        denial::{
            cause::{Addition, Cause},
            violation::{Field, Violation},
        },
        inputs::{
            context::Role,
            effective::EffectivePolicy,
            record::{self, Record},
        },
    },
    matching::Pattern,
    objects::Scheduling,
    text::listing,
};

/// The API server has already written the global default into a pod that named no class.
pub fn is_unset(effective: &EffectivePolicy<'_>, class: &str) -> bool {
    class.is_empty() || effective.context.snapshot.global_default_priority.as_deref() == Some(class)
}

/// A pod of a scheduling group gets none, since it must have its group's priority.
fn default_class<'a>(effective: &EffectivePolicy<'a>) -> Option<&'a str> {
    if effective.pod.has_scheduling_group {
        return None;
    }
    effective.settings.limits.default_priority.map(|(class, _)| class)
}

pub fn add_default(effective: &EffectivePolicy<'_>, pod: &mut Scheduling, record: &mut Record) {
    let Some(default) = default_class(effective) else {
        return;
    };
    // Taking back leaves the global default, which may be this very class. The record must then be carried on.
    let is_ushers = if pod.priority_class == default {
        record::has_priority_class(pod)
    } else {
        is_unset(effective, &pod.priority_class)
    };
    if is_ushers && effective.context.role != Role::DaemonTemplate {
        default.clone_into(&mut pod.priority_class);
        record.priority_class = Some(default.to_owned());
    }
}

pub fn validate(effective: &EffectivePolicy<'_>, class: &str) -> Option<Violation> {
    let default = effective.settings.limits.default_priority.map(|(default, _)| default);
    if default == Some(class) {
        return None;
    }
    let cause = if is_unset(effective, class) {
        let default = default_class(effective)?;
        Cause::NotPlaced(Addition::PriorityClass(default.to_owned()))
    } else {
        let (allowed, policy) = effective.settings.limits.allowed_priorities?;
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
