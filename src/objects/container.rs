//! A container, as far as placement depends on it.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::resources::Resources;
use crate::matching::{Quantity, wire::nullable};

pub const VISIBLE_DEVICES: &str = "NVIDIA_VISIBLE_DEVICES";

#[derive(Clone, Debug, Default)]
pub struct Container {
    pub name: CompactString,
    pub resources: ContainerResources,
    pub is_sidecar: bool,
    pub has_restart_rules: bool,
    /// As text, since only the commands read them.
    pub ports: Option<Box<RawValue>>,
    /// Its image, if its environment asks NVIDIA's runtime for GPUs.
    pub image_that_sees_gpus: Option<Box<str>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ContainerResources {
    pub requests: Resources,
    pub limits: Resources,
    pub claims: Option<IgnoredAny>,
}

/// The image and the environment stay text: they seldom matter, and never make a pod unreadable.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContainerJson<'a> {
    #[serde(default, deserialize_with = "nullable")]
    resources: ContainerResources,
    restart_policy: Option<String>,
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    restart_policy_rules: Option<IgnoredAny>,
    #[serde(borrow)]
    image: Option<&'a RawValue>,
    #[serde(borrow)]
    env: Option<&'a RawValue>,
    #[serde(borrow)]
    ports: Option<&'a RawValue>,
}

impl<'de> Deserialize<'de> for Container {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = ContainerJson::deserialize(deserializer)?;
        let image = || json.image.and_then(|image| serde_json::from_str(image.get()).ok());
        Ok(Self {
            image_that_sees_gpus: json.env.is_some_and(shows_gpus).then(|| image().unwrap_or_default()),
            is_sidecar: json.restart_policy.as_deref() == Some("Always"),
            name: json
                .name
                .map(|name| name.get().trim_matches('"').into())
                .unwrap_or_default(),
            ports: json.ports.map(RawValue::to_owned),
            has_restart_rules: json.restart_policy_rules.is_some(),
            resources: json.resources,
        })
    }
}

/// Only the last entry of a name counts.
fn shows_gpus(env: &RawValue) -> bool {
    #[derive(Deserialize)]
    struct Variable<'a> {
        name: &'a str,
        #[serde(borrow)]
        value: Option<&'a RawValue>,
    }

    let env = env.get();
    let Some(name) = memchr::memmem::rfind(env.as_bytes(), VISIBLE_DEVICES.as_bytes()) else {
        return false;
    };
    // Reading the whole list would take many times its size.
    let from_entry = &env[env[..name].rfind('{').unwrap_or(0)..];
    Variable::deserialize(&mut serde_json::Deserializer::from_str(from_entry)).is_ok_and(|variable| {
        let shows_some = |value: &RawValue| ![r#""""#, r#""none""#, r#""void""#].contains(&value.get());
        variable.name == VISIBLE_DEVICES && variable.value.is_some_and(shows_some)
    })
}

impl ContainerResources {
    /// Every request, then every limit.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Quantity)> {
        self.requests.iter().chain(self.limits.iter())
    }

    /// The requests, with a limit standing in for one that is not given.
    pub fn effective_requests(&self) -> BTreeMap<&str, Quantity> {
        self.limits.iter().chain(self.requests.iter()).collect()
    }
}
