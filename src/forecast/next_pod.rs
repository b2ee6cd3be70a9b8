//! A pod that does not exist yet, as admission would leave it.

use std::rc::Rc;

use super::{
    charge::Charge,
    demands::{Demands, Doubt},
    preview::Preview,
    priority::PodPriority,
    running::RunningPod,
    stateful_set::Revision,
};
use crate::{
    decision::Violation,
    objects::{Pod, Scheduling},
};

pub struct NextPod<'a> {
    pub preview: Rc<Preview<'a>>,
    /// What the API server said to it, if it was asked.
    pub trial: Option<&'a Trial>,
    pub demands: Demands,
    pub charge: Charge,
    pub priority: PodPriority,
    /// It comes from the owner's template, and not from the pod as it was admitted.
    pub is_from_template: bool,
    pub revision: Revision,
}

/// The outcome of a dry run.
pub enum Trial {
    Admitted(Box<RunningPod>),
    /// Admitted but for a full quota. The old pod still has its share, so this says nothing against a move.
    OverQuota(Box<RunningPod>),
    Refused(String),
    /// The pod could not be seen, and may differ from the prediction.
    Inconclusive(Doubt),
}

/// What takes the place of a running pod.
pub enum Forecast<'a> {
    Known(NextPod<'a>),
    /// With the closest that Usher can get, which is good enough to judge the pod's place and never to evict it.
    None(NoSuccessor, NextPod<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoSuccessor {
    #[error(transparent)]
    Lost(#[from] Lost),
    #[error(transparent)]
    Unknown(#[from] Unknown),
}

/// Why no pod will take its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Lost {
    #[error("no controller makes it again")]
    NoController,
    #[error("it runs once, and its owner is not known to run it again")]
    RunsOnce,
    #[error("its owner is gone or being deleted")]
    OwnerGone,
    #[error("its owner has been scaled down")]
    ScaledDown,
    #[error("its namespace is being deleted")]
    NamespaceGoing,
    #[error("its Job counts the eviction as a failure, and has no retry left")]
    NoRetryLeft,
    #[error("its Job's podFailurePolicy takes the eviction as final")]
    FailurePolicy,
    #[error("its Job makes no further pod")]
    JobMakesNoMore,
}

/// Why Usher cannot tell which pod will.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    #[error("its kubelet makes it from a file")]
    Mirror,
    #[error("another project's controller decides whether it is made again")]
    OtherController,
    #[error("its owner could not be read")]
    OwnerUnseen,
    #[error("it comes back from a revision that is neither its own nor the template's")]
    OtherRevision,
    #[error("its exit code decides what its Job's podFailurePolicy does")]
    ExitCode,
}

/// Why a pod would not be created.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NotAdmitted {
    #[error("{0}")]
    ByUsher(Box<Violation>),
    #[error("{0}")]
    InDryRun(String),
}

impl<'a> Forecast<'a> {
    pub fn best_guess(&self) -> &NextPod<'a> {
        let (Self::Known(next) | Self::None(_, next)) = self;
        next
    }
}

impl NextPod<'_> {
    pub fn pod(&self) -> &Pod {
        match self.trial {
            Some(Trial::Admitted(admitted) | Trial::OverQuota(admitted)) => &admitted.pod,
            _ => &self.preview.admitted,
        }
    }

    pub fn scheduling(&self) -> &Scheduling {
        &self.pod().scheduling
    }

    pub fn rejection(&self) -> Option<NotAdmitted> {
        match (self.trial, self.preview.verdict.violations.first()) {
            (Some(Trial::Admitted(_) | Trial::OverQuota(_)), _) | (None | Some(Trial::Inconclusive(_)), None) => None,
            (_, Some(violation)) => Some(NotAdmitted::ByUsher(violation.clone().into())),
            (Some(Trial::Refused(message)), None) => Some(NotAdmitted::InDryRun(message.clone())),
        }
    }
}
