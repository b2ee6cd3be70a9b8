//! The limits that policies put on a pod's own tolerations and priority class.

use crate::{
    api::Broad,
    matching::{Pattern, Toleration},
    snapshot::Policy,
};

/// A value, and the policy that set it.
pub type Setting<'a, T> = Option<(T, &'a Policy)>;

/// Each limit comes from the first policy that sets it.
pub struct Limits<'a> {
    pub broad: Setting<'a, Broad>,
    pub allow: Setting<'a, &'a [Toleration]>,
    pub max_seconds: Setting<'a, i64>,
    pub default_priority: Setting<'a, &'a str>,
    pub allowed_priorities: Setting<'a, &'a [Pattern]>,
}

/// One limit, for those who describe it.
#[derive(Clone, Copy)]
pub enum Limit<'a> {
    Broad(Broad),
    Allow(&'a [Toleration]),
    MaxSeconds(i64),
    DefaultPriority(&'a str),
    AllowedPriorities(&'a [Pattern]),
}

fn first<'a, T>(policies: &[&'a Policy], get: impl Fn(&'a Policy) -> Option<T>) -> Setting<'a, T> {
    policies.iter().find_map(|&policy| Some((get(policy)?, policy)))
}

impl<'a> Limits<'a> {
    /// Only what the policies spell out.
    pub fn written_in(policies: &[&'a Policy]) -> Self {
        Self {
            broad: first(policies, |policy| policy.broad),
            allow: first(policies, |policy| policy.allow.as_deref()),
            max_seconds: first(policies, |policy| policy.max_seconds),
            default_priority: first(policies, |policy| policy.default_priority.as_deref()),
            allowed_priorities: first(policies, |policy| policy.allowed_priorities.as_deref()),
        }
    }

    /// Any enforced policy also denies keyless tolerations, unless one of them sets `broad`.
    pub fn enforced_by(policies: &[&'a Policy]) -> Self {
        let mut limits = Self::written_in(policies);
        limits.broad = limits.broad.or_else(|| first(policies, |_| Some(Broad::Deny)));
        limits
    }

    pub fn iter(&self) -> impl Iterator<Item = Limit<'a>> + use<'a> {
        let all = [
            self.broad.map(|(broad, _)| Limit::Broad(broad)),
            self.allow.map(|(allowed, _)| Limit::Allow(allowed)),
            self.max_seconds.map(|(seconds, _)| Limit::MaxSeconds(seconds)),
            self.default_priority.map(|(class, _)| Limit::DefaultPriority(class)),
            self.allowed_priorities
                .map(|(classes, _)| Limit::AllowedPriorities(classes)),
        ];
        all.into_iter().flatten()
    }
}
