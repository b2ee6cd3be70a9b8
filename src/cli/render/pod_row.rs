//! What every list of pods says of each.

use serde::Serialize;

use crate::{forecast::RunningPod, objects::ObjectRef};

#[derive(Serialize)]
pub struct PodRow<'a, T> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub node: &'a str,
    /// Such as `Deployment/web`, or `none`.
    pub owner: String,
    #[serde(flatten)]
    pub more: T,
}

impl<'a, T> PodRow<'a, T> {
    pub fn of(RunningPod { pod, workload, .. }: &'a RunningPod, more: T) -> Self {
        Self::new(pod.id(), &pod.node_name, workload, more)
    }

    pub fn new((namespace, name): (&'a str, &'a str), node: &'a str, workload: &ObjectRef, more: T) -> Self {
        let owner = match workload.kind.as_str() {
            "Pod" => "none".to_owned(),
            kind => format!("{kind}/{}", workload.name),
        };
        Self {
            namespace,
            name,
            node,
            owner,
            more,
        }
    }

    /// A row of a table, between its first and its last cell.
    pub fn cells(&self, first: String, last: String) -> [String; 6] {
        [
            first,
            self.namespace.to_owned(),
            self.name.to_owned(),
            self.node.to_owned(),
            self.owner.clone(),
            last,
        ]
    }
}
