//! What the API server holds of a pool or policy, beside its spec.

use serde::Deserialize;
use serde_json::Value;

use crate::objects::{Identity, parse};

#[derive(Debug, Default)]
pub struct Reported {
    pub uid: Option<String>,
    pub resource_version: String,
    pub generation: Option<i64>,
    /// JSON text, which takes less memory than a parsed value.
    pub status: String,
}

impl Reported {
    pub(super) fn read(identity: &Identity, json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Stored {
            metadata: Metadata,
            #[serde(default)]
            status: Value,
        }
        #[derive(Deserialize)]
        struct Metadata {
            generation: Option<i64>,
        }

        let stored: Stored = parse(json).ok()?;
        Some(Self {
            uid: identity.uid.clone(),
            resource_version: identity.resource_version.clone()?,
            generation: stored.metadata.generation,
            status: stored.status.to_string(),
        })
    }
}
