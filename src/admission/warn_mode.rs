//! A `Warn` policy denies nothing, but it does not shield its namespaces from other pools and policies.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    api::{Attraction, Broad, Mode},
    objects::Namespace,
    snapshot::{Policy, Pool, Snapshot},
    text::listing,
};

pub fn of_pool(snapshot: &Snapshot, new: &Pool) -> Option<String> {
    let denies_as_much = |old: &Arc<Pool>| {
        old.mode == Mode::Enforce
            && (
                &old.partitioning,
                &old.taints,
                &old.resources,
                &old.device_classes,
                &old.requires,
            ) == (
                &new.partitioning,
                &new.taints,
                &new.resources,
                &new.device_classes,
                &new.requires,
            )
    };
    if new.mode != Mode::Enforce
        || !new.is_guarded()
        || snapshot.rules.pools.named(&new.name).is_some_and(denies_as_much)
    {
        return None;
    }
    let mut which = "tolerate its taints".to_owned();
    if new.is_reserved() {
        which += " or ask for its resources";
    }
    if !new.requires.is_empty() {
        which += ", unless they are granted it and have what it requires";
    }
    // A Warn policy grants the pool, but gives its pods none of the pool's values.
    let is_enough =
        |policy: &&Policy| lists(policy, &new.name) && (new.requires.is_empty() || policy.mode == Mode::Enforce);
    let namespaces = under_warn(snapshot, "", |_| true, |others| !others.iter().any(is_enough))?;
    Some(format!(
        "This pool denies the pods that {which}, also in these namespaces under Warn policies: {namespaces}. To \
         try it first, give it `mode: Warn`."
    ))
}

pub fn of_policy(snapshot: &Snapshot, new: &Policy) -> Vec<String> {
    let old = snapshot.rules.policies.iter().find(|old| old.name == new.name);
    let mut warnings = Vec::new();
    if new.mode == Mode::Enforce && can_deny(new) {
        let as_strict = old.filter(|old| old.mode == Mode::Enforce && denies_the_same(old, new));
        let is_new_to = |namespace: &Namespace| {
            new.matches_namespace(namespace) && !as_strict.is_some_and(|old| old.matches_namespace(namespace))
        };
        warnings.extend(under_warn(snapshot, &new.name, is_new_to, |_| true).map(|namespaces| {
            format!(
                "This policy can deny pods in these namespaces, which are under Warn policies: {namespaces}. To try \
                 it first, give it `mode: Warn`."
            )
        }));
    }
    if let Some(old) = old {
        warnings.extend(of_withdrawn_grants(snapshot, old, new));
    }
    warnings
}

/// Even in `Warn` mode a policy's grants count, so taking one away denies pods.
fn of_withdrawn_grants(snapshot: &Snapshot, old: &Policy, new: &Policy) -> Option<String> {
    let pools = old.pools.iter().map(|listed| &listed.pool);
    let guarded: Vec<_> = pools
        .filter(|pool| pool.mode == Mode::Enforce && pool.is_guarded())
        .collect();
    let kept: BTreeSet<_> = new.pool_names().collect();
    let dropped: Vec<_> = guarded
        .iter()
        .copied()
        .filter(|pool| !kept.contains(&*pool.name))
        .collect();
    let was_granted = |namespace: &Namespace| !dropped.is_empty() && old.matches_namespace(namespace);
    // The policy itself counts as their Warn policy, if it stays one.
    let ignored = if new.mode == Mode::Warn { "" } else { &new.name };
    let namespaces = under_warn(snapshot, ignored, was_granted, |policies| {
        let others = policies.iter().filter(|policy| policy.name != new.name);
        dropped
            .iter()
            .any(|pool| !others.clone().any(|policy| lists(policy, &pool.name)))
    })?;
    Some(format!(
        "This takes away the enforced pools {}, so the pods that tolerate them are denied, also in these namespaces \
         under Warn policies: {namespaces}.",
        listing(dropped.iter().map(|pool| &pool.name))
    ))
}

fn lists(policy: &Policy, pool: &str) -> bool {
    policy.pool_names().any(|name| name == pool)
}

fn can_deny(policy: &Policy) -> bool {
    let confines = policy.attraction == Attraction::Required && !policy.pools.is_empty();
    let has_limits = policy.allow.is_some() || policy.max_seconds.is_some() || policy.allowed_priorities.is_some();
    let denies_broad = policy.broad.is_none_or(|broad| broad == Broad::Deny);
    !policy.is_exempt && (confines || has_limits || denies_broad || !policy.missing_pools.is_empty())
}

fn denies_the_same(old: &Policy, new: &Policy) -> bool {
    (old.is_exempt, old.broad, old.attraction, old.max_seconds)
        == (new.is_exempt, new.broad, new.attraction, new.max_seconds)
        && (&old.allow, &old.allowed_priorities) == (&new.allow, &new.allowed_priorities)
        && old.pod_selector() == new.pod_selector()
        && old.pool_names().eq(new.pool_names())
}

/// The names of the namespaces that a `Warn` policy other than `ignored` matches, and that pass both tests.
fn under_warn(
    snapshot: &Snapshot,
    ignored: &str,
    is_concerned: impl Fn(&Namespace) -> bool,
    is_denied_under: impl Fn(&[&Policy]) -> bool,
) -> Option<String> {
    let warns = |policy: &Policy| policy.mode == Mode::Warn && policy.name != ignored;
    if !snapshot.rules.policies.iter().any(|policy| warns(policy)) {
        return None;
    }
    let mut names = BTreeSet::new();
    for (name, state) in &snapshot.namespaces {
        if is_concerned(&state.namespace) && !snapshot.options.is_exempt(name) {
            let policies: Vec<_> = snapshot.policies_of(state).map(Arc::as_ref).collect();
            if policies.iter().any(|policy| warns(policy)) && is_denied_under(&policies) {
                names.insert(name);
            }
        }
    }
    (!names.is_empty()).then(|| listing(names).to_string())
}
