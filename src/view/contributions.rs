//! Says in words what each matching policy brings to a decision.

use std::{mem::discriminant, sync::Arc};

use super::limits::as_field;
use crate::{
    api::Mode,
    decision::{Limits, Verdict},
    snapshot::{Policy, Pool, PoolRef},
};

/// For each matching policy, first by precedence first, its name and what it brings.
pub fn contributions(verdict: &Verdict) -> Vec<(String, Vec<String>)> {
    let mut all = Vec::new();
    let mut settled = Vec::new();
    for policy in &verdict.policies {
        let mut brings = Vec::new();
        if policy.mode != Mode::Enforce {
            brings.push(format!("in {:?} mode, only its grants count", policy.mode));
        }
        if policy.is_exempt {
            brings.push("exempts the pod".to_owned());
        } else if verdict.is_exempt {
            brings.push("nothing, as the pod is exempt".to_owned());
        } else {
            brings.extend(policy.pools.iter().map(|listed| fate_of(listed, policy, verdict)));
            brings.extend(policy.missing_pools.iter().map(|name| format!("pool {name}: missing")));
            let lacking = policy.lacking_partitions.iter();
            brings.extend(lacking.map(|(pool, label)| {
                format!("pool {pool}: nothing, as the namespace's label {label} names no partition")
            }));
            brings.extend(policy.idle_pools.iter().map(|pool| {
                format!(
                    "pool {}: nothing, as the entry and the pool disagree on partitions",
                    pool.name
                )
            }));
            brings.extend(policy.inject.iter().map(|toleration| format!("injects {toleration}")));
            for limit in Limits::written_in(&[policy]).iter() {
                let note = if settled.contains(&discriminant(&limit)) {
                    " (overridden)"
                } else {
                    ""
                };
                brings.push(as_field(limit) + note);
                if policy.mode == Mode::Enforce {
                    settled.push(discriminant(&limit));
                }
            }
        }
        if brings.is_empty() {
            brings.push("denies keyless tolerations, unless another policy says otherwise".to_owned());
        }
        brings.extend(policy.expires_at.map(|time| format!("expires at {time}")));
        all.push((policy.name.clone(), brings));
    }
    all
}

fn fate_of(listed: &PoolRef, policy: &Policy, verdict: &Verdict) -> String {
    let is_it = |pool: &Arc<Pool>| pool.id == listed.pool.id;
    let fate = if verdict.chosen.iter().any(is_it) && policy.mode == Mode::Enforce {
        &format!("chosen, attraction {:?}", verdict.attraction)
    } else if !verdict.granted.iter().any(is_it) && listed.is_without_request {
        "for pods that ask for what it is reserved for, or opt in"
    } else if !verdict.granted.iter().any(is_it) {
        "reserved for what the pod does not ask for"
    } else if listed.is_opt_in {
        "granted, for pods that opt in"
    } else {
        "granted"
    };
    let requires = if listed.pool.requires.is_empty() {
        String::new()
    } else {
        format!("; it requires {}", listed.pool.requires)
    };
    format!("pool {}: {fate}{requires}", listed.pool.name)
}
