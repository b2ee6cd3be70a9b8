//! Writes the status of pools and policies.
//!
//! There is no leader. Every replica works out the same status and writes only a difference, on
//! condition that the object has not changed meanwhile.

use std::{convert::Infallible, sync::Arc, time::Duration};

use serde_json::{Value, json};

use crate::{
    analysis::health::{self, Health},
    api::Condition,
    snapshot::{Kind, Snapshot},
    source::cluster::{Live, PatchKind, Reported, Resource},
};

const PERIOD: Duration = Duration::from_secs(1);
/// A replica whose watches are behind would only undo the others' work.
const STALE: Duration = Duration::from_secs(40);

type Statuses = Vec<(String, Health)>;

pub async fn keep_written(live: &Live) -> Infallible {
    let mut last: Option<Snapshot> = None;
    let (mut pools, mut policies) = (Statuses::new(), Statuses::new());
    // The stored statuses that are known to be right, so that a quiet second costs no parsing.
    let mut settled = std::collections::HashMap::new();
    let mut pause = PERIOD;
    loop {
        tokio::time::sleep(pause).await;
        if live.snapshot().is_none() || Kind::ALL.iter().any(|&kind| live.staleness(kind) > STALE) {
            continue;
        }
        let (snapshot, stored) = live.snapshot_with_statuses();
        let same_rules = last.as_ref().filter(|last| Arc::ptr_eq(&last.rules, &snapshot.rules));
        if !same_rules.is_some_and(|last| last.nodes.ptr_eq(&snapshot.nodes)) {
            pools = in_background(&snapshot, health::of_pools).await;
        }
        if !same_rules.is_some_and(|last| last.namespaces.ptr_eq(&snapshot.namespaces)) {
            policies = in_background(&snapshot, health::of_policies).await;
        }
        last = Some(snapshot);

        settled.retain(|key, _| stored.contains_key(key));
        pause = PERIOD;
        for (kind, statuses) in [(Kind::Pool, &pools), (Kind::Policy, &policies)] {
            for (name, health) in statuses {
                let key = (kind, name.clone());
                let Some(reported) = stored.get(&key) else { continue };
                let state = (reported.resource_version.clone(), health.fingerprint());
                if settled.get(&key) == Some(&state) || !live.is_current(&key, reported) {
                    continue;
                }
                if !write(live, kind, name, health, reported).await {
                    pause = PERIOD * 10;
                    break;
                }
                settled.insert(key, state);
            }
        }
    }
}

/// A thousand pools on five thousand nodes take long enough to delay the watches.
async fn in_background(snapshot: &Snapshot, work: fn(&Snapshot) -> Statuses) -> Statuses {
    let snapshot = snapshot.clone();
    let task = tokio::task::spawn_blocking(move || work(&snapshot));
    task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Says whether the API server is taking writes.
async fn write(live: &Live, kind: Kind, name: &str, health: &Health, reported: &Reported) -> bool {
    let stored: Value = serde_json::from_str(&reported.status).unwrap_or_default();
    let mut status = json!({"conditions": conditions(health, reported, &stored)});
    for (field, count) in &health.counts {
        status[field] = json!(count);
    }
    if status.as_object().into_iter().flatten().all(|(field, value)| stored[field] == *value) {
        return true;
    }
    let patch = json!({"metadata": {"resourceVersion": reported.resource_version}, "status": status});
    match live
        .cluster
        .patch(&format!("{}/status", Resource::of(kind).object_path(name)), PatchKind::Merge, &patch)
        .await
    {
        Err(error) if !error.has_code(409) && !error.has_code(404) => {
            tracing::warn!(kind = kind.name(), name, "its status cannot be written: {error}");
            error.has_code(422)
        }
        _ => true,
    }
}

fn conditions(health: &Health, reported: &Reported, stored: &Value) -> Vec<Condition> {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let conditions = health.checks.iter().map(|check| {
        let status = if check.holds { "True" } else { "False" };
        let mut earlier = stored["conditions"].as_array().into_iter().flatten();
        let unchanged = earlier.find(|old| old["type"] == check.kind && old["status"] == status);
        let since = unchanged.and_then(|old| old["lastTransitionTime"].as_str()).unwrap_or(&now);
        Condition {
            kind: check.kind.to_owned(),
            status: status.to_owned(),
            reason: check.reason.to_owned(),
            message: check.message.clone(),
            observed_generation: reported.generation,
            last_transition_time: Some(since.to_owned()),
        }
    });
    conditions.collect()
}
