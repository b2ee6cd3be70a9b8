//! The annotations by which a pod tells autoscalers and the descheduler what they may do with it.

use jiff::{SignedDuration, Timestamp};
use serde_json::value::RawValue;

use crate::objects::Annotations;

#[derive(Default)]
pub struct EvictionMarks {
    do_not_disrupt: String,
    safe_to_evict: String,
    safe_volumes: String,
    prefers_no_eviction: bool,
}

/// The pod asks not to be evicted.
#[derive(Clone, Copy, Debug)]
pub struct Plea {
    pub annotation: &'static str,
    /// `None` is for as long as the pod runs.
    until: Option<Timestamp>,
}

pub(super) fn text_of(json: Option<&RawValue>) -> String {
    json.map(|json| json.get().trim_matches('"').to_owned())
        .unwrap_or_default()
}

impl EvictionMarks {
    pub fn of(annotations: &Annotations) -> Self {
        Self {
            do_not_disrupt: text_of(annotations.do_not_disrupt.as_deref()),
            safe_to_evict: text_of(annotations.safe_to_evict.as_deref()),
            safe_volumes: text_of(annotations.safe_volumes.as_deref()),
            prefers_no_eviction: annotations.prefer_no_eviction.is_some(),
        }
    }

    pub fn gives_up(&self, volume: &str) -> bool {
        self.safe_to_evict == "true"
            || self
                .safe_volumes
                .split(',')
                .any(|name| !name.is_empty() && name.trim() == volume)
    }

    pub fn plea(&self, started: Option<Timestamp>) -> Option<Plea> {
        let (annotation, until) = if matches!(&*self.safe_to_evict, "false" | "on-completion") {
            ("cluster-autoscaler.kubernetes.io/safe-to-evict", None)
        } else if self.prefers_no_eviction {
            ("descheduler.alpha.kubernetes.io/prefer-no-eviction", None)
        } else if self.do_not_disrupt == "true" {
            ("karpenter.sh/do-not-disrupt", None)
        } else {
            // Karpenter also takes a duration, counted from the pod's start.
            let lasting = self.do_not_disrupt.parse().ok().filter(SignedDuration::is_positive)?;
            (
                "karpenter.sh/do-not-disrupt",
                started.and_then(|started| started.checked_add(lasting).ok()),
            )
        };
        Some(Plea { annotation, until })
    }
}

impl Plea {
    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}
