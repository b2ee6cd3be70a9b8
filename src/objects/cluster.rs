//! The objects, other than pods, that a decision depends on.

use serde::Deserialize;

use super::{
    parse::{FieldError, parse},
    resources::Resources,
};
use crate::matching::{Labels, Taint, Toleration, wire::nullable};

#[derive(Default, Deserialize)]
#[serde(default, bound = "M: Deserialize<'de> + Default, S: Deserialize<'de> + Default")]
struct Object<M, S> {
    #[serde(deserialize_with = "nullable")]
    metadata: M,
    #[serde(deserialize_with = "nullable")]
    spec: S,
}

#[derive(Default, Deserialize)]
struct Nothing {}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Namespace {
    pub name: String,
    pub labels: Labels,
    #[serde(deserialize_with = "nullable")]
    pub annotations: NamespaceAnnotations,
    #[serde(rename = "deletionTimestamp")]
    deleted_at: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct NamespaceAnnotations {
    #[serde(rename = "scheduler.alpha.kubernetes.io/defaultTolerations")]
    pub default_tolerations: Option<String>,
    #[serde(rename = "scheduler.alpha.kubernetes.io/tolerationsWhitelist")]
    pub whitelist: Option<String>,
    #[serde(rename = "scheduler.alpha.kubernetes.io/node-selector")]
    pub node_selector: Option<String>,
    #[serde(rename = "openshift.io/node-selector")]
    pub openshift_node_selector: Option<String>,
}

impl Namespace {
    pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

    /// All but the name's, which the API server sets.
    pub fn written_label_keys(&self) -> impl Iterator<Item = &str> {
        self.labels.keys().filter(|&key| key != Self::NAME_LABEL)
    }

    /// A namespace with only the label that the API server gives to each.
    pub fn bare(name: &str) -> Self {
        Self::labelled(name, Labels::default())
    }

    pub fn read(json: &str) -> Result<Self, FieldError> {
        Ok(parse::<Object<Self, Nothing>>(json)?.metadata.with_name_label())
    }

    pub fn labelled(name: &str, labels: Labels) -> Self {
        Self {
            name: name.to_owned(),
            labels,
            ..Self::default()
        }
        .with_name_label()
    }

    pub fn is_terminating(&self) -> bool {
        self.deleted_at.is_some()
    }

    fn with_name_label(mut self) -> Self {
        self.labels.extend([(Self::NAME_LABEL, self.name.as_str())]);
        self
    }
}

/// A node without its status, so that a heartbeat is no change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: String,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub is_cordoned: bool,
}

impl Node {
    pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
    pub const OS_LABEL: &str = "kubernetes.io/os";

    pub fn hostname(&self) -> Option<&str> {
        self.labels.get(Self::HOSTNAME_LABEL)
    }

    pub fn read(json: &str) -> Result<Self, FieldError> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Metadata {
            name: String,
            labels: Labels,
        }
        #[derive(Default, Deserialize)]
        struct Spec {
            taints: Option<Vec<Taint>>,
            unschedulable: Option<bool>,
        }

        let Object { metadata, spec } = parse::<Object<Metadata, Spec>>(json)?;
        Ok(Self {
            name: metadata.name,
            labels: metadata.labels,
            taints: spec.taints.unwrap_or_default(),
            is_cordoned: spec.unschedulable.unwrap_or_default(),
        })
    }
}

/// A resource claim or claim template.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// For each request, the device classes of which any one will do.
    pub requests: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeviceClass {
    /// A container that asks for this resource can be given a device of the class.
    pub extended_resource_name: Option<String>,
}

impl DeviceClass {
    pub fn read(json: &str) -> Result<Self, FieldError> {
        Ok(parse::<Object<Nothing, Self>>(json)?.spec)
    }
}

#[derive(Default, Deserialize)]
struct ClaimSpec {
    devices: Option<Devices>,
    /// A template holds the claim's spec one level down.
    spec: Option<Box<ClaimSpec>>,
}

#[derive(Deserialize)]
struct Devices {
    requests: Option<Vec<DeviceRequest>>,
}

/// The beta API names the class in the request itself, and v1 under `exactly`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeviceRequest {
    device_class_name: Option<String>,
    exactly: Option<Box<DeviceRequest>>,
    first_available: Option<Vec<DeviceRequest>>,
}

impl Claim {
    pub fn read(json: &str) -> Result<Self, FieldError> {
        let outer = parse::<Object<Nothing, ClaimSpec>>(json)?.spec;
        let devices = outer.spec.map_or(outer.devices, |inner| inner.devices);
        let classes_of = |mut request: DeviceRequest| {
            let exactly = request.exactly.take().map(|exact| *exact);
            let alternatives = request.first_available.take().into_iter().flatten();
            let all = [request].into_iter().chain(exactly).chain(alternatives);
            all.filter_map(|one| one.device_class_name).collect()
        };
        let requests = devices.and_then(|devices| devices.requests).unwrap_or_default();
        Ok(Self {
            requests: requests.into_iter().map(classes_of).collect(),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PriorityClass {
    pub value: i32,
    #[serde(deserialize_with = "nullable")]
    pub global_default: bool,
    pub preemption_policy: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuntimeClass {
    pub node_selector: Labels,
    pub tolerations: Vec<Toleration>,
    pub overhead: Resources,
}

impl RuntimeClass {
    pub fn read(json: &str) -> Result<Self, FieldError> {
        #[derive(Deserialize)]
        struct Class {
            scheduling: Option<Scheduling>,
            overhead: Option<Overhead>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Scheduling {
            node_selector: Labels,
            tolerations: Option<Vec<Toleration>>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Overhead {
            pod_fixed: Option<Resources>,
        }

        let class: Class = parse(json)?;
        let scheduling = class.scheduling.unwrap_or_default();
        Ok(Self {
            node_selector: scheduling.node_selector,
            tolerations: scheduling.tolerations.unwrap_or_default(),
            overhead: class
                .overhead
                .and_then(|overhead| overhead.pod_fixed)
                .unwrap_or_default(),
        })
    }
}
