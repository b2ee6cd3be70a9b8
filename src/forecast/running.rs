//! A pod that exists, with what the scheduler and its owner know of it.

use compact_str::CompactString;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    owner::{OwnerKind, top_owner, workload_of},
    requests::{ContainerStatus, combine, requests},
};
use crate::{
    matching::Quantity,
    objects::{Amounts, ApiKind, Container, ObjectRef, Pod, PodJson, Resources, RuntimeClass},
};

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "PodJson<Vec<Volume>, Status>")]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact about the pod")]
pub struct RunningPod {
    pub pod: Pod,
    /// What people know it by: its top owner, or else itself.
    pub workload: ObjectRef,
    pub owner_kind: OwnerKind,
    /// The kind and name of the built-in workload whose template it was made from.
    pub made_from: Option<(ApiKind, CompactString)>,
    pub priority: Option<i32>,
    pub preemption_policy: Option<String>,
    /// What it takes up on its node, overhead included.
    pub requests: Resources,
    overhead: Option<Resources>,
    pub has_host_path: bool,
    pub has_empty_dir: bool,
    pub volume_claims: Vec<String>,
    /// What the scheduler weighs for this pod, and Usher does not.
    pub not_modelled: Vec<&'static str>,
    pub started: Option<String>,
    pub is_finished: bool,
    pub is_starting: bool,
    pub is_ready: bool,
    /// Why the scheduler found no node.
    pub scheduler_message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Volume {
    host_path: Option<IgnoredAny>,
    empty_dir: Option<IgnoredAny>,
    ephemeral: Option<IgnoredAny>,
    persistent_volume_claim: Option<VolumeClaim>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeClaim {
    claim_name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    phase: Option<String>,
    start_time: Option<String>,
    conditions: Option<Vec<Condition>>,
    container_statuses: Option<Vec<ContainerStatus>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: CompactString,
    status: CompactString,
    message: Option<String>,
}

impl From<PodJson<Vec<Volume>, Status>> for RunningPod {
    fn from(mut json: PodJson<Vec<Volume>, Status>) -> Self {
        let status = json.status.take().unwrap_or_default();
        let owners = json.metadata.iter().flat_map(|metadata| &metadata.owner_references);
        let owner = owners.min_by_key(|owner| owner.controller != Some(true)).cloned();
        let spec = json.spec.get_or_insert_default();
        let volumes = spec.volumes.take().unwrap_or_default();
        let overhead = spec.overhead.take();
        let priority = spec.priority;
        let preemption_policy = spec.preemption_policy.clone().map(String::from);
        let is_spread = spec
            .topology_spread_constraints
            .as_ref()
            .is_some_and(|all| !all.is_empty());
        let has_own_scheduler = spec
            .scheduler_name
            .as_ref()
            .is_some_and(|name| name != "default-scheduler");
        let pod = Pod::from(json);

        let has_claims = volumes
            .iter()
            .any(|volume| volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some());
        let not_modelled = [
            (pod.layout.other_affinity, "its inter-pod affinity"),
            (is_spread, "its topology spread"),
            (
                pod.host_network || pod.containers.iter().any(|container| container.has_host_port),
                "its host ports",
            ),
            (!pod.claims.is_empty(), "its DRA devices"),
            (has_claims, "its unbound volumes and the nodes' volume limits"),
            (has_own_scheduler, "the rules of its own scheduler"),
        ];
        let condition = |kind: &str| {
            status
                .conditions
                .iter()
                .flatten()
                .find(|condition| condition.r#type == kind)
        };
        let phase = status.phase.as_deref();
        let built_in = owner
            .as_ref()
            .filter(|owner| owner.api_version.is_none() || ["apps", "batch", ""].contains(&owner.group()));
        Self {
            workload: top_owner(&pod, owner.clone()),
            owner_kind: OwnerKind::of(&pod, built_in),
            made_from: built_in.and_then(workload_of),
            priority,
            preemption_policy,
            requests: requests(
                &pod,
                overhead.as_ref(),
                status.container_statuses.as_deref().unwrap_or_default(),
            ),
            overhead,
            has_host_path: volumes.iter().any(|volume| volume.host_path.is_some()),
            has_empty_dir: volumes.iter().any(|volume| volume.empty_dir.is_some()),
            volume_claims: volumes
                .into_iter()
                .filter_map(|volume| Some(volume.persistent_volume_claim?.claim_name))
                .collect(),
            not_modelled: not_modelled
                .into_iter()
                .filter_map(|(applies, what)| applies.then_some(what))
                .collect(),
            is_finished: matches!(phase, Some("Succeeded" | "Failed")),
            is_starting: phase == Some("Pending"),
            // A hand-written dump has no conditions.
            is_ready: condition("Ready").map_or(phase != Some("Pending") && !pod.node_name.is_empty(), |ready| {
                ready.status == "True"
            }),
            scheduler_message: condition("PodScheduled")
                .filter(|one| one.status == "False")
                .and_then(|one| one.message.clone()),
            started: status.start_time,
            pod,
        }
    }
}

impl RunningPod {
    /// A dump may leave the namespace out.
    pub fn move_to(&mut self, namespace: &str) {
        namespace.clone_into(&mut self.pod.namespace);
        namespace.clone_into(&mut self.workload.namespace);
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef::new(&self.pod.namespace, ApiKind::POD.name, &self.pod.name)
    }

    /// Gives a pod that does not exist yet what the API server would: default requests, and its class's overhead.
    pub(super) fn complete(&mut self, default_requests: &Amounts<'_>, class: Option<&RuntimeClass>) {
        for container in self.pod.containers.iter_mut().chain(&mut self.pod.init_containers) {
            let mut requests = default_requests.clone();
            requests.extend(container.resources.effective_requests());
            container.resources.requests = requests.into();
        }
        let overhead = self.overhead.as_ref().or(class.map(|class| &class.overhead));
        self.requests = requests(&self.pod, overhead, &[]);
    }

    /// One container with the largest of each amount is all that a decision needs, and takes less memory.
    pub fn fold_containers(&mut self) {
        let mut largest = Amounts::new();
        combine(&mut largest, self.pod.resources(), Quantity::max);
        let mut folded = Container::default();
        folded.resources.requests = largest.into();
        self.pod.containers = vec![folded];
        self.pod.init_containers = Vec::new();
    }

    /// What it takes of its node, the place for a pod included.
    pub fn uses(&self) -> impl Iterator<Item = (&str, Quantity)> {
        self.requests.iter().chain([("pods", Quantity::ONE)])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_init_container_runs_beside_the_sidecars_before_it() {
        let cpu = |amount: &str| json!({"resources": {"limits": {"cpu": amount}}});
        let mut sidecar = cpu("1");
        sidecar["restartPolicy"] = json!("Always");
        let total = |init| {
            let pod = json!({"spec": {"containers": [cpu("2")], "initContainers": init, "overhead": {"cpu": "100m"}}});
            RunningPod::deserialize(pod)
                .unwrap()
                .requests
                .get("cpu")
                .unwrap()
                .to_string()
        };
        assert_eq!(total(json!([sidecar, cpu("4")])), "5100m");
        assert_eq!(total(json!([cpu("4"), sidecar])), "4100m");
        assert_eq!(total(json!([sidecar])), "3100m");
    }
}
