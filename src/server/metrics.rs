//! Prometheus metrics. Every label value is a fixed word, so no user can add a series.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};
use tracing_appender::non_blocking::ErrorCounter;

use super::{
    certificates::Certificates, http::rejection::Rejection, leader::tasks::Leader, snapshot_source::SnapshotSource,
};
use crate::{
    admission::{Hook, Reviewed},
    snapshot::Kind,
};

type Labels<const N: usize> = [(&'static str, &'static str); N];

const DURATION_BUCKETS: [f64; 11] = [
    0.000_025, 0.000_05, 0.000_1, 0.000_25, 0.001, 0.005, 0.025, 0.1, 0.5, 1.0, 2.5,
];

/// Why Usher closed a connection.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Closing {
    Timeout,
    Evicted,
}

pub struct Metrics {
    registry: Registry,
    durations: Family<Labels<1>, Histogram>,
    decisions: Family<Labels<3>, Counter>,
    violations: Family<Labels<2>, Counter>,
    rejections: Family<Labels<1>, Counter>,
    closed: Family<Labels<1>, Counter>,
    dropped_lines: (Counter, ErrorCounter),
    expiry: Family<Labels<1>, Gauge>,
    staleness: Family<Labels<1>, Gauge<f64, AtomicU64>>,
    unreadable: Gauge,
    ready: Gauge,
    leader: Gauge,
    standby_ready: Gauge,
    reachable: Gauge,
    namespaces: Family<Labels<1>, Gauge>,
}

fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new(dropped_log_lines: ErrorCounter) -> Self {
        let mut registry = Registry::with_prefix("usher");
        let durations = Family::<_, _>::new_with_constructor(|| Histogram::new(DURATION_BUCKETS));
        registry.register(
            "review_duration_seconds",
            "Time from a review's last byte to its answer",
            durations.clone(),
        );
        let metrics = Self {
            durations,
            decisions: register(&mut registry, "decisions", "Reviews answered"),
            violations: register(
                &mut registry,
                "violations",
                "Reviews in which a code was found, by the mode that found it",
            ),
            rejections: register(
                &mut registry,
                "rejected_requests",
                "Requests that got no answer, or an HTTP error in its place",
            ),
            closed: register(
                &mut registry,
                "closed_connections",
                "Connections that Usher closed to keep a limit",
            ),
            dropped_lines: (
                register(
                    &mut registry,
                    "dropped_log_lines",
                    "Lines that the log's reader was too slow for",
                ),
                dropped_log_lines,
            ),
            expiry: register(
                &mut registry,
                "certificate_expiry_timestamp_seconds",
                "When a certificate expires",
            ),
            staleness: register(
                &mut registry,
                "watch_staleness_seconds",
                "Time since the API server last answered on a watch",
            ),
            unreadable: register(
                &mut registry,
                "unreadable_objects",
                "Stored pools and policies that cannot be read",
            ),
            ready: register(&mut registry, "ready", "Whether this replica is ready"),
            leader: register(&mut registry, "standby_leader", "Whether this replica holds the Lease"),
            standby_ready: register(
                &mut registry,
                "standby_ready",
                "Whether this replica leads, and the binding is in place",
            ),
            reachable: register(
                &mut registry,
                "standby_reachable",
                "Whether this replica leads, and the API server reached Usher with its last probe",
            ),
            namespaces: register(
                &mut registry,
                "standby_namespaces",
                "Namespaces by the state of their NamespacePlacement, as the leader sees it",
            ),
            registry,
        };
        // A series must exist at zero, or an alert on its increase misses the first event.
        for reason in Rejection::REASONS {
            metrics.rejections.get_or_create_owned(&[("reason", reason)]);
        }
        for reason in [Closing::Timeout, Closing::Evicted] {
            metrics.closed.get_or_create_owned(&[("reason", reason.into())]);
        }
        for hook in [Hook::Mutate, Hook::Validate] {
            metrics.durations.get_or_create_owned(&[("webhook", hook.into())]);
        }
        metrics
    }

    pub fn count_review(&self, hook: Hook, reviewed: &Reviewed<'_>, duration: Duration) {
        let Reviewed { response, category, .. } = reviewed;
        let outcome = match (response.is_allowed(), reviewed.is_mutated) {
            (false, _) => "denied",
            (true, false) => "allowed",
            (true, true) => "patched",
        };
        let webhook = ("webhook", hook.into());
        self.decisions
            .get_or_create(&[webhook, ("kind", category), ("outcome", outcome)])
            .inc();
        self.durations.get_or_create(&[webhook]).observe(duration.as_secs_f64());
        for (mode, codes, ..) in response.found() {
            for code in codes {
                self.violations
                    .get_or_create(&[("code", code.as_str()), ("mode", mode.as_str())])
                    .inc();
            }
        }
    }

    pub fn count_rejection(&self, reason: &'static str) {
        self.rejections.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn count_closing(&self, reason: Closing) {
        self.closed.get_or_create(&[("reason", reason.into())]).inc();
    }

    pub fn render(&self, state: &SnapshotSource, certificates: &Certificates, is_ready: bool) -> String {
        self.ready.set(is_ready.into());
        let (shown, counted) = &self.dropped_lines;
        shown
            .inner()
            .fetch_max(counted.dropped_lines() as u64, Ordering::Relaxed);
        for (certificate, expiry) in certificates.expiries() {
            self.expiry.get_or_create(&[("certificate", certificate)]).set(expiry);
        }
        if let Some(live) = state.live() {
            for kind in Kind::ALL {
                let staleness = live.contacts.staleness(kind).as_secs_f64();
                self.staleness
                    .get_or_create(&[("resource", kind.api().plural)])
                    .set(staleness);
            }
        }
        if let Some(snapshot) = state.snapshot() {
            let pools = snapshot.rules.pools.iter().map(|pool| &pool.error);
            let policies = snapshot.rules.policies.iter().map(|policy| &policy.error);
            self.unreadable.set(pools.chain(policies).flatten().map(|_| 1).sum());
        }
        let progress = state.standby().map(Leader::progress).unwrap_or_default();
        self.leader.set(progress.is_leader.into());
        self.standby_ready.set(progress.is_bound.into());
        self.reachable.set(progress.is_reachable.into());
        for (word, count) in [
            ("published", progress.published),
            ("stale", progress.stale),
            ("unpublished", progress.unpublished),
        ] {
            self.namespaces.get_or_create(&[("state", word)]).set(count.into());
        }
        let mut text = String::new();
        let _ = encode(&mut text, &self.registry);
        text
    }
}
