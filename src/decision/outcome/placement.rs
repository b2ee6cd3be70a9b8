//! What mutation decides for a pod. The patch, the `added` annotation and standby's cases all derive from it.

use json_patch::Patch;

use super::patch;
use crate::{
    decision::{inputs::record::Record, steps::tolerations::Removal},
    objects::{Pod, PodCarrier, Scheduling},
    snapshot::Snapshot,
};

pub struct Placement {
    /// The pod's scheduling with Usher's part, and with the annotations that `record` gives.
    pub scheduling: Scheduling,
    /// What Usher has added to it.
    pub record: Record,
    /// The pod's own tolerations that a policy has removed.
    pub removals: Vec<Removal>,
}

impl Placement {
    /// Adds nothing and removes nothing.
    pub fn leaving(scheduling: Scheduling) -> Self {
        Self {
            scheduling,
            record: Record::default(),
            removals: Vec::new(),
        }
    }

    /// Turns the pod as it was sent into the placed one.
    pub fn patch(&self, sent: &Pod, carrier: PodCarrier, snapshot: &Snapshot) -> Patch {
        patch::between(sent, &self.scheduling, carrier, Some(snapshot))
    }
}
