//! Tolerations against the taints of pools.

use serde_json::{Value, json};

use crate::support::{items, oracle, random::TAINTS, text};

pub(super) fn taints_of(pool: &Value) -> &[Value] {
    items(&pool["spec"]["taints"])
}

/// The tolerations that Usher writes for a pool.
pub fn tolerations_of(pool: &Value) -> Vec<Value> {
    let mut tolerations = taints_of(pool).to_vec();
    for toleration in &mut tolerations {
        let operator = if toleration["value"].is_null() {
            "Exists"
        } else {
            "Equal"
        };
        toleration["operator"] = json!(operator);
    }
    tolerations
}

/// A pool's taint with no value stands for any value.
pub(super) fn is_case_of(taint: &Value, of_pool: &Value) -> bool {
    taint["key"] == of_pool["key"] && (of_pool["value"].is_null() || taint["value"] == of_pool["value"])
}

pub fn has_taints_of(taints: &[Value], pool: &Value) -> bool {
    taints_of(pool)
        .iter()
        .all(|wanted| taints.iter().any(|taint| is_case_of(taint, wanted)))
}

pub(super) fn opens_taint(toleration: &Value, taint: &Value) -> bool {
    let mut taint = taint.clone();
    if taint["value"].is_null() {
        taint["value"] = toleration["value"].clone();
    }
    oracle::tolerates(toleration, &taint)
}

pub(super) fn any_opens(tolerations: &[Value], taint: &Value) -> bool {
    tolerations.iter().any(|toleration| opens_taint(toleration, taint))
}

pub(super) fn opens(tolerations: &[Value], pool: &Value) -> bool {
    taints_of(pool).iter().all(|taint| any_opens(tolerations, taint))
}

pub(super) fn taints_apart<'a>(pool: &'a Value, given: &[Value]) -> Vec<&'a Value> {
    taints_of(pool)
        .iter()
        .filter(|taint| !any_opens(given, taint))
        .collect()
}

pub(super) fn tolerates_each(own: &[Value], taints: &[&Value]) -> bool {
    !taints.is_empty() && taints.iter().all(|taint| any_opens(own, taint))
}

/// All but the seconds.
pub fn identity(toleration: &Value) -> Value {
    json!([
        toleration["key"],
        toleration["operator"] == "Exists",
        toleration["value"],
        toleration["effect"]
    ])
}

/// Whether `other` tolerates no more than `entry` does, and for no longer: by trying every taint.
pub(super) fn covers(entry: &Value, other: &Value) -> bool {
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_i64().unwrap_or(i64::MAX);
    for key in TAINTS
        .map(|(key, ..)| key)
        .into_iter()
        .chain(["another", text(&other["key"])])
    {
        for value in ["1", "2", "", "another"] {
            for effect in ["NoSchedule", "PreferNoSchedule", "NoExecute"] {
                let taint = json!({"key": key, "value": value, "effect": effect});
                let outlasts = effect == "NoExecute" && seconds(other) > seconds(entry);
                if oracle::tolerates(other, &taint) && (!oracle::tolerates(entry, &taint) || outlasts) {
                    return false;
                }
            }
        }
    }
    true
}
