//! Why a misplaced pod is left where it is.

use super::scope::Leave;
use crate::{
    analysis::{
        inventory::{objects::Inventory, quotas::QuotaRefusal},
        misplaced::Misplaced,
        scheduling::scheduler::NoNode,
    },
    decision::Role,
    forecast::{
        Doubt, Forecast, Lost, NextPod, NoSuccessor, NotAdmitted, Revision, Rollout, RunningPod, Unknown, Workload,
    },
    objects::ApiKind,
    snapshot::Snapshot,
    text::listing,
};

#[derive(Debug, thiserror::Error)]
pub enum KeepReason {
    #[error("It is a mirror pod, which only its kubelet can stop. Remove its manifest from the node")]
    Mirror,
    #[error(
        "It is a DaemonSet's pod, which would come back. Run `kubectl rollout restart` on the DaemonSet, or pass --restart"
    )]
    Daemon,
    #[error("It is a bare pod, with no controller to make it again. Delete it and create it anew")]
    NoController,
    #[error("It is a Job's pod, whose work would be lost. Let it finish")]
    Job,
    #[error("Its {0} may not make it again. Restart it through that controller")]
    OtherController(String),
    #[error("No known pod would take its place: {0}. Look at its owner")]
    NoSuccessor(NoSuccessor),
    #[error("It would return from an old revision, which its StatefulSet's partition holds it to. Finish the rollout")]
    OldRevision,
    #[error(
        "It would return from another revision of its StatefulSet, and so be changed. Delete it when you want that"
    )]
    NewRevision,
    #[error("Its replacement would be denied: {}", .0.to_string().trim_end_matches('.'))]
    Denied(NotAdmitted),
    #[error("Its replacement would be denied: {0}. Change the quota or the template")]
    Quota(QuotaRefusal),
    #[error("It has local data on its node's disk. Move the data, then delete the pod")]
    LocalData,
    #[error("It has local data in an ephemeral volume, which goes with the pod. If that can be lost, delete the pod")]
    EphemeralVolume,
    #[error("One of its volume claims is being deleted, and goes with the pod. If that is meant, delete the pod")]
    ClaimGoing,
    #[error("It has local data in an emptyDir volume. If that can be lost, pass --delete-emptydir-data")]
    EmptyDir,
    #[error(
        "It asks to be left running, by the annotation {0}. Ask its owner, or pass --force if its grant is revoked"
    )]
    AsksToStay(&'static str),
    #[error("Its template names a node. Remove nodeName from the template")]
    NamesNode,
    #[error("Its replacement would wait at a scheduling gate. Restart it through its queue")]
    Gated,
    #[error(
        "It is its Deployment's only ready pod. Pass --restart, so that `kubectl rollout restart` starts the new pod first"
    )]
    OnlyPodOfDeployment,
    #[error("It is its workload's only ready pod. Add a replica, or delete the pod when the service may be down")]
    OnlyReadyPod,
    #[error("Its workload has a pod that is missing or not ready. Run this again once all are")]
    UnreadySibling,
    #[error("Its StatefulSet would not make it again while {} is missing or not ready. Run this again once it is ready", .0.escape_debug())]
    Awaits(String),
    #[error("A restart would stop its service, since {0}. Change that, or restart it when the service may be down")]
    RestartStopsService(&'static str),
    #[error("A restart would not replace its pods, since {0}")]
    RestartDoesNothing(&'static str),
    #[error("Whether its replacement fits is unknown, since Usher cannot judge {}. If you know that it does, delete the pod", listing(.0))]
    FitUnknown(Vec<Doubt>),
    #[error("Its replacement would stay Pending: {cause}. Make room for it{}, and run this again", as_by_growing(group.as_deref()))]
    NoNode { cause: NoNode, group: Option<String> },
}

fn as_by_growing(group: Option<&str>) -> String {
    group
        .map(|group| format!(", as by growing {group}"))
        .unwrap_or_default()
}

impl KeepReason {
    /// Whether other pods' moves can lift it.
    pub fn may_pass(&self) -> bool {
        matches!(
            self,
            Self::NoNode { .. } | Self::Quota(_) | Self::UnreadySibling | Self::Awaits(_) | Self::OnlyReadyPod
        )
    }

    /// Nothing overrides these, since what the eviction would destroy or change cannot be brought back.
    pub(super) fn for_good(
        snapshot: &Snapshot,
        inventory: &Inventory,
        Misplaced { running, forecast, .. }: &Misplaced<'_>,
        leave: Leave,
    ) -> Option<Self> {
        Some(match forecast {
            Forecast::None(NoSuccessor::Unknown(Unknown::Mirror), _) => Self::Mirror,
            _ if Role::of_stored(&snapshot.options, &running.pod).is_daemon() => Self::Daemon,
            _ if running.is_made_by(ApiKind::JOB) => Self::Job,
            Forecast::None(NoSuccessor::Lost(Lost::NoController), _) => Self::NoController,
            Forecast::None(..) if running.made_from.is_none() => Self::OtherController(running.workload.kind.clone()),
            Forecast::None(reason, _) => Self::NoSuccessor(*reason),
            Forecast::Known(next) if next.revision == Revision::New => Self::NewRevision,
            Forecast::Known(next) if !next.pod().node_name.is_empty() && next.rejection().is_none() => Self::NamesNode,
            Forecast::Known(_) => return Self::for_data(inventory, running, leave),
        })
    }

    pub(super) fn for_data(inventory: &Inventory, running: &RunningPod, leave: Leave) -> Option<Self> {
        let loses_claim = running
            .demands
            .claims
            .iter()
            .any(|claim| inventory.volumes.is_going(&running.pod.namespace, claim));
        if loses_claim {
            Some(Self::ClaimGoing)
        } else if inventory.has_local_data(running) {
            Some(Self::LocalData)
        } else if running.local_data.has_ephemeral_volume {
            Some(Self::EphemeralVolume)
        } else if running.local_data.has_valued_empty_dir && !leave.delete_empty_dirs {
            Some(Self::EmptyDir)
        } else {
            None
        }
    }

    pub(super) fn for_plea(running: &RunningPod, leave: Leave) -> Option<Self> {
        running
            .plea
            .filter(|plea| plea.holds_at(leave.now))
            .map(|plea| Self::AsksToStay(plea.annotation))
    }

    pub(super) fn for_admission(next: &NextPod<'_>) -> Option<Self> {
        match next.rejection() {
            Some(rejection) => Some(Self::Denied(rejection)),
            None => next.pod().is_gated.then_some(Self::Gated),
        }
    }

    /// `ready` is how many of its pods are.
    pub(super) fn for_restart(workload: &Workload, ready: usize) -> Option<Self> {
        let wanted = workload.replicas.unwrap_or(1);
        Some(match workload.rollout? {
            Rollout::Paused => Self::RestartDoesNothing("it is paused. Resume it"),
            _ if ready == 0 => return None,

            Rollout::OnDelete => {
                Self::RestartDoesNothing("its updateStrategy is OnDelete. Restart it, and delete its pods one by one")
            }
            Rollout::Recreate => Self::RestartStopsService("its strategy is Recreate"),
            // A node's only agent has to stop for a moment in any case.
            Rollout::Rolling { .. } if workload.kind == ApiKind::DAEMON_SET && wanted <= 1 => return None,
            Rollout::Rolling { unavailable } if unavailable >= wanted => {
                Self::RestartStopsService("its maxUnavailable lets all its pods go at once")
            }
            Rollout::Rolling { .. } => return None,
        })
    }
}
