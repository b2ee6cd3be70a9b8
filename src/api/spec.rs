//! Reading and checking a resource's spec.

use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{
    matching::names,
    objects::{FieldError, Identity, parse},
};

pub const GROUP: &str = "kube-usher.io";
pub const API_VERSION: &str = "kube-usher.io/v1alpha1";
/// `/mutate` gives it to each new pod and DaemonSet that it answers for.
pub const SEEN_LABEL: &str = "kube-usher.io/seen";
/// Marks the dry run of a NamespacePlacement that tests whether the API server reaches Usher.
pub const PROBE_LABEL: &str = "kube-usher.io/probe";

/// Marks what `usher discover` proposes.
pub const PROPOSED_LABEL: &str = "kube-usher.io/discovered";

/// The rules of a spec that its types cannot express.
pub trait Spec: DeserializeOwned {
    fn check(&self) -> Result<(), FieldError>;

    /// Reads a whole resource, rejecting an unknown field rather than ignoring a misspelt rule.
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

pub fn require(holds: bool, field: &str, remedy: &str) -> Result<(), FieldError> {
    if holds {
        Ok(())
    } else {
        Err(FieldError::new(field, remedy))
    }
}

pub fn at_most(limit: usize, count: usize, field: &str) -> Result<(), FieldError> {
    require(
        count <= limit,
        field,
        &format!("has {count} entries; keep it to {limit}"),
    )
}

/// On a dry run, it asks `/validate` to deny the pod with a copy of it, since a full quota would return none.
pub const SHOW_LABEL: &str = "kube-usher.io/show";
/// What stands before that copy, which is in base64.
pub const SHOWN: &str = "the admitted pod is ";
