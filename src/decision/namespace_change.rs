//! A change of a namespace by its own tenant: the policies that match it afterwards, against those before.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    denial::{
        cause::Cause,
        namespace_effect::NamespaceEffect,
        violation::{Field, Violation},
    },
    outcome::verdict::Verdict,
};
use crate::{
    api::{Attraction, Broad, Mode, WhenUnavailable},
    matching::{Labels, Term, Toleration, affinity::is_satisfiable},
    objects::Namespace,
    snapshot::{NamespaceDefaults, Policy, Pool, PoolRef, Share, Snapshot},
};

/// An effect, and the mode of the rule that it concerns.
type Found = (Mode, NamespaceEffect);

pub fn validate_namespace(snapshot: &Snapshot, old: &Namespace, new: &Namespace) -> Verdict {
    // Another tool answers for these labels, so they count as having had their new values all along.
    let is_delegated = |key: &str| {
        snapshot
            .options
            .delegated_labels
            .iter()
            .any(|delegated| delegated == key)
    };
    let mut old = old.clone();
    old.labels.retain(|key, _| !is_delegated(key));
    old.labels
        .extend(new.labels.iter().filter(|(key, _)| is_delegated(key)));

    let [old, new] = [old, new.clone()].map(|namespace| snapshot.namespace_state(namespace));
    let (before, after) = (snapshot.bound_policies_of(&old), snapshot.bound_policies_of(&new));
    let known: HashSet<_> = before.iter().map(|policy| &policy.name).collect();
    let mut found = Vec::new();
    for (mode, effect) in [
        gains(snapshot, &before, &after, &known),
        losses(&before, &after),
        overrides(&after, &known),
        awaited_partitions(&old.namespace, &new.namespace, &after),
    ]
    .concat()
    {
        found.push((mode, Violation::new(Field::Labels, Cause::ChangesNamespace(effect))));
    }
    if old.namespace.annotations != new.namespace.annotations {
        for cause in of_annotations(&new.namespace.name, &old.defaults, &new.defaults) {
            found.push((Mode::Enforce, Violation::new(Field::Annotations, cause)));
        }
    }
    Verdict::of_findings(found, before)
}

/// A policy in any mode grants, so it is the pool's mode that counts.
fn gains(snapshot: &Snapshot, before: &[Arc<Policy>], after: &[Arc<Policy>], known: &HashSet<&String>) -> Vec<Found> {
    let mut held = HashMap::<&str, Vec<(&Policy, &PoolRef)>>::default();
    for policy in before {
        for listed in &policy.pools {
            held.entry(&listed.pool.id.object).or_default().push((policy, listed));
        }
    }
    let mut found = Vec::new();
    for policy in after {
        let name = || policy.name.clone();
        for listed in &policy.pools {
            let earlier = held.get(&*listed.pool.id.object).map_or(&[][..], Vec::as_slice);
            if !is_granted_already(policy, listed, earlier) {
                let pool = listed.pool.clone();
                found.push((
                    strictest_mode_opened(snapshot, &pool),
                    NamespaceEffect::GainsPool { policy: name(), pool },
                ));
            }
        }
        if known.contains(&policy.name) {
            continue;
        }
        if policy.is_exempt {
            found.push((Mode::Enforce, NamespaceEffect::GainsExemption { policy: name() }));
        }
        for pool in policy.missing_pools.iter().cloned() {
            found.push((policy.mode, NamespaceEffect::GainsMissingPool { policy: name(), pool }));
        }
    }
    found
}

/// A policy can be applied before its pool, and the label then picks the partition ahead of time.
fn awaited_partitions(old: &Namespace, new: &Namespace, policies: &[Arc<Policy>]) -> Vec<Found> {
    let mut found = Vec::new();
    for policy in policies {
        for (pool, label) in &policy.awaited_partitions {
            if old.labels.get(label) != new.labels.get(label) {
                let pool = format!("{pool}/{}", new.labels.get(label).unwrap_or_default());
                found.push((
                    policy.mode,
                    NamespaceEffect::GainsMissingPool {
                        policy: policy.name.clone(),
                        pool,
                    },
                ));
            }
        }
    }
    found
}

/// A grant also opens the nodes that the pool shares with any pool whose blocking taints it has.
fn strictest_mode_opened(snapshot: &Snapshot, pool: &Pool) -> Mode {
    let shares_nodes = |other: &Pool| {
        let both = [&*pool.nodes.selector.0, &other.nodes.selector.0].concat();
        pool.has_blocking_taints_of(other) && is_satisfiable(&Labels::default(), &Term::of(both))
    };
    let is_stricter = |other: &Pool| other.mode < pool.mode && shares_nodes(other);
    let opened = snapshot
        .rules
        .pools
        .opened_by(&pool.tolerations.iter().collect(), is_stricter);
    opened.iter().map(|other| other.mode).min().unwrap_or(pool.mode)
}

/// Pod selectors do not count, since a pod's author chooses its labels.
fn is_granted_already(policy: &Policy, listed: &PoolRef, earlier: &[(&Policy, &PoolRef)]) -> bool {
    let mut senders = [false, true].into_iter().filter(|&is_daemon| policy.is_for(is_daemon));
    senders.all(|is_daemon| {
        earlier.iter().any(|(old_policy, old)| {
            old_policy.is_for(is_daemon)
                && (old.pool.id == listed.pool.id || old.share == Share::AllPartitions)
                && (is_daemon || old.is_without_request || !listed.is_without_request)
        })
    })
}

