//! Why a pod does not fit a node, and what is worth knowing where it does.

use crate::{
    analysis::inventory::quotas::QuotaRefusal,
    forecast::{Doubt, HostPort},
    matching::{Requirement, Taint},
    text::Listing,
};

#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error("spec.nodeName names another node")]
    NamesOtherNode,
    #[error("cordoned")]
    Cordoned,
    #[error("taint {0} is not tolerated")]
    Taint(Taint),
    #[error("taint {0} is not tolerated, and its pool {1:?} is not granted")]
    NotGranted(Taint, String),
    #[error("its pool {0:?} is not granted")]
    ClosedPool(String),
    #[error("nodeSelector needs {0}")]
    NodeSelector(Requirement),
    /// Of [`UnmetTerm`]s. A pod may have thousands, so only the first few are kept.
    #[error("affinity {0}")]
    Affinity(Listing),
    #[error("volume {0} cannot be reached from it")]
    Volume(String),
    #[error("{0}, and {1}")]
    Unrelieved(Box<Misfit>, NoPreemption),
    #[error("host port {0} is taken")]
    HostPort(HostPort),
    #[error("its pod affinity finds no pod in the node's {}", .0.escape_debug())]
    PodAffinity(String),
    #[error("its pod anti-affinity finds a pod in the node's {}", .0.escape_debug())]
    PodAntiAffinity(String),
    #[error("a pod in the node's {} has anti-affinity to it", .0.escape_debug())]
    Repelled(String),
    #[error("its topology spread needs the label {}", .0.escape_debug())]
    NoTopologyKey(String),
    #[error("its topology spread over {} would exceed maxSkew {}", .0.escape_debug(), .1)]
    Skew(String, i32),
    #[error("the node has its most volumes of {}", .0.escape_debug())]
    VolumeLimit(String),
    #[error("volume {} is ReadWriteOncePod, and another pod uses it", .0.escape_debug())]
    VolumeTaken(String),
    #[error(transparent)]
    Quota(QuotaRefusal),
    #[error("Usher cannot judge {0}")]
    Doubt(Doubt),
    #[error("insufficient {0}")]
    Short(Listing),
    #[error("the pod is denied at admission")]
    Denied,
    #[error("Kubernetes denies the pod, since a class does not exist")]
    MissingClass,
    #[error("the DaemonSet's controller makes no pod for it, since it sees no RuntimeClass")]
    NoDaemonPod,
    #[error("the stored template keeps the DaemonSet's controller from it")]
    StoredTemplate,
    #[error("only its scheduling gates hold it: {0}")]
    SchedulingGates(Listing),
}

/// A term of the required affinity, by its index.
#[derive(Debug, thiserror::Error)]
pub enum UnmetTerm {
    #[error("term {0} needs {1}")]
    Needs(usize, Requirement),
    #[error("term {0} is empty")]
    Empty(usize),
}

#[derive(Debug, thiserror::Error)]
pub enum NoPreemption {
    #[error("a pod that names its node preempts nothing")]
    NamesNode,
    #[error("its preemptionPolicy is Never")]
    Never,
    #[error("preempting lower priorities frees too little")]
    FreesTooLittle,
}

#[derive(Debug, thiserror::Error)]
pub enum Note {
    #[error("preferred with weight {0}")]
    Preferred(i64),
    #[error("avoided for taint {0}")]
    Avoided(Taint),
    #[error("evicted after {0}s by a NoExecute taint")]
    EvictedAfter(i64),
    #[error("room unknown: the node reports nothing allocatable")]
    RoomUnknown,
    #[error("{misfit} until it preempts {victims}")]
    Preempts { misfit: Misfit, victims: Listing },
    #[error("taint {0} is tolerated only if the API server runs ExtendedResourceToleration")]
    NeedsResourcePlugin(Taint),
}
