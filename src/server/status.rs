//! Writes the status of pools and policies.
//!
//! There is no leader. Every replica works out the status and writes only a difference, on condition
//! that the object has not changed meanwhile.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    analysis::health::{self, Health},
    api::Condition,
    snapshot::{Kind, Snapshot},
    source::{
        Complaints,
        cluster::{ClusterError, Live, PatchKind, Reported, Resource},
    },
};

const PERIOD: Duration = Duration::from_secs(1);
/// A replica whose watches are behind would only undo the others' work.
const STALE: Duration = Duration::from_secs(40);

const SLOWEST_REWRITE: Duration = Duration::from_mins(5);

type Statuses = Vec<(String, Health)>;

/// What this replica has done about one object's status, since it last had something new to say.
#[derive(Default)]
struct Progress {
    /// The object's uid and generation, and a fingerprint of its health.
    subject: (Option<String>, Option<i64>, u64),
    /// The version that was last compared, so that a quiet second costs no parsing.
    compared: String,
    /// When it last wrote, and how long it waits before it writes the same again. Replicas disagree
    /// where only one knows an unreadable object's last good version, and must not fight over it.
    written: Option<(Instant, Duration)>,
}

impl Progress {
    fn is_due(&mut self, health: &Health, reported: &Reported) -> bool {
        let subject = (reported.uid.clone(), reported.generation, health.fingerprint());
        if self.subject != subject {
            *self = Self {
                subject,
                ..Self::default()
            };
        }
        self.compared != reported.resource_version && self.written.is_none_or(|(at, pause)| at.elapsed() >= pause)
    }

    fn note_write(&mut self) {
        let pause = self
            .written
            .map_or(PERIOD, |(_, pause)| (pause * 4).min(SLOWEST_REWRITE));
        self.written = Some((Instant::now(), pause));
    }
}

pub async fn keep_written(live: &Live) -> Infallible {
    let mut last: Option<Snapshot> = None;
    let (mut pools, mut policies) = (Statuses::new(), Statuses::new());
    let (mut progress, mut complaints) = (HashMap::<_, Progress>::new(), Complaints::default());
    let mut pause = PERIOD;
    loop {
        tokio::time::sleep(pause).await;
        if live.snapshot().is_none()
            || Kind::ALL
                .iter()
                .any(|&kind| !kind.is_claim() && live.staleness(kind) > STALE)
        {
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

        progress.retain(|key, _| stored.contains_key(key));
        pause = PERIOD;
        for (kind, statuses) in [(Kind::Pool, &pools), (Kind::Policy, &policies)] {
            for (name, health) in statuses {
                let key = (kind, name.clone());
                let Some(reported) = stored.get(&key) else { continue };
                let is_current = live.is_current(&key, reported);
                let progress = progress.entry(key).or_default();
                if !is_current || !progress.is_due(health, reported) {
                    continue;
                }
                if let Some(status) = difference(health, reported) {
                    let result = write(live, kind, name, reported, status).await;
                    if let Some(complaint) = complaints.if_new(result.as_ref().err()) {
                        tracing::warn!(kind = kind.name(), name, "its status cannot be written: {complaint}");
                    }
                    match result {
                        Ok(true) => progress.note_write(),
                        // An invalid status is this object's trouble alone.
                        Err(error) if !error.has_code(422) => {
                            pause = PERIOD * 10;
                            break;
                        }
                        _ => {}
                    }
                }
                progress.compared.clone_from(&reported.resource_version);
            }
        }
    }
}

/// A thousand pools on five thousand nodes take long enough to delay the watches.
async fn in_background(snapshot: &Snapshot, work: fn(&Snapshot) -> Statuses) -> Statuses {
    let snapshot = snapshot.clone();
    let task = tokio::task::spawn_blocking(move || work(&snapshot));
    task.await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// The status to write, unless it is stored already.
fn difference(health: &Health, reported: &Reported) -> Option<Value> {
    let stored: Value = serde_json::from_str(&reported.status).unwrap_or_default();
    let mut status = json!({"conditions": conditions(health, reported, &stored)});
    for (field, count) in &health.counts {
        status[field] = json!(count);
    }
    let is_stored = status
        .as_object()
        .into_iter()
        .flatten()
        .all(|(field, value)| stored[field] == *value);
    (!is_stored).then_some(status)
}

/// `false` where the object has changed or gone meanwhile, which its watch will tell.
async fn write(live: &Live, kind: Kind, name: &str, reported: &Reported, status: Value) -> Result<bool, ClusterError> {
    let path = format!("{}/status", Resource::of(kind).object_path(name));
    let change = json!({"metadata": {"resourceVersion": reported.resource_version}, "status": status});
    match live.cluster.patch(&path, PatchKind::Merge, &change).await {
        Err(error) if error.has_code(409) || error.has_code(404) => Ok(false),
        result => result.map(|_| true),
    }
}

fn conditions(health: &Health, reported: &Reported, stored: &Value) -> Vec<Condition> {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let conditions = health.checks.iter().map(|check| {
        let status = if check.holds { "True" } else { "False" };
        let mut earlier = stored["conditions"].as_array().into_iter().flatten();
        let unchanged = earlier.find(|old| old["type"] == check.kind && old["status"] == status);
        let since = unchanged
            .and_then(|old| old["lastTransitionTime"].as_str())
            .unwrap_or(&now);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_that_another_replica_undid_waits_but_a_new_one_does_not() {
        let health = |nodes| Health {
            counts: vec![("nodes", nodes)],
            checks: Vec::new(),
        };
        let undone = Reported {
            resource_version: "2".to_owned(),
            ..Reported::default()
        };
        let mut progress = Progress::default();
        assert!(progress.is_due(&health(1), &undone));
        (0..6).for_each(|_| progress.note_write());
        assert!(!progress.is_due(&health(1), &undone));
        assert!(progress.is_due(&health(2), &undone));
    }
}
