//! The pod that a workload makes next, or that would be made in a running one's place.

use std::{collections::BTreeMap, ptr, rc::Rc};

use serde_json::json;

use super::{
    defaults::ResourcePlugin,
    limit_ranges::LimitRanges,
    next_pod::{Forecast, NextPod, Unknown},
    owner::OwnerKind,
    pod_spec::PodSpec,
    preview::preview,
    priority::PodPriority,
    running::RunningPod,
    workload::Workload,
};
use crate::{
    api::Mode,
    decision::{Context, Role},
    matching::Toleration,
    objects::{ApiKind, ObjectRef, parse},
    snapshot::Snapshot,
};

pub struct Forecaster<'a> {
    snapshot: &'a Snapshot,
    workloads: &'a BTreeMap<ObjectRef, Workload>,
    limit_ranges: &'a LimitRanges,
    level: Mode,
    /// The pods of one owner follow each other in an inventory, so one decision serves them all.
    last: Option<(&'a Workload, Rc<NextPod<'a>>)>,
}

impl<'a> Forecaster<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        workloads: &'a BTreeMap<ObjectRef, Workload>,
        limit_ranges: &'a LimitRanges,
        level: Mode,
    ) -> Self {
        Self {
            snapshot,
            workloads,
            limit_ranges,
            level,
            last: None,
        }
    }

    /// What the pod's own controller would make if the pod went now.
    pub fn successor(&mut self, running: &RunningPod) -> Forecast<'a> {
        let next = self.made_by(self.owner_of(running).or_else(|| self.top_owner_of(running)), running);
        match running.owner_kind {
            _ if running.pod.claims_to_be_mirror => Forecast::Unknown(Unknown::Mirror, next),
            OwnerKind::Nothing => Forecast::Unknown(Unknown::NoController, next),
            OwnerKind::Other if !running.pod.claims_to_be_daemon => Forecast::Unknown(Unknown::OtherController, next),
            _ => Forecast::Known(next),
        }
    }

    /// What the next rollout would make.
    pub fn after_rollout(&mut self, running: &RunningPod) -> Rc<NextPod<'a>> {
        self.made_by(self.top_owner_of(running).or_else(|| self.owner_of(running)), running)
    }

    /// The stored pod, sent again as it is. Usher takes back what it once added, and decides anew.
    pub fn resubmitted(&self, running: &RunningPod, role: Role) -> NextPod<'a> {
        let mut pod = running.pod.clone();
        if role == Role::Ordinary {
            pod.node_name.clear();
        }
        let mut context = Context::new(self.snapshot, &running.pod.namespace, role);
        context.level = self.level;
        NextPod {
            preview: preview(context, pod),
            requests: running.requests.clone(),
            priority: PodPriority::of(running, self.snapshot),
            is_from_template: false,
        }
    }

    pub fn of_template(&self, workload: &Workload, plugin: ResourcePlugin<'_>) -> NextPod<'a> {
        let mut next = workload.template.clone();
        self.complete(&mut next, plugin);
        let mut context = Context::new(self.snapshot, &next.pod.namespace, Role::of_manifest(workload.carrier));
        (context.level, context.has_stored_record) = (self.level, true);
        let preview = preview(context, next.pod.clone());
        next.pod
            .scheduling
            .priority_class
            .clone_from(&preview.admitted.scheduling.priority_class);
        NextPod {
            preview,
            priority: PodPriority::of(&next, self.snapshot),
            requests: next.requests,
            is_from_template: true,
        }
    }

    /// The pod with this admitted spec, as the scheduler will see it, and the tolerations that it owes to the plugin.
    pub fn of_spec(
        &self,
        subject: &ObjectRef,
        spec: &PodSpec,
        plugin: ResourcePlugin<'_>,
    ) -> anyhow::Result<(RunningPod, Vec<Toleration>)> {
        // Under its own name, a pod that exists already does not compete with itself for room.
        let name = (subject.kind == ApiKind::POD.name).then_some(&subject.name);
        let metadata = json!({"name": name, "namespace": subject.namespace});
        let mut next = parse(&format!(r#"{{"metadata":{metadata},"spec":{}}}"#, spec.to_json()?))?;
        let of_plugin = self.complete(&mut next, plugin);
        Ok((next, of_plugin))
    }

    /// Adds default requests, the runtime class's overhead and the plugin's tolerations, and returns those.
    fn complete(&self, next: &mut RunningPod, plugin: ResourcePlugin<'_>) -> Vec<Toleration> {
        let class = self.snapshot.runtime_classes.get(&next.pod.runtime_class);
        next.complete(
            &self.limit_ranges.default_requests(&next.pod.namespace),
            class.map(AsRef::as_ref),
        );
        let of_plugin = plugin.tolerations_for(&next.pod);
        next.pod.scheduling.tolerations.extend_from_slice(&of_plugin);
        of_plugin
    }

    fn owner_of(&self, running: &RunningPod) -> Option<&'a Workload> {
        let (kind, name) = running.made_from.as_ref()?;
        self.workloads
            .get(&ObjectRef::new(&running.pod.namespace, kind.name, name))
    }

    fn top_owner_of(&self, running: &RunningPod) -> Option<&'a Workload> {
        running
            .made_from
            .as_ref()
            .and_then(|_| self.workloads.get(&running.workload))
    }

    fn made_by(&mut self, owner: Option<&'a Workload>, running: &RunningPod) -> Rc<NextPod<'a>> {
        let Some(owner) = owner else {
            return self
                .resubmitted(running, Role::of_stored(&self.snapshot.options, &running.pod))
                .into();
        };
        if let Some((last, next)) = &self.last
            && ptr::eq(*last, owner)
        {
            return next.clone();
        }
        let next = Rc::new(self.of_template(owner, ResourcePlugin::ShownBy(&running.pod)));
        self.last = Some((owner, next.clone()));
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_successor_is_known_only_where_a_built_in_controller_makes_it() {
        let (snapshot, workloads, limit_ranges) = (Snapshot::default(), BTreeMap::new(), LimitRanges::default());
        let mut forecaster = Forecaster::new(&snapshot, &workloads, &limit_ranges, Mode::Enforce);
        let owned_by = |api_version, kind| json!([{"apiVersion": api_version, "kind": kind, "controller": true}]);
        for (owners, unknown) in [
            (json!([]), Some(Unknown::NoController)),
            (owned_by("apps/v1", "StatefulSet"), None),
            (owned_by("apps/v1", "DaemonSet"), None),
            (
                owned_by("apps.kruise.io/v1", "StatefulSet"),
                Some(Unknown::OtherController),
            ),
        ] {
            let running = parse(&json!({"metadata": {"ownerReferences": owners}}).to_string()).unwrap();
            assert_eq!(forecaster.successor(&running).unknown(), unknown, "{owners}");
        }
    }
}
