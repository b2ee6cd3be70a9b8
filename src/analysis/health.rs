//! How well each pool and policy fits the cluster: their status.

use std::{collections::BTreeSet, fmt::Display, mem, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::census;
use crate::{
    api::{Mode, PolicyStatus, PoolStatus},
    decision::{Cause, pools_closed_to_opting_in, terms_needed},
    objects::FieldError,
    snapshot::{NamespaceState, Policy, Pool, Snapshot},
    text::listing,
};

/// What is wrong with a pool or policy.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("It cannot be read ({0}). Until that is fixed, it {1}.")]
    NeverReadable(FieldError, &'static str),
    #[error("It cannot be read ({0}). Until that is fixed, its last good version stays in force.")]
    Unreadable(FieldError),
    #[error("Its nodeSelector contradicts itself, so no node can be in the pool. Remove one requirement.")]
    ImpossibleSelector,
    #[error("It lists pools that do not exist: {}. Create them, or remove them here.", listing(.0))]
    MissingPools(Vec<String>),
    #[error("No taint sets these pools apart, so nobody can opt in to them by a toleration: {}. Give each a \
         taint of its own, or remove optIn.", listing(.0))]
    OptInImpossible(Vec<String>),
    #[error("It {}", Cause::ListsTooManyPools(*.0))]
    TooManyPools(usize),
    #[error("It {}", Cause::NoPartitionNamed(.0.clone()))]
    NoPartition(Arc<Pool>),
    #[error(
        "Its default PriorityClass {0:?} does not exist, so Kubernetes denies the pods that get it. Create the \
         class, or change the default."
    )]
    MissingPriorityClass(String),
    #[error(
        "The RuntimeClass {0:?} that it requires does not exist, so Kubernetes denies the pods that get it. Create the class."
    )]
    MissingRuntimeClass(String),
    #[error("It expired at {0}, and counts as deleted. Delete it, or give it a later expiresAt.")]
    Expired(Timestamp),
}

impl Fault {
    /// As a condition's reason, and as an audit's code.
    pub fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::NeverReadable(..) | Self::Unreadable(_) => ("Invalid", "invalid-policy"),
            Self::ImpossibleSelector => ("ImpossibleSelector", "impossible-selector"),
            Self::MissingPools(_) => ("MissingPool", "missing-pool"),
            Self::OptInImpossible(_) => ("OptInImpossible", "opt-in-impossible"),
            Self::MissingPriorityClass(_) => ("MissingPriorityClass", "missing-priority-class"),
            Self::MissingRuntimeClass(_) => ("MissingRuntimeClass", "missing-runtime-class"),
            Self::NoPartition(_) => ("NoPartition", "no-partition"),
            Self::Expired(_) => ("Expired", "expired-policy"),
            Self::TooManyPools(_) => ("TooManyPools", "too-complex"),
        }
    }
}

pub fn pool_fault(snapshot: &Snapshot, pool: &Pool) -> Option<Fault> {
    let class = &pool.requires.runtime_class;
    match pool.error.clone() {
        Some(error) if pool.is_broken && pool.is_guarded() && pool.mode == Mode::Enforce => {
            Some(Fault::NeverReadable(error, "fails closed: nobody is granted it"))
        }
        Some(error) if pool.is_broken => Some(Fault::NeverReadable(error, "fails open: it keeps no pod out")),
        Some(error) => Some(Fault::Unreadable(error)),
        None if !pool.nodes.is_satisfiable() => Some(Fault::ImpossibleSelector),
        None => (!class.is_empty() && !snapshot.runtime_classes.contains_key(class))
            .then(|| Fault::MissingRuntimeClass(class.clone())),
    }
}

pub fn policy_faults(snapshot: &Snapshot, policy: &Policy) -> Vec<Fault> {
    let unreadable = |error| match policy {
        Policy { is_broken: false, .. } => Fault::Unreadable(error),
        _ if !policy.has_scope() => Fault::NeverReadable(error, "fails open: it matches no pod"),
        Policy {
            mode: Mode::Enforce, ..
        } => Fault::NeverReadable(error, "fails closed: the pods that it matches are denied"),
        _ => Fault::NeverReadable(error, "fails open: it is not in Enforce mode, and grants nothing"),
    };
    let mut faults: Vec<_> = policy.error.iter().cloned().map(unreadable).collect();
    if !policy.missing_pools.is_empty() {
        faults.push(Fault::MissingPools(policy.missing_pools.clone()));
    }
    faults.extend(policy.idle_pools.iter().cloned().map(Fault::NoPartition));
    let closed: Vec<_> = pools_closed_to_opting_in(policy)
        .map(|pool| pool.name.clone())
        .collect();
    if !closed.is_empty() {
        faults.push(Fault::OptInImpossible(closed));
    }
    let missing_class = policy
        .default_priority
        .clone()
        .filter(|class| !snapshot.has_priority_class(class));
    faults.extend(missing_class.map(Fault::MissingPriorityClass));
    faults.extend(terms_needed(policy).map(Fault::TooManyPools));
    faults
}

/// Whoever writes it fills in the time and the generation.
fn condition(kind: &str, holds: bool, reason: &str, message: impl Display) -> Condition {
    Condition {
        type_: kind.to_owned(),
        status: if holds { "True" } else { "False" }.to_owned(),
        reason: reason.to_owned(),
        message: message.to_string(),
        observed_generation: None,
        last_transition_time: Time(jiff::Timestamp::UNIX_EPOCH),
    }
}

