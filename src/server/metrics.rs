//! Prometheus metrics. Every label value is a fixed word, so no user can add a series.

use std::{
    sync::{OnceLock, atomic::AtomicU64},
    time::Duration,
};

use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use super::{App, rejection::Rejection};
use crate::{
    admission::{Answer, Hook, Review},
    snapshot::Kind,
};

type Labels<const N: usize> = [(&'static str, &'static str); N];

const DURATION_BUCKETS: [f64; 11] = [
    0.000_025, 0.000_05, 0.000_1, 0.000_25, 0.001, 0.005, 0.025, 0.1, 0.5, 1.0, 2.5,
];

pub struct Metrics {
    registry: Registry,
    decisions: Family<Labels<3>, Counter>,
    violations: Family<Labels<2>, Counter>,
    mutate: HookSeries,
    validate: HookSeries,
    rejections: Family<Labels<1>, Counter>,
    expiry: Family<Labels<1>, Gauge>,
    staleness: Family<Labels<1>, Gauge<f64, AtomicU64>>,
    unreadable: Gauge,
    ready: Gauge,
}

/// The series that nearly every review touches, kept at hand so that none has to look them up.
struct HookSeries {
    name: &'static str,
    duration: Histogram,
    /// Of `decisions`, for pods: denied, allowed, patched.
    pods: [OnceLock<Counter>; 3],
}

impl Metrics {
    pub fn new() -> Self {
        fn register<M: prometheus_client::registry::Metric + Clone + Default>(
            registry: &mut Registry,
            name: &str,
            help: &str,
        ) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }

        let mut registry = Registry::with_prefix("usher");
        let durations = Family::<Labels<1>, _>::new_with_constructor(|| Histogram::new(DURATION_BUCKETS));
        registry.register(
            "review_duration_seconds",
            "Time from a review's last byte to its answer",
            durations.clone(),
        );
        let series_of = |name| HookSeries {
            name,
            duration: durations.get_or_create_owned(&[("webhook", name)]),
            pods: Default::default(),
        };
        let metrics = Self {
            mutate: series_of("mutate"),
            validate: series_of("validate"),
            decisions: register(&mut registry, "decisions", "Reviews answered"),
            violations: register(
                &mut registry,
                "violations",
                "Reviews in which a code was found, by the mode that found it",
            ),
            rejections: register(
                &mut registry,
                "rejected_requests",
                "Requests that got an HTTP error in place of an answer",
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
            registry,
        };
        // A series must exist at zero, or an alert on its increase misses the first event.
        for reason in Rejection::REASONS {
            metrics.rejections.get_or_create_owned(&[("reason", reason)]);
        }
        metrics
    }

    pub fn count_review(&self, review: &Review, answer: &Answer, duration: Duration) {
        let hook = match review.hook {
            Hook::Mutate => &self.mutate,
            Hook::Validate => &self.validate,
        };
        let [denied, allowed, patched] = &hook.pods;
        let (outcome, of_pods) = match answer.refusal {
            Some(_) => ("denied", denied),
            None if answer.patch.is_none() => ("allowed", allowed),
            None => ("patched", patched),
        };
        let kind = review.category();
        let counter = || {
            self.decisions
                .get_or_create_owned(&[("webhook", hook.name), ("kind", kind), ("outcome", outcome)])
        };
        if kind == "Pod" {
            of_pods.get_or_init(counter).inc()
        } else {
            counter().inc()
        };
        hook.duration.observe(duration.as_secs_f64());
        for (mode, code) in &answer.findings {
            self.violations
                .get_or_create(&[("code", code.as_str()), ("mode", mode.as_str())])
                .inc();
        }
    }

    pub fn count_rejection(&self, rejection: &Rejection) {
        self.rejections.get_or_create(&[("reason", rejection.reason())]).inc();
    }

    pub(super) fn render(&self, app: &App) -> String {
        self.ready.set(app.why_unready().is_none().into());
        for (certificate, expiry) in app.certificates.expiries() {
            self.expiry.get_or_create(&[("certificate", certificate)]).set(expiry);
        }
        if let Some(live) = app.state.live() {
            for kind in Kind::ALL {
                self.staleness
                    .get_or_create(&[("resource", kind.names().2)])
                    .set(live.staleness(kind).as_secs_f64());
            }
        }
        if let Some(snapshot) = app.state.snapshot() {
            let errors = snapshot
                .rules
                .pools
                .iter()
                .map(|pool| &pool.error)
                .chain(snapshot.rules.policies.iter().map(|policy| &policy.error));
            self.unreadable
                .set(errors.flatten().count().try_into().unwrap_or(i64::MAX));
        }
        let mut text = String::new();
        let _ = encode(&mut text, &self.registry);
        text
    }
}
