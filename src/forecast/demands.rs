//! All that the scheduler weighs for a pod, beside its tolerations, node selector and node affinity.

use std::sync::Arc;

use super::{host_ports::HostPort, peers::PeerRules, requests::larger_of};
use crate::{matching::Quantity, objects::Resources};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Demands {
    /// What it takes up on its node, overhead included.
    pub requests: Resources,
    pub host_ports: Vec<HostPort>,
    /// The pods of one workload share theirs.
    pub peers: Option<Arc<PeerRules>>,
    /// The names of its PersistentVolumeClaims.
    pub claims: Vec<String>,
    pub doubts: Vec<Doubt>,
}

/// Why Usher cannot know whether a pod fits.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("its DRA devices")]
    Devices,
    #[error("the rules of its own scheduler")]
    OtherScheduler,
    #[error("the other pods of its scheduling group")]
    SchedulingGroup,
    #[error("the features that its node must declare")]
    NodeFeatures,
    #[error("its ephemeral volume, which is yet to be made")]
    EphemeralVolume,
    #[error("its inline disk, which another pod may hold")]
    InlineDisk,
    #[error("its unbound volume claim {0:?}")]
    UnboundClaim(String),
    #[error("its volume claim {0:?}, which is being deleted")]
    ClaimGoing(String),
    #[error("its volume {0:?}, which can be attached to one node and which another pod uses")]
    VolumeInUse(String),
    #[error("its admission, for want of the right to get its owner and create pods as a dry run")]
    NotTried,
    #[error("its admission, since its {0:?} is outside a LimitRange")]
    OutOfRange(String),
    #[error("its admission under a LimitRange, for want of its owner's template")]
    RangeWithoutTemplate,
    #[error("its default for {0:?}, on which two LimitRanges differ")]
    RivalDefaults(String),
    #[error("a quota that refuses the dry run, and is none of the ResourceQuotas that Usher has read")]
    OtherQuota,
    #[error("its admission, since a dry run cannot pass for a DaemonSet's pod")]
    NotOfDaemonSet,
    #[error("what other webhooks make of it, since a full quota refuses the dry run")]
    OtherWebhooks,
    #[error("the {0}, which you may not list")]
    Unseen(&'static str),
}

impl Demands {
    /// What it takes of a node, the place for a pod included.
    pub fn uses(&self) -> impl Iterator<Item = (&str, Quantity)> {
        self.requests
            .iter()
            .filter(|(_, amount)| amount.is_positive())
            .chain([("pods", Quantity::ONE)])
    }

    /// Other webhooks add to a pod what its template lacks, and a running pod shows that.
    pub fn add_those_of(&mut self, sibling: &Self) {
        self.requests = larger_of(&self.requests, &sibling.requests);
        for port in &sibling.host_ports {
            if !self.host_ports.contains(port) {
                self.host_ports.push(port.clone());
            }
        }
        for doubt in &sibling.doubts {
            if !self.doubts.contains(doubt) {
                self.doubts.push(doubt.clone());
            }
        }
    }
}