fn ready(faults: &[Fault], expires_at: Option<Timestamp>) -> Condition {
    match faults.first() {
        None => {
            let until = expires_at.map(|time| format!(" until {time}")).unwrap_or_default();
            condition(
                "Ready",
                true,
                "InForce",
                format!("Usher has read it, and it is in force{until}."),
            )
        }
        Some(first) => condition("Ready", false, first.names().0, listing(faults).joined_by(" ")),
    }
}

/// Works the pools' statuses out, if a pool, a node or a RuntimeClass has changed since the last call.
#[derive(Default)]
pub struct PoolHealth(Snapshot);

impl PoolHealth {
    pub fn update(&mut self, snapshot: &Snapshot) -> Vec<(String, PoolStatus)> {
        let before = mem::replace(&mut self.0, snapshot.clone());
        let is_same = Arc::ptr_eq(&before.rules.pools, &snapshot.rules.pools)
            && before.nodes.ptr_eq(&snapshot.nodes)
            && before.runtime_classes.ptr_eq(&snapshot.runtime_classes);
        if is_same { Vec::new() } else { of_pools(snapshot) }
    }
}

fn of_pools(snapshot: &Snapshot) -> Vec<(String, PoolStatus)> {
    let statuses = snapshot
        .rules
        .pools
        .iter()
        .zip(census::take(snapshot))
        .map(|(pool, members)| {
            let found = |kind, reason, names: &BTreeSet<&str>, before, after| match names.len() {
                0 => condition(kind, false, "NoneFound", ""),
                _ => condition(kind, true, reason, format!("{before}: {}.{after}", listing(names))),
            };
            let drifted = members.drifted.iter().map(|(node, _)| node.name.as_str()).collect();
            let drift = "These nodes have only the pool's labels or only its taints";
            let conditions = vec![
                ready(pool_fault(snapshot, pool).as_slice(), None),
                found("Drifted", "HalfMarkedNodes", &drifted, drift, " Run `usher audit`."),
                found(
                    "Overlapping",
                    "SharedNodes",
                    &members.overlapping,
                    "It shares nodes with these pools",
                    "",
                ),
            ];
            let status = PoolStatus {
                nodes: Some(members.nodes.len()),
                drifted_nodes: Some(drifted.len()),
                conditions: Some(conditions),
            };
            (pool.name.clone(), status)
        });
    statuses.collect()
}

/// How many namespaces each policy matches, kept up with work in proportion to what changes.
#[derive(Default)]
pub struct PolicyHealth {
    counted: Snapshot,
    matched: HashMap<String, usize>,
}

impl PolicyHealth {
    /// The statuses that may differ from those at the last call.
    pub fn update(&mut self, snapshot: &Snapshot) -> Vec<(String, PolicyStatus)> {
        let before = mem::replace(&mut self.counted, snapshot.clone());
        let (old, now) = (&before.rules.policies, &snapshot.rules.policies);
        let counts = |state: &&NamespaceState| !snapshot.options.is_exempt(&state.namespace.name);

        let mut differences = HashMap::<&str, isize>::default();
        let left = before.namespaces_not_in(snapshot).into_iter().map(|state| (state, -1));
        let joined = snapshot.namespaces_not_in(&before).into_iter().map(|state| (state, 1));
        for (state, difference) in left.chain(joined).filter(|(state, _)| counts(state)) {
            for policy in old.of(&state.namespace) {
                *differences.entry(&policy.name).or_default() += difference;
            }
        }
        differences.retain(|_, difference| *difference != 0);
        for (&name, &difference) in &differences {
            let count = self.matched.entry(name.to_owned()).or_default();
            *count = count.saturating_add_signed(difference);
        }

        for policy in old.not_in(now).iter() {
            self.matched.remove(&policy.name);
        }
        let new = now.not_in(old);
        let mut recounted: HashMap<_, _> = new.iter().map(|policy| (Arc::as_ptr(policy), 0)).collect();
        if !new.is_empty() {
            for state in snapshot.namespaces.values().map(Arc::as_ref).filter(counts) {
                for policy in new.of(&state.namespace) {
                    *recounted.entry(Arc::as_ptr(policy)).or_default() += 1;
                }
            }
        }

        let has_come_or_gone = |class: &str| before.has_priority_class(class) != snapshot.has_priority_class(class);
        let mut statuses = Vec::new();
        for policy in now.iter() {
            if let Some(&count) = recounted.get(&Arc::as_ptr(policy)) {
                self.matched.insert(policy.name.clone(), count);
            } else if !differences.contains_key(&*policy.name)
                && !policy.default_priority.as_deref().is_some_and(has_come_or_gone)
            {
                continue;
            }
            let status = PolicyStatus {
                matched_namespaces: self.matched.get(&policy.name).copied(),
                conditions: Some(vec![ready(&policy_faults(snapshot, policy), policy.expires_at)]),
            };
            statuses.push((policy.name.clone(), status));
        }
        if !Arc::ptr_eq(&before.rules.expired, &snapshot.rules.expired) {
            statuses.extend(snapshot.rules.expired.iter().map(|policy| {
                let conditions = vec![ready(policy.expires_at.map(Fault::Expired).as_slice(), None)];
                (
                    policy.name.clone(),
                    PolicyStatus {
                        matched_namespaces: Some(0),
                        conditions: Some(conditions),
                    },
                )
            }));
        }
        statuses
    }
}
