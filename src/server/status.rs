//! Writes the status of pools and policies.
//!
//! In standby mode the leader does so, and otherwise every replica. Each writes only a difference, on
//! condition that the object has not changed meanwhile.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::json;

use crate::{
    analysis::health::{PolicyHealth, PoolHealth},
    api::Status,
    snapshot::{Kind, Snapshot},
    source::{
        ErrorDedup,
        cluster::{Live, Reported},
    },
};

const PERIOD: Duration = Duration::from_secs(1);
const SLOWEST_REWRITE: Duration = Duration::from_mins(5);

/// The status that one object should have, and what this replica has done about it.
#[derive(Default)]
struct Progress<S> {
    status: S,
    /// The object's uid and generation.
    subject: (Option<String>, Option<i64>),
    /// The version that was last compared, so that a quiet second costs no parsing.
    compared: Option<String>,
    /// When it last wrote, and how long it waits before it writes the same again. Replicas disagree
    /// where only one knows an unreadable object's last good version, and must not fight over it.
    written: Option<(Instant, Duration)>,
}

impl<S: Status> Progress<S> {
    fn aim_at(&mut self, status: S) {
        if self.status != status {
            *self = Self {
                status,
                ..Self::default()
            };
        }
    }

    fn is_due(&mut self, reported: &Reported) -> bool {
        let subject = (reported.metadata.uid.clone(), reported.metadata.generation);
        if self.subject != subject {
            self.subject = subject;
            self.written = None;
        }
        self.compared != reported.metadata.resource_version
            && self.written.is_none_or(|(at, pause)| at.elapsed() >= pause)
    }

    fn note_write(&mut self) {
        let pause = self
            .written
            .map_or(PERIOD, |(_, pause)| (pause * 4).min(SLOWEST_REWRITE));
        self.written = Some((Instant::now(), pause));
    }

    /// The status to write, unless it is stored already.
    fn difference(&self, reported: &Reported) -> Option<S> {
        let json = reported.status.as_ref().map_or("{}", |raw| raw.get());
        let mut stored: S = serde_json::from_str(json).unwrap_or_default();
        let mut status = self.status.clone();
        for new in status.conditions().iter_mut().flatten() {
            let mut earlier = stored.conditions().iter().flatten();
            new.last_transition_time = match earlier.find(|old| old.type_ == new.type_ && old.status == new.status) {
                Some(old) => old.last_transition_time.clone(),
                None => Time(jiff::Timestamp::now()),
            };
            new.observed_generation = reported.metadata.generation;
        }
        (status != stored).then_some(status)
    }
}

pub async fn keep_written(live: &Live) -> Infallible {
    tokio::select! {
        never = keep_kind(live, Kind::Pool, PoolHealth::update) => never,
        never = keep_kind(live, Kind::Policy, PolicyHealth::update) => never,
    }
}

/// `update` returns the statuses that may have changed.
async fn keep_kind<H: Default + Send + 'static, S: Status>(
    live: &Live,
    kind: Kind,
    update: fn(&mut H, &Snapshot) -> Vec<(String, S)>,
) -> Infallible {
    let mut health = H::default();
    let mut all = HashMap::<(Kind, String), Progress<S>>::default();
    let mut errors = ErrorDedup::default();
    loop {
        tokio::time::sleep(PERIOD).await;
        if !live.is_fresh() {
            continue;
        }
        let (snapshot, stored) = live.snapshot_with_statuses();
        // A thousand pools on five thousand nodes take long enough to delay the watches.
        let updated = tokio::task::spawn_blocking(move || (update(&mut health, &snapshot), health)).await;
        let statuses;
        (statuses, health) = updated.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        for (name, status) in statuses {
            all.entry((kind, name)).or_default().aim_at(status);
        }

        all.retain(|key, _| stored.contains_key(key));
        for (key, progress) in &mut all {
            let (name, reported) = (&key.1, &stored[key]);
            if !progress.is_due(reported) || !live.is_current(key, reported) {
                continue;
            }
            if let Some(status) = progress.difference(reported) {
                let change =
                    json!({"metadata": {"resourceVersion": reported.metadata.resource_version}, "status": status});
                let error = live.cluster.patch_status(kind, name, change).await.err();
                if error.is_none() {
                    progress.note_write();
                }
                // The watch will tell of an object that has changed or gone meanwhile.
                let error = error.filter(|error| !error.has_code(409) && !error.has_code(404));
                if let Some(cause) = errors.if_new(error.as_ref()) {
                    tracing::warn!(kind = kind.name(), name, "its status cannot be written: {cause}");
                }
                // An invalid status is this object's trouble alone.
                if error.is_some_and(|error| !error.has_code(422)) {
                    tokio::time::sleep(PERIOD * 9).await;
                    break;
                }
            }
            progress.compared.clone_from(&reported.metadata.resource_version);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::PoolStatus;

    #[test]
    fn a_status_that_another_replica_undid_waits_but_a_new_one_does_not() {
        let undone = serde_json::from_str(r#"{"metadata": {"resourceVersion": "2"}}"#).unwrap();
        let mut progress = Progress::default();
        for (nodes, is_due) in [(1, true), (1, false), (2, true)] {
            progress.aim_at(PoolStatus {
                nodes: Some(nodes),
                ..PoolStatus::default()
            });
            assert_eq!(progress.is_due(&undone), is_due);
            (0..6).for_each(|_| progress.note_write());
        }
    }
}
