//! The stored objects that a forecast is made from, beside the snapshot.

use std::{collections::BTreeMap, rc::Rc};

use foldhash::HashMap;

use super::{
    limit_ranges::LimitRanges,
    next_pod::Trial,
    owner::{HASH_LABEL, REVISION_LABEL, added_labels},
    running::RunningPod,
    workload::Workload,
};
use crate::{
    matching::Labels,
    objects::{ApiKind, ObjectRef},
};

#[derive(Default)]
pub struct Sources {
    pub workloads: BTreeMap<ObjectRef, Workload>,
    pub limit_ranges: LimitRanges,
    /// The kinds of workload that a cluster has listed in full, so that one that is not here is gone.
    pub listed_in_full: Vec<ApiKind>,
    /// By the pod whose successor was tried, or by the workload.
    pub trials: HashMap<ObjectRef, Rc<Trial>>,
}

impl Sources {
    /// The workload that controls the pod. Its Deployment stands in for a ReplicaSet that is not here.
    pub fn owner_of(&self, running: &RunningPod) -> Option<&Workload> {
        let (kind, name) = running.made_from.as_ref()?;
        self.workloads
            .get(&ObjectRef::new(&running.pod.namespace, kind.name, name))
            .or_else(|| self.top_owner_of(running))
    }

    /// Its top owner or, where Usher does not know that one's kind, its own.
    pub fn highest_owner_of(&self, running: &RunningPod) -> Option<&Workload> {
        self.top_owner_of(running).or_else(|| self.owner_of(running))
    }

    pub fn top_owner_of(&self, running: &RunningPod) -> Option<&Workload> {
        running
            .made_from
            .as_ref()
            .and_then(|_| self.workloads.get(&running.workload))
    }
}

/// The labels that the workload's controller would give the pod in a running one's place, beside its template's.
pub fn labels_of_successor(owner: &Workload, running: &RunningPod, is_restart: bool) -> Labels {
    let mut labels: Labels = added_labels(&running.pod).collect();
    if let Some(revision) = owner
        .stateful_set
        .as_ref()
        .and_then(|set| set.update_revision.as_deref())
    {
        labels.extend([(REVISION_LABEL, revision)]);
    }
    if is_restart {
        labels.extend([(HASH_LABEL, "restarted")]);
    }
    labels
}
