//! Step 2: what the matching policies add up to.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use super::{Code, Context, Violation};
use crate::{
    api::Broad,
    matching::{Pattern, Toleration},
    snapshot::{Policy, PoolRef},
};

/// A value, and the policy that set it.
pub type Setting<'a, T> = Option<(T, &'a Policy)>;

pub struct Settings<'a> {
    /// The matching policies that act at this level.
    pub acting: Vec<&'a Policy>,
    /// The first entry for each pool that they list.
    pub listed: Vec<(&'a PoolRef, &'a Policy)>,
    /// The entries of the other matching policies, which grant and do nothing more.
    pub listed_on_trial: Vec<&'a PoolRef>,
    /// The policies' tolerations to inject, then the namespace's.
    pub inject: Vec<Cow<'a, Toleration>>,
    pub broad: Setting<'a, Broad>,
    pub allow: Setting<'a, &'a [Toleration]>,
    pub max_seconds: Setting<'a, i64>,
    pub default_priority: Setting<'a, &'a str>,
    pub allowed_priorities: Setting<'a, &'a [Pattern]>,
}

impl<'a> Settings<'a> {
    pub fn gather(context: Context<'a>, policies: &[&'a Policy]) -> Self {
        fn first<'a, T>(acting: &[&'a Policy], get: impl Fn(&'a Policy) -> Option<T>) -> Setting<'a, T> {
            acting.iter().find_map(|&policy| Some((get(policy)?, policy)))
        }

        let (acting, on_trial): (Vec<_>, Vec<_>) = policies.iter().partition(|policy| context.acts(policy.mode));
        let entries = |policy: &&'a Policy| {
            let policy = *policy;
            policy.pools.iter().map(move |listed| (listed, policy))
        };
        let mut seen = BTreeSet::new();
        let mut settings = Self {
            listed: acting
                .iter()
                .flat_map(entries)
                .filter(|(listed, _)| seen.insert(Arc::as_ptr(&listed.pool)))
                .collect(),
            listed_on_trial: on_trial.iter().flat_map(entries).map(|(listed, _)| listed).collect(),
            inject: Vec::new(),
            broad: first(&acting, |policy| policy.broad).or_else(|| first(&acting, |_| Some(Broad::Deny))),
            allow: first(&acting, |policy| policy.allow.as_deref()),
            max_seconds: first(&acting, |policy| policy.max_seconds),
            default_priority: first(&acting, |policy| policy.default_priority.as_deref()),
            allowed_priorities: first(&acting, |policy| policy.allowed_priorities.as_deref()),
            acting,
        };
        settings.gather_injections(context);
        settings
    }

    fn gather_injections(&mut self, context: Context<'a>) {
        let of_policies = self.acting.iter().flat_map(|policy| &policy.inject);
        let defaults = context.tenant.defaults.default_tolerations.iter();
        let of_namespace = defaults.filter(|toleration| !toleration.key.is_empty() || !self.has_broad(Broad::Remove));
        let mut inject: Vec<Cow<'a, Toleration>> = Vec::new();
        for toleration in of_policies.chain(of_namespace) {
            if inject.iter().all(|earlier| earlier.identity() != toleration.identity()) {
                inject.push(Cow::Borrowed(toleration));
            }
        }
        self.inject = inject;
    }

    pub fn has_broad(&self, setting: Broad) -> bool {
        self.broad.map_or(Broad::Allow, |(broad, _)| broad) == setting
    }

    pub fn injected(&self) -> impl Iterator<Item = &Toleration> + Clone {
        self.inject.iter().map(Cow::as_ref)
    }

    pub fn injected_by_policies(&self) -> impl Iterator<Item = &'a Toleration> {
        self.acting.iter().flat_map(|policy| &policy.inject)
    }

    pub fn violations(&self, context: Context<'_>) -> Vec<Violation> {
        let mut violations = self.unreadable_rules(context);
        for policy in &self.acting {
            violations.extend(policy.missing_pools.iter().map(|pool| {
                let message = format!(
                    "is under PlacementPolicy {:?}, which lists pool {pool:?}, and no such pool can be read. \
                     Create or mend the PlacementPool, or remove it from the policy.",
                    policy.name
                );
                Violation::new(Code::MissingPool, "metadata.namespace", message)
            }));
        }
        violations
    }

    /// Rules that are meant for this pod and cannot be read fail closed.
    pub fn unreadable_rules(&self, context: Context<'_>) -> Vec<Violation> {
        let broken = self.acting.iter().filter(|policy| policy.is_broken);
        let policies = broken.filter_map(|policy| {
            let error = policy.error.as_ref()?;
            let message = format!(
                "is under PlacementPolicy {:?}, which cannot be read ({error}). Mend or delete the policy.",
                policy.name
            );
            Some(Violation::new(Code::InvalidPolicy, "metadata.namespace", message))
        });
        let annotations = context.tenant.defaults.errors.iter().map(|error| {
            let message = format!(
                "{:?} has a malformed annotation ({error}). Mend or remove the annotation.",
                context.namespace()
            );
            Violation::new(Code::BadAnnotation, "metadata.namespace", message)
        });
        policies.chain(annotations).collect()
    }
}