fn losses(before: &[Arc<Policy>], after: &[Arc<Policy>]) -> Vec<Found> {
    let remaining: HashMap<_, _> = after.iter().map(|policy| (&policy.name, policy)).collect();
    let mut found = Vec::new();
    for old in before {
        let policy = || old.name.clone();
        let Some(new) = remaining.get(&old.name) else {
            found.push((old.mode, NamespaceEffect::LeavesPolicy { policy: policy() }));
            continue;
        };
        let kept: HashSet<_> = new.pools.iter().map(|listed| &listed.pool.name).collect();
        for listed in old.pools.iter().filter(|listed| !kept.contains(&listed.pool.name)) {
            let pool = listed.pool.clone();
            found.push((old.mode, NamespaceEffect::LeavesPartition { policy: policy(), pool }));
        }
    }
    found
}

/// Joining a laxer policy can lift a setting just as leaving its policy would.
fn overrides(after: &[Arc<Policy>], known: &HashSet<&String>) -> Vec<Found> {
    let (kept, joined): (Vec<_>, Vec<_>) = after
        .iter()
        .enumerate()
        .partition(|(_, policy)| known.contains(&policy.name));
    let mut found = Vec::new();
    for (position, new) in joined {
        let overridden = kept
            .iter()
            .filter(|(_, old)| !old.is_exempt)
            .filter_map(|&(old_position, old)| Some((old, loosened_setting(old, new, position < old_position)?)));
        if let Some((old, setting)) = overridden.min_by_key(|(old, _)| old.mode) {
            let (policy, other) = (old.name.clone(), new.name.clone());
            found.push((
                old.mode.max(new.mode),
                NamespaceEffect::Overrides { policy, other, setting },
            ));
        }
    }
    found
}

/// `is_first` says that the new policy goes before the old one by precedence.
fn loosened_setting(old: &Policy, new: &Policy, is_first: bool) -> Option<&'static str> {
    // A setting comes from the first policy that has it.
    let decides = |old_is_set: bool| is_first || !old_is_set;
    let replaces = |differs: bool, new_is_set: bool| is_first && differs && new_is_set;

    let leads_elsewhere = |listed: &PoolRef| {
        let is_same = |own: &PoolRef| own.pool.id == listed.pool.id && (own.is_opt_in || !listed.is_opt_in);
        !old.pools.iter().any(is_same) || (is_first && new.attraction != Attraction::Required)
    };
    if old.attraction == Attraction::Required && !old.pools.is_empty() && new.pools.iter().any(leads_elsewhere) {
        return Some("pools");
    }
    // An injected toleration is spared every limit.
    let has_limits = old.allow.is_some() || old.max_seconds.is_some() || !old.inject.is_empty();
    let passes_a_limit = |one: &Toleration| !old.inject.contains(one) && (has_limits || one.key.is_empty());
    if new.inject.iter().any(passes_a_limit)
        || (new.broad == Some(Broad::Allow) && old.broad != new.broad && decides(old.broad.is_some()))
        || (old.allow.is_some() && replaces(old.allow != new.allow, new.allow.is_some()))
        || (old.max_seconds.is_some() && is_first && new.max_seconds > old.max_seconds)
    {
        return Some("tolerations");
    }
    let has_other_default = new.default_priority.is_some() && new.default_priority != old.default_priority;
    let is_limited = old.allowed_priorities.is_some();
    if (has_other_default && (is_limited || old.default_priority.is_some()) && decides(old.default_priority.is_some()))
        || (is_limited
            && replaces(
                old.allowed_priorities != new.allowed_priorities,
                new.allowed_priorities.is_some(),
            ))
    {
        return Some("priorityClass");
    }
    let admits_unplaced = new.when_unavailable == Some(WhenUnavailable::AdmitUnplaced);
    (admits_unplaced && old.when_unavailable != new.when_unavailable && decides(old.when_unavailable.is_some()))
        .then_some("whenUnavailable")
}

fn of_annotations(namespace: &str, old: &NamespaceDefaults, new: &NamespaceDefaults) -> Vec<Cause> {
    // The tenant could not take a malformed one back: for all that Usher knows, it is an administrator's.
    if let Some(error) = new.errors.iter().find(|error| !old.errors.contains(error)).cloned() {
        let namespace = namespace.to_owned();
        return vec![Cause::BadAnnotation { namespace, error }];
    }
    let mended = old.errors.iter().filter(|error| !new.errors.contains(error));
    let mut loosened: Vec<_> = mended.map(|error| error.field.as_str()).collect();
    if !new.node_selector.includes(&old.node_selector) {
        loosened.push(NamespaceDefaults::NODE_SELECTOR);
    }
    if !old
        .default_tolerations
        .iter()
        .all(|one| new.default_tolerations.contains(one))
    {
        loosened.push(NamespaceDefaults::DEFAULT_TOLERATIONS);
    }
    // An empty whitelist allows everything, and a default toleration needs no entry.
    let was_allowed = |one: &Toleration| {
        old.whitelist
            .iter()
            .chain(&old.default_tolerations)
            .any(|entry| entry.covers(one))
    };
    let mut allowed = new.whitelist.iter().chain(&new.default_tolerations);
    if !old.whitelist.is_empty() && (new.whitelist.is_empty() || !allowed.all(was_allowed)) {
        loosened.push(NamespaceDefaults::WHITELIST);
    }
    let cause = |name: &str| Cause::ChangesNamespace(NamespaceEffect::LoosensAnnotation(name.to_owned()));
    loosened.into_iter().map(cause).collect()
}
