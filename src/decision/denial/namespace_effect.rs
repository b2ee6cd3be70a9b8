//! What a change of a namespace's labels or annotations would do, that is not its tenant's to decide.

use std::sync::Arc;

use crate::snapshot::Pool;

/// Each text can follow "would make this namespace".
#[derive(Clone, Debug, thiserror::Error)]
pub enum NamespaceEffect {
    #[error("gain the exemption of PlacementPolicy {policy:?}")]
    GainsExemption { policy: String },
    #[error("gain pool {:?}, by PlacementPolicy {policy:?}", pool.name)]
    GainsPool { policy: String, pool: Arc<Pool> },
    #[error("gain pool {pool:?} once it exists, by PlacementPolicy {policy:?}")]
    GainsMissingPool { policy: String, pool: String },
    #[error("leave PlacementPolicy {policy:?}")]
    LeavesPolicy { policy: String },
    #[error("leave partition {:?}, where PlacementPolicy {policy:?} puts its pods", pool.name)]
    LeavesPartition { policy: String, pool: Arc<Pool> },
    #[error("let PlacementPolicy {other:?} override the {setting} of PlacementPolicy {policy:?}")]
    Overrides {
        policy: String,
        other: String,
        setting: &'static str,
    },
    #[error("lift or loosen the annotation {0}")]
    LoosensAnnotation(String),
}

impl NamespaceEffect {
    pub fn policy_and_pools(&self) -> (Option<&str>, Vec<&str>) {
        match self {
            Self::GainsExemption { policy } | Self::LeavesPolicy { policy } | Self::Overrides { policy, .. } => {
                (Some(policy), Vec::new())
            }
            Self::GainsPool { policy, pool } | Self::LeavesPartition { policy, pool } => {
                (Some(policy), vec![&pool.name])
            }
            Self::GainsMissingPool { policy, pool } => (Some(policy), vec![pool]),
            Self::LoosensAnnotation(_) => (None, Vec::new()),
        }
    }
}
