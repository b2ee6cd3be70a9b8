//! What LimitRanges give a container that requests none of a resource.

use foldhash::HashMap;
use serde::Deserialize;

use crate::objects::{Amounts, FieldError, Identity, Resources, parse};

/// By namespace. A later amount replaces an earlier one.
#[derive(Default)]
pub struct LimitRanges(HashMap<String, Vec<Resources>>);

impl LimitRanges {
    pub fn add(&mut self, json: &str) -> Result<(), FieldError> {
        #[derive(Deserialize)]
        struct LimitRange {
            #[serde(default)]
            metadata: Identity,
            spec: Option<Spec>,
        }
        #[derive(Deserialize)]
        struct Spec {
            limits: Option<Vec<Limit>>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Limit {
            r#type: String,
            min: Resources,
            max: Resources,
            default: Resources,
            default_request: Resources,
        }
        let LimitRange { metadata, spec } = parse(json)?;
        let limits = spec.and_then(|spec| spec.limits).into_iter().flatten();
        let of_namespace = self.0.entry(metadata.namespace_or("default").to_owned()).or_default();
        // The API server fills in each of these from the one before it.
        for limit in limits.filter(|limit| limit.r#type == "Container") {
            of_namespace.extend([limit.min, limit.max, limit.default, limit.default_request]);
        }
        Ok(())
    }

    pub fn default_requests(&self, namespace: &str) -> Amounts<'_> {
        self.0
            .get(namespace)
            .into_iter()
            .flatten()
            .flat_map(Resources::iter)
            .collect()
    }
}
