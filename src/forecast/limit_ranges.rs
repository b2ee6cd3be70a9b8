//! What LimitRanges give a container that sets no request or limit of its own.

use foldhash::HashMap;
use serde::Deserialize;

use crate::objects::{Amounts, FieldError, Identity, Resources, parse};

/// By namespace.
#[derive(Default)]
pub struct LimitRanges(HashMap<String, Vec<Limit>>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limit {
    r#type: String,
    min: Resources,
    max: Resources,
    default: Resources,
    default_request: Resources,
}

#[derive(Default)]
pub struct ContainerDefaults<'a> {
    pub requests: Amounts<'a>,
    pub limits: Amounts<'a>,
}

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
        let LimitRange { metadata, spec } = parse(json)?;
        let limits = spec.and_then(|spec| spec.limits).into_iter().flatten();
        let of_namespace = self.0.entry(metadata.namespace_or("default").to_owned()).or_default();
        of_namespace.extend(limits.filter(|limit| limit.r#type == "Container"));
        Ok(())
    }

    pub(super) fn defaults(&self, namespace: &str) -> ContainerDefaults<'_> {
        let mut defaults = ContainerDefaults::default();
        for Limit {
            min,
            max,
            default,
            default_request,
            ..
        } in self.0.get(namespace).into_iter().flatten()
        {
            // The API server fills in each of these from the one before it.
            defaults.requests.extend(
                [min, max, default, default_request]
                    .into_iter()
                    .flat_map(Resources::iter),
            );
            defaults.limits.extend(max.iter().chain(default.iter()));
        }
        defaults
    }
}
