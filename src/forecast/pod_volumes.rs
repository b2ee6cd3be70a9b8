//! A pod's volumes, as far as they hold data or tie it to a node.

use compact_str::CompactString;
use serde::{Deserialize, de::IgnoredAny};

use super::{demands::Doubt, eviction_marks::EvictionMarks};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodVolume {
    name: CompactString,
    host_path: Option<IgnoredAny>,
    empty_dir: Option<IgnoredAny>,
    ephemeral: Option<IgnoredAny>,
    persistent_volume_claim: Option<VolumeClaim>,
    #[serde(alias = "awsElasticBlockStore", alias = "azureDisk", alias = "iscsi", alias = "rbd")]
    gce_persistent_disk: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeClaim {
    claim_name: String,
}

/// What goes with the pod, or stays behind on its node.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "a pod can have any of them")]
pub struct LocalData {
    pub has_host_path: bool,
    pub has_empty_dir: bool,
    /// One that the pod does not mark as safe to evict.
    pub has_valued_empty_dir: bool,
    pub has_ephemeral_volume: bool,
}

impl LocalData {
    pub(super) fn of(volumes: &[PodVolume], marks: &EvictionMarks) -> Self {
        let mut empty_dirs = volumes.iter().filter(|volume| volume.empty_dir.is_some()).peekable();
        Self {
            has_host_path: volumes.iter().any(|volume| volume.host_path.is_some()),
            has_empty_dir: empty_dirs.peek().is_some(),
            has_valued_empty_dir: empty_dirs.any(|volume| !marks.gives_up(&volume.name)),
            has_ephemeral_volume: volumes.iter().any(|volume| volume.ephemeral.is_some()),
        }
    }
}

impl PodVolume {
    pub(super) fn doubt(&self) -> Option<Doubt> {
        if self.ephemeral.is_some() {
            Some(Doubt::EphemeralVolume)
        } else {
            self.gce_persistent_disk.map(|_| Doubt::InlineDisk)
        }
    }

    pub(super) fn into_claim(self) -> Option<String> {
        Some(self.persistent_volume_claim?.claim_name)
    }
}
