//! A pod that exists, with what the scheduler and its owner know of it.

use std::{
    ops::{Add, Sub},
    sync::Arc,
};

use compact_str::CompactString;
use jiff::Timestamp;
use serde::Deserialize;

use super::{
    charge::Charge,
    demands::{Demands, Doubt},
    eviction_marks::{EvictionMarks, Plea, text_of},
    host_ports::HostPort,
    limit_ranges::ContainerDefaults,
    owner::{top_owner, workload_of},
    peers::PeerRules,
    pod_status::PodStatus,
    pod_volumes::{LocalData, PodVolume},
    requests::{Resize, combine, larger_of, limits, requests},
};
use crate::{
    matching::Quantity,
    objects::{Amounts, ApiKind, Container, FieldError, ObjectRef, Pod, PodJson, Resources, RuntimeClass, Scheduling},
};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "PodJson<Vec<PodVolume>, PodStatus>")]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact about the pod")]
pub struct RunningPod {
    pub pod: Pod,
    pub uid: String,
    /// What people know it by: its top owner, or else itself.
    pub workload: ObjectRef,
    /// The kind and name of the built-in workload that controls it.
    pub made_from: Option<(ApiKind, CompactString)>,
    pub priority: Option<i32>,
    pub preemption_policy: Option<String>,
    pub demands: Demands,
    pub charge: Charge,
    overhead: Option<Resources>,
    pub(super) has_range_defaults: bool,
    pub local_data: LocalData,
    pub plea: Option<Plea>,
    /// Its containers are not started again once they have succeeded.
    pub runs_once: bool,
    /// In an indexed Job, how many pods of its index have failed.
    pub index_failures: i64,
    pub started: Option<Timestamp>,
    pub ready_since: Option<Timestamp>,
    pub is_finished: bool,
    pub is_starting: bool,
    pub is_ready: bool,
    /// The node where the scheduler is making room for it.
    pub nominated_node: CompactString,
    /// Why the scheduler found no node.
    pub scheduler_message: Option<String>,
}

impl TryFrom<PodJson<Vec<PodVolume>, PodStatus>> for RunningPod {
    type Error = FieldError;

    fn try_from(mut json: PodJson<Vec<PodVolume>, PodStatus>) -> Result<Self, FieldError> {
        let mut status = json.status.take().unwrap_or_default();
        let metadata = json.metadata.as_ref();
        let owner = metadata
            .and_then(|metadata| {
                metadata
                    .owner_references
                    .iter()
                    .find(|owner| owner.controller == Some(true))
            })
            .cloned();
        let uid = text_of(metadata.and_then(|metadata| metadata.uid.as_deref()));
        let annotations = metadata.and_then(|metadata| metadata.annotations.as_ref());
        let marks = annotations.map(EvictionMarks::of).unwrap_or_default();
        let has_range_defaults = annotations.is_some_and(|all| all.limit_ranger.is_some());
        let index_failures = text_of(annotations.and_then(|all| all.index_failures.as_deref()))
            .parse()
            .unwrap_or(0);

        let spec = json.spec.get_or_insert_default();
        let (volumes, overhead) = (spec.volumes.take().unwrap_or_default(), spec.overhead.take());
        let peers = PeerRules::read([
            spec.affinity.as_ref().and_then(|all| all.pod_affinity.as_deref()),
            spec.affinity.as_ref().and_then(|all| all.pod_anti_affinity.as_deref()),
            spec.topology_spread_constraints.as_deref(),
        ])?;
        let (priority, preemption_policy) = (spec.priority, spec.preemption_policy.clone().map(String::from));
        let runs_once = matches!(spec.restart_policy.as_deref(), Some("Never" | "OnFailure"));
        let (has_deadline, has_own_users) = (spec.active_deadline_seconds.is_some(), spec.host_users == Some(false));

        let pod = Pod::from(json);
        let mut doubts = doubts_about(&pod, has_own_users);
        doubts.extend(volumes.iter().filter_map(PodVolume::doubt));
        doubts.dedup();
        let time_of = |text: &Option<CompactString>| text.as_deref()?.parse().ok();
        let resize = status.take_resize();
        let (started, phase, ready) = (
            time_of(&status.start_time),
            status.phase.as_deref(),
            status.condition("Ready"),
        );
        let mut running = Self {
            uid,
            made_from: owner.as_ref().and_then(workload_of),
            workload: top_owner(&pod, owner),
            priority,
            preemption_policy,
            local_data: LocalData::of(&volumes, &marks),
            demands: Demands {
                requests: requests(&pod, overhead.as_ref(), &resize),
                host_ports: HostPort::all_of(&pod)?,
                peers: peers.map(Arc::new),
                claims: volumes.into_iter().filter_map(PodVolume::into_claim).collect(),
                doubts,
            },
            charge: Charge::of(&pod, overhead.as_ref(), has_deadline),
            overhead,
            has_range_defaults,
            plea: marks.plea(started),
            runs_once,
            index_failures,
            started,
            ready_since: ready.and_then(|ready| time_of(&ready.last_transition_time)),
            is_finished: matches!(phase, Some("Succeeded" | "Failed")),
            is_starting: phase == Some("Pending"),
            // A hand-written dump has no conditions.
            is_ready: ready.map_or(phase != Some("Pending") && !pod.node_name.is_empty(), |ready| {
                ready.status == "True"
            }),
            nominated_node: status.nominated_node_name.clone().unwrap_or_default(),
            scheduler_message: status
                .condition("PodScheduled")
                .filter(|one| one.status == "False")
                .and_then(|one| one.message.clone()),
            pod,
        };
        running.merge_label_keys();
        Ok(running)
    }
}

