//! How well each pool and policy fits the cluster: the substance of their status.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
};

use super::census::Census;
use crate::{
    decision::listing,
    objects::FieldError,
    snapshot::{Policy, Pool, Snapshot},
};

#[derive(Debug, Hash)]
pub struct Health {
    pub counts: Vec<(&'static str, usize)>,
    pub checks: Vec<Check>,
}

#[derive(Debug, Hash)]
pub struct Check {
    pub kind: &'static str,
    pub holds: bool,
    pub reason: &'static str,
    pub message: String,
}

/// What is wrong with a pool or policy, as a condition's reason and as an audit's code.
pub struct Fault {
    reason: &'static str,
    pub code: &'static str,
    pub message: String,
}

impl Health {
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }
}

impl Check {
    /// Ready, unless there is a fault.
    fn ready(fault: Option<Fault>) -> Self {
        let holds = fault.is_none();
        let (reason, message) = fault.map_or(
            ("InForce", "Usher has read it, and it is in force.".to_owned()),
            |fault| (fault.reason, fault.message),
        );
        Self {
            kind: "Ready",
            holds,
            reason,
            message,
        }
    }

    fn finding(kind: &'static str, reason: &'static str, message: Option<String>) -> Self {
        let holds = message.is_some();
        Self {
            kind,
            holds,
            reason: if holds { reason } else { "NoneFound" },
            message: message.unwrap_or_default(),
        }
    }
}

fn unreadable(error: Option<&FieldError>, is_broken: bool) -> Option<Fault> {
    let meanwhile = if is_broken {
        "it fails closed"
    } else {
        "its last good version stays in force"
    };
    error.map(|error| Fault {
        reason: "Invalid",
        code: "invalid-policy",
        message: format!("It cannot be read ({error}). Until that is mended, {meanwhile}."),
    })
}

pub fn pool_fault(pool: &Pool) -> Option<Fault> {
    unreadable(pool.error.as_ref(), pool.is_broken).or_else(|| {
        let message = "Its nodeSelector contradicts itself, so no node can be in the pool. Remove one requirement.";
        (!pool.nodes.is_satisfiable()).then(|| Fault {
            reason: "ImpossibleSelector",
            code: "impossible-selector",
            message: message.to_owned(),
        })
    })
}

pub fn policy_faults(policy: &Policy) -> impl Iterator<Item = Fault> {
    let missing = (!policy.missing_pools.is_empty()).then(|| {
        let message = format!(
            "It lists pools that do not exist: {}. Create them, or remove them here.",
            listing(&policy.missing_pools)
        );
        Fault {
            reason: "MissingPool",
            code: "missing-pool",
            message,
        }
    });
    let closed: Vec<_> = policy.pools_closed_to_opting_in().map(|pool| &pool.name).collect();
    let closed = (!closed.is_empty()).then(|| {
        let remedy = "Give each a taint of its own, or remove optIn";
        let message = format!(
            "No taint sets these pools apart, so nobody can opt in to them: {}. {remedy}.",
            listing(closed)
        );
        Fault {
            reason: "OptInImpossible",
            code: "opt-in-impossible",
            message,
        }
    });
    unreadable(policy.error.as_ref(), policy.is_broken)
        .into_iter()
        .chain(missing)
        .chain(closed)
}

pub fn of_pools(snapshot: &Snapshot) -> Vec<(String, Health)> {
    let census = Census::take(snapshot);
    let healths = snapshot.rules.pools.iter().zip(&census.pools).map(|(pool, members)| {
        let drifted: BTreeSet<_> = members.drifted.iter().map(|(node, _)| &node.name).collect();
        let drift = format!(
            "These nodes have only the pool's labels or only its taints: {}. Run `usher audit`.",
            listing(&drifted)
        );
        let overlap = format!("It shares nodes with these pools: {}.", listing(&members.overlapping));
        let checks = vec![
            Check::ready(pool_fault(pool)),
            Check::finding(
                "Drifted",
                "HalfMarkedNodes",
                Some(drift).filter(|_| !drifted.is_empty()),
            ),
            Check::finding(
                "Overlapping",
                "SharedNodes",
                Some(overlap).filter(|_| !members.overlapping.is_empty()),
            ),
        ];
        (
            pool.name.clone(),
            Health {
                counts: vec![("nodes", members.nodes.len()), ("driftedNodes", drifted.len())],
                checks,
            },
        )
    });
    healths.collect()
}

/// For each policy that matches any namespace that is not exempt, how many.
fn matched_namespaces(snapshot: &Snapshot) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for (_, tenant) in snapshot
        .namespaces
        .iter()
        .filter(|(name, _)| !snapshot.options.is_exempt(name))
    {
        for policy in snapshot.policies_of(tenant) {
            *counts.entry(policy.name.as_str()).or_default() += 1;
        }
    }
    counts
}

pub fn of_policies(snapshot: &Snapshot) -> Vec<(String, Health)> {
    let matched = matched_namespaces(snapshot);
    let healths = snapshot.rules.policies.iter().map(|policy| {
        let counts = vec![(
            "matchedNamespaces",
            matched.get(policy.name.as_str()).copied().unwrap_or(0),
        )];
        let fault = policy_faults(policy).reduce(|first, next| Fault {
            message: format!("{} {}", first.message, next.message),
            ..first
        });
        (
            policy.name.clone(),
            Health {
                counts,
                checks: vec![Check::ready(fault)],
            },
        )
    });
    healths.collect()
}
