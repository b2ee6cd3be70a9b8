//! Which pod a StatefulSet makes for an ordinal.

use super::{
    owner::REVISION_LABEL,
    running::RunningPod,
    workload_json::{WorkloadSpec, WorkloadStatus},
};

pub struct StatefulSet {
    pub first_ordinal: i64,
    /// It makes no pod while one of a lower ordinal is missing or not ready.
    pub is_ordered: bool,
    pub(super) claim_templates: Vec<String>,
    /// Pods below it, counted from the first, come back from the current revision.
    partition: i64,
    /// Its controller has not yet seen the last change, so the revisions may be out of date.
    is_stale: bool,
    current_revision: Option<String>,
    pub(super) update_revision: Option<String>,
}

/// The revision that a pod comes back from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revision {
    /// Its own, which is the template's.
    Same,
    /// Its own, though the template has changed.
    Old,
    /// The template's, which is not its own.
    New,
    /// Neither.
    Other,
}

impl StatefulSet {
    pub(super) fn new(generation: i64, spec: &WorkloadSpec, status: &WorkloadStatus) -> Self {
        let strategy = spec.update_strategy.as_ref();
        let partition = match strategy.map(|one| (one.r#type.as_deref(), &one.rolling_update)) {
            Some((Some("OnDelete"), _) | (None, None)) | None => 0,
            Some((_, Some(rolling))) => rolling.partition.unwrap_or(0),
            // The evicted pod no longer counts among the current ones by then.
            Some((Some(_), None)) => i64::from(status.current_replicas) - 1,
        };
        let templates = spec.volume_claim_templates.iter().flatten();
        Self {
            first_ordinal: spec
                .ordinals
                .as_ref()
                .and_then(|ordinals| ordinals.start)
                .unwrap_or(0)
                .into(),
            is_ordered: spec.pod_management_policy.as_deref() != Some("Parallel"),
            claim_templates: templates.map(|template| template.metadata.name.clone()).collect(),
            partition,
            is_stale: status.observed_generation < generation,
            current_revision: status.current_revision.clone(),
            update_revision: status.update_revision.clone(),
        }
    }

    pub(super) fn revision_of(&self, running: &RunningPod) -> Revision {
        let (Some(own), Some(update)) = (running.pod.labels.get(REVISION_LABEL), self.update_revision.as_deref())
        else {
            return Revision::Same;
        };
        let is_held_back = running
            .ordinal()
            .is_some_and(|ordinal| ordinal - self.first_ordinal < self.partition);
        let next = match &self.current_revision {
            Some(current) if is_held_back => current,
            _ => update,
        };
        match (next == own, next == update) {
            _ if self.is_stale => Revision::Other,
            (true, true) => Revision::Same,
            (true, false) => Revision::Old,
            (false, true) => Revision::New,
            (false, false) => Revision::Other,
        }
    }

    /// The claims that its templates give the pod of this name.
    pub fn claims_of(&self, pod: &str) -> impl Iterator<Item = String> {
        self.claim_templates
            .iter()
            .map(move |template| format!("{template}-{pod}"))
    }
}
