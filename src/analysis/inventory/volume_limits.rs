//! How many volumes of each CSI driver a node can attach.

use foldhash::HashMap;
use k8s_openapi::api::storage::v1::{CSINode, CSINodeDriver};

use crate::objects::{FieldError, parse};

#[derive(Default)]
pub struct VolumeLimits(HashMap<String, Vec<CSINodeDriver>>);

impl VolumeLimits {
    pub fn add(&mut self, json: &str) -> Result<(), FieldError> {
        let CSINode { metadata, spec } = parse(json)?;
        self.0.insert(metadata.name.unwrap_or_default(), spec.drivers);
        Ok(())
    }

    pub fn of(&self, node: &str, driver: &str) -> Option<usize> {
        let found = self.0.get(node)?.iter().find(|known| known.name == driver)?;
        found.allocatable.as_ref()?.count?.try_into().ok()
    }
}
