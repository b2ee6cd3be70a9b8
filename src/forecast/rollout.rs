//! How a workload replaces its pods after `kubectl rollout restart`.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::workload_json::WorkloadSpec;
use crate::objects::ApiKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rollout {
    /// With this many pods down at once. With none, each new pod is ready before an old one goes.
    Rolling {
        unavailable: i64,
    },
    Recreate,
    OnDelete,
    Paused,
}

impl Rollout {
    /// `None` for a kind that has no rollouts.
    pub(super) fn of(kind: ApiKind, spec: &WorkloadSpec, wanted: i64) -> Option<Self> {
        let strategy = spec.strategy.as_ref().or(spec.update_strategy.as_ref());
        let rolling = strategy.and_then(|strategy| strategy.rolling_update.as_ref());
        let unavailable = rolling.and_then(|rolling| rolling.max_unavailable.as_ref());
        let surge = rolling.and_then(|rolling| rolling.max_surge.as_ref());
        let unavailable = match (kind, strategy.and_then(|strategy| strategy.r#type.as_deref())) {
            _ if spec.paused == Some(true) => return Some(Self::Paused),
            (_, Some("Recreate")) => return Some(Self::Recreate),
            (_, Some("OnDelete")) => return Some(Self::OnDelete),
            (ApiKind::DEPLOYMENT, _) => {
                let rounded_down = unavailable.map_or(wanted / 4, |given| hundredths_of(given, wanted) / 100);
                // With no surge either, the controller takes one down.
                rounded_down.max(surge.is_some_and(|given| share_of(given, wanted) == 0).into())
            }
            (ApiKind::DAEMON_SET | ApiKind::STATEFUL_SET, _) => unavailable.map_or(1, |given| share_of(given, wanted)),
            _ => return None,
        };
        Some(Self::Rolling { unavailable })
    }
}

/// A number, or a percentage of all, rounded up.
pub fn share_of(given: &IntOrString, all: i64) -> i64 {
    (hundredths_of(given, all) + 99) / 100
}

fn hundredths_of(given: &IntOrString, all: i64) -> i64 {
    match given {
        IntOrString::Int(count) => i64::from(*count) * 100,
        IntOrString::String(percent) => all * i64::from(percent.trim_end_matches('%').parse::<u8>().unwrap_or(0)),
    }
}
