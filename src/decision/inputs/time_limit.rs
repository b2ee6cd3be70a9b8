//! `tolerations.maxSeconds`.

use super::{grants::Grants, limits::Setting, settings::Settings};
use crate::matching::{Effect, Toleration, TolerationDuration};

/// The limit that this toleration is over, unless it is spared.
pub fn exceeded<'a>(settings: &Settings<'a>, grants: &Grants<'_>, toleration: &Toleration) -> Setting<'a, i64> {
    let (limit, policy) = settings.limits.max_seconds?;
    if !toleration.applies_to_eviction() || toleration.duration() <= TolerationDuration::Seconds(limit) {
        return None;
    }
    // One that differs from an injected one only in its seconds is replaced or shadowed by it.
    let is_injected = settings.injects_twin_of(toleration);
    (!is_injected && !grants.has_taint_named_by(toleration)).then_some((limit, policy))
}

/// Only a `NoExecute` toleration can carry seconds.
pub fn shorten(settings: &Settings<'_>, grants: &Grants<'_>, tolerations: &mut [Toleration]) {
    for toleration in tolerations {
        if toleration.effect == Effect::NoExecute
            && let Some((limit, _)) = exceeded(settings, grants, toleration)
        {
            toleration.seconds = Some(limit);
        }
    }
}
