//! What the kubelet and the scheduler report of a pod.

use compact_str::CompactString;
use serde::Deserialize;

use super::requests::{Given, Resize};
use crate::objects::{ContainerResources, Resources};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PodStatus {
    pub phase: Option<CompactString>,
    pub start_time: Option<CompactString>,
    pub nominated_node_name: Option<CompactString>,
    conditions: Option<Vec<Condition>>,
    container_statuses: Option<Vec<Given>>,
    init_container_statuses: Option<Vec<Given>>,
    allocated_resources: Option<Resources>,
    resources: Option<ContainerResources>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: CompactString,
    pub status: CompactString,
    pub reason: Option<CompactString>,
    pub message: Option<String>,
    pub last_transition_time: Option<CompactString>,
}

impl PodStatus {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions
            .iter()
            .flatten()
            .find(|condition| condition.r#type == kind)
    }

    pub fn take_resize(&mut self) -> Resize {
        Resize {
            is_infeasible: self
                .condition("PodResizePending")
                .is_some_and(|one| one.reason.as_deref() == Some("Infeasible")),
            containers: [self.container_statuses.take(), self.init_container_statuses.take()]
                .into_iter()
                .flatten()
                .flatten()
                .collect(),
            pod: Given {
                allocated_resources: self.allocated_resources.take(),
                resources: self.resources.take(),
                ..Given::default()
            },
        }
    }
}