fn doubts_about(pod: &Pod, has_own_users: bool) -> Vec<Doubt> {
    let has_restart_rules = pod
        .containers
        .iter()
        .chain(&pod.init_containers)
        .any(|container| container.has_restart_rules);
    let all = [
        (!pod.claims.is_empty(), Doubt::Devices),
        (!pod.scheduling.scheduler.is_empty(), Doubt::OtherScheduler),
        (pod.has_scheduling_group, Doubt::SchedulingGroup),
        (
            has_restart_rules || (pod.host_network && has_own_users),
            Doubt::NodeFeatures,
        ),
    ];
    all.into_iter()
        .filter_map(|(applies, doubt)| applies.then_some(doubt))
        .collect()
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

    pub fn is_made_by(&self, kind: ApiKind) -> bool {
        self.made_from.as_ref().is_some_and(|(own, _)| *own == kind)
    }

    /// Its number in its StatefulSet.
    pub fn ordinal(&self) -> Option<i64> {
        if !self.is_made_by(ApiKind::STATEFUL_SET) {
            return None;
        }
        self.pod.name.rsplit_once('-')?.1.parse().ok()
    }

    pub(super) fn merge_label_keys(&mut self) {
        if let Some(peers) = &mut self.demands.peers {
            Arc::make_mut(peers).merge_label_keys(&self.pod.labels);
        }
    }

    /// Gives a pod that does not exist yet what the API server would: default resources, and its class's overhead.
    pub(super) fn complete(&mut self, defaults: &ContainerDefaults<'_>, class: Option<&RuntimeClass>) {
        for container in self.pod.containers.iter_mut().chain(&mut self.pod.init_containers) {
            let (mut requests, mut limits) = (defaults.requests.clone(), defaults.limits.clone());
            requests.extend(container.resources.effective_requests());
            limits.extend(container.resources.limits.iter());
            (container.resources.requests, container.resources.limits) = (requests.into(), limits.into());
        }
        self.overhead = self
            .overhead
            .take()
            .or_else(|| class.map(|class| class.overhead.clone()));
        let overhead = self.overhead.as_ref();
        self.demands.requests = requests(&self.pod, overhead, &Resize::default());
        self.charge = Charge::of(&self.pod, overhead, self.charge.has_deadline);
    }

    /// Its demands and charge once Usher has set or taken back its runtime class and scheduler.
    pub(super) fn as_admitted(&self, admitted: &Scheduling, class: Option<&RuntimeClass>) -> (Demands, Charge) {
        let (mut demands, mut charge) = (self.demands.clone(), self.charge.clone());
        if admitted.runtime_class != self.pod.scheduling.runtime_class {
            let mut amounts: Amounts<'_> = self.demands.requests.iter().collect();
            combine(&mut amounts, self.overhead.iter().flat_map(Resources::iter), Sub::sub);
            combine(
                &mut amounts,
                class.iter().flat_map(|class| class.overhead.iter()),
                Add::add,
            );
            demands.requests = amounts.into();
            charge.limits = larger_of(&charge.limits, &limits(&self.pod, class.map(|class| &class.overhead)));
        }
        if admitted.scheduler != self.pod.scheduling.scheduler {
            demands.doubts.retain(|doubt| *doubt != Doubt::OtherScheduler);
            demands
                .doubts
                .extend((!admitted.scheduler.is_empty()).then_some(Doubt::OtherScheduler));
        }
        (demands, charge)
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
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::parse;

    #[test]
    fn an_init_container_runs_beside_the_sidecars_before_it() {
        let cpu = |amount: &str| json!({"resources": {"limits": {"cpu": amount}}});
        let mut sidecar = cpu("1");
        sidecar["restartPolicy"] = json!("Always");
        let total = |init| {
            let pod = json!({"spec": {"containers": [cpu("2")], "initContainers": init, "overhead": {"cpu": "100m"}}});
            parse::<RunningPod>(&pod.to_string())
                .unwrap()
                .demands
                .requests
                .get("cpu")
                .unwrap()
                .to_string()
        };
        assert_eq!(total(json!([sidecar, cpu("4")])), "5100m");
        assert_eq!(total(json!([cpu("4"), sidecar])), "4100m");
        assert_eq!(total(json!([sidecar])), "3100m");
    }

    #[test]
    fn a_resize_counts_what_the_pod_holds_and_not_what_it_can_never_get() {
        let cpu = |amount| json!({"name": "c", "restartPolicy": "Always", "resources": {"requests": {"cpu": amount}}});
        let infeasible = json!([{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]);
        for (spec, status, held) in [
            (
                json!({"initContainers": [cpu(1)]}),
                json!({"initContainerStatuses": [cpu(3)]}),
                "3",
            ),
            (cpu(1), cpu(3), "3"),
            (
                json!({"containers": [cpu(100)]}),
                json!({"containerStatuses": [cpu(2)]}),
                "100",
            ),
            (
                json!({"containers": [cpu(100)]}),
                json!({"containerStatuses": [cpu(2)], "conditions": infeasible}),
                "2",
            ),
        ] {
            let running: RunningPod = parse(&json!({"spec": spec, "status": status}).to_string()).unwrap();
            assert_eq!(running.demands.requests.get("cpu").unwrap().to_string(), held, "{spec}");
        }
    }
}
