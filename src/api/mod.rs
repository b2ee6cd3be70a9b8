//! PlacementPool and PlacementPolicy, as users write them.
//!
//! Every rule stands twice: in the schema, for the API server, and in `check`, for files. One table
//! of invalid resources in the tests holds the two together.

mod parts;
mod policy;
mod pool;
mod status;
mod text;

use kube::CustomResourceExt;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;

pub use parts::{LabelSelector, Mode, PoolTaint};
pub use policy::{Attraction, Broad, DaemonSets, Match, PlacementPolicySpec};
pub use pool::PlacementPoolSpec;
pub use status::{Condition, PolicyStatus, PoolStatus};

use crate::{
    matching::names,
    objects::{FieldError, Identity, parse},
};

pub const GROUP: &str = "kube-usher.io";
pub const API_VERSION: &str = "kube-usher.io/v1alpha1";

pub fn crds() -> serde_json::Result<Vec<Value>> {
    let derived = [pool::PlacementPool::crd(), policy::PlacementPolicy::crd()];
    derived
        .iter()
        .map(|crd| serde_json::to_value(crd).map(without_nullable))
        .collect()
}

/// The API server then drops a null, as of an empty YAML key, and fills in the field's default.
fn without_nullable(schema: Value) -> Value {
    match schema {
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(name, _)| name != "nullable");
            kept.map(|(name, value)| (name, without_nullable(value))).collect()
        }
        Value::Array(items) => items
            .into_iter()
            .filter(|item| !item.is_null())
            .map(without_nullable)
            .collect(),
        other => other,
    }
}

/// The rules of a spec that its types cannot express.
pub trait Spec: DeserializeOwned {
    fn check(&self) -> Result<(), FieldError>;

    /// Reads a whole resource, refusing an unknown field rather than ignoring a misspelt rule.
    fn read(json: &str) -> Result<Self, FieldError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        struct Resource<S> {
            api_version: String,
            #[serde(rename = "kind")]
            _kind: IgnoredAny,
            metadata: Identity,
            spec: S,
            #[serde(rename = "status")]
            _status: Option<IgnoredAny>,
        }

        let resource: Resource<Self> = parse(json)?;
        require(
            resource.api_version == API_VERSION,
            "apiVersion",
            &format!("write {API_VERSION}"),
        )?;
        let rule = "give a name of lower-case letters, digits, '-' and '.'";
        require(names::is_object_name(&resource.metadata.name), "metadata.name", rule)?;
        resource.spec.check()?;
        Ok(resource.spec)
    }
}

fn require(holds: bool, field: &str, remedy: &str) -> Result<(), FieldError> {
    if holds {
        Ok(())
    } else {
        Err(FieldError::new(field, remedy))
    }
}

fn at_most(limit: usize, count: usize, field: &str) -> Result<(), FieldError> {
    require(
        count <= limit,
        field,
        &format!("has {count} entries; keep it to {limit}"),
    )
}
