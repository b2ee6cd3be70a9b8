//! Says in words what each matching policy brings to a decision.

use std::sync::Arc;

use crate::{
    api::Mode,
    decision::Verdict,
    matching::Pattern,
    snapshot::{Policy, Pool, PoolRef},
    text::listing,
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
            brings.extend(settings_of(policy, &mut settled));
        }
        if brings.is_empty() {
            brings.push("denies keyless tolerations, unless another policy says otherwise".to_owned());
        }
        all.push((policy.name.clone(), brings));
    }
    all
}

/// `settled` holds the settings that an earlier policy has made.
fn settings_of(policy: &Policy, settled: &mut Vec<&'static str>) -> Vec<String> {
    let patterns = |all: &Vec<Pattern>| listing(all.iter().map(Pattern::as_str)).to_string();
    let settings = [
        ("broad", policy.broad.map(|broad| format!("{broad:?}"))),
        ("allow", policy.allow.as_ref().map(|allow| listing(allow).to_string())),
        ("maxSeconds", policy.max_seconds.map(|seconds| seconds.to_string())),
        ("default priority", policy.default_priority.clone()),
        ("allowed priorities", policy.allowed_priorities.as_ref().map(patterns)),
    ];
    let mut lines = Vec::new();
    for (name, value) in settings {
        let Some(value) = value else { continue };
        let note = if settled.contains(&name) { " (overridden)" } else { "" };
        lines.push(format!("{name}: {value}{note}"));
        if policy.mode == Mode::Enforce {
            settled.push(name);
        }
    }
    lines
}

fn fate_of(listed: &PoolRef, policy: &Policy, verdict: &Verdict) -> String {
    let is_it = |pool: &Arc<Pool>| pool.name == listed.pool.name;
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
    format!("pool {}: {fate}", listed.pool.name)
}
