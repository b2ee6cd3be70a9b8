//! The pod that would be made in a running one's place, and what it would meet at admission.

use std::{ptr, rc::Rc};

use super::{PodPriority, Preview, RunningPod, Workload};
use crate::{
    analysis::Inventory,
    api::Mode,
    decision::{Context, Role},
    forecast,
    objects::{ObjectRef, Resources, Scheduling, defaults},
    snapshot::Snapshot,
};

pub struct Replacement<'a> {
    pub preview: Preview<'a>,
    pub requests: Resources,
    pub priority: PodPriority,
    /// It comes from the owner's template, and not from the pod as it was admitted.
    pub is_from_template: bool,
}

impl<'a> Replacement<'a> {
    /// Usher takes back what it once added, and decides again.
    pub fn of_stored(snapshot: &'a Snapshot, running: &RunningPod, role: Role, level: Mode) -> Self {
        let mut pod = running.pod.clone();
        if role == Role::Ordinary {
            pod.node_name.clear();
        }
        let mut context = Context::new(snapshot, &running.pod.namespace, role);
        context.level = level;
        Self {
            preview: forecast::preview(context, pod),
            requests: running.requests.clone(),
            priority: PodPriority::of(running, snapshot),
            is_from_template: false,
        }
    }

    /// `sibling` is a pod that was made from the template.
    pub fn of_template(
        snapshot: &'a Snapshot,
        inventory: &Inventory,
        workload: &Workload,
        sibling: Option<&RunningPod>,
        level: Mode,
    ) -> Self {
        let mut next = workload.template.clone();
        let namespace = &workload.template.pod.namespace;
        let class = snapshot.runtime_classes.get(&next.pod.runtime_class);
        next.complete(&inventory.default_requests(namespace), class.map(AsRef::as_ref));
        // The sibling shows whether the API server adds these.
        let mut of_plugin = defaults::extended_resource_tolerations(&next.pod);
        of_plugin.retain(|one| sibling.is_some_and(|sibling| sibling.pod.scheduling.tolerations.contains(one)));
        next.pod.scheduling.tolerations.extend(of_plugin);
        let mut context = Context::new(snapshot, namespace, Role::of_manifest(workload.carrier));
        (context.level, context.has_stored_record) = (level, true);
        let preview = forecast::preview(context, next.pod.clone());
        next.pod
            .scheduling
            .priority_class
            .clone_from(&preview.admitted.scheduling.priority_class);
        Self {
            preview,
            priority: PodPriority::of(&next, snapshot),
            requests: next.requests,
            is_from_template: true,
        }
    }

    pub fn scheduling(&self) -> &Scheduling {
        &self.preview.admitted.scheduling
    }

    /// The first violation, as a denial words it.
    pub fn denial(&self) -> Option<String> {
        self.preview.verdict.violations.first().map(ToString::to_string)
    }
}

/// Decides once for all the pods of one owner, which follow each other in an inventory.
pub struct Replacements<'a> {
    snapshot: &'a Snapshot,
    inventory: &'a Inventory,
    level: Mode,
    last: Option<(&'a Workload, Rc<Replacement<'a>>)>,
}

impl<'a> Replacements<'a> {
    pub fn new(snapshot: &'a Snapshot, inventory: &'a Inventory, level: Mode) -> Self {
        Self {
            snapshot,
            inventory,
            level,
            last: None,
        }
    }

    /// What the pod's own controller would make if the pod went now.
    pub fn of(&mut self, running: &RunningPod) -> Rc<Replacement<'a>> {
        self.made_by(self.owner_of(running).or_else(|| self.top_owner_of(running)), running)
    }

    /// What the next rollout would make.
    pub fn after_rollout(&mut self, running: &RunningPod) -> Rc<Replacement<'a>> {
        self.made_by(self.top_owner_of(running).or_else(|| self.owner_of(running)), running)
    }

    fn owner_of(&self, running: &RunningPod) -> Option<&'a Workload> {
        let (kind, name) = running.made_from.as_ref()?;
        self.inventory
            .workloads
            .get(&ObjectRef::new(&running.pod.namespace, kind, name))
    }

    fn top_owner_of(&self, running: &RunningPod) -> Option<&'a Workload> {
        running
            .made_from
            .as_ref()
            .and_then(|_| self.inventory.workloads.get(&running.workload))
    }

    fn made_by(&mut self, owner: Option<&'a Workload>, running: &RunningPod) -> Rc<Replacement<'a>> {
        let Some(owner) = owner else {
            let role = Role::of_stored(&self.snapshot.options, &running.pod);
            return Replacement::of_stored(self.snapshot, running, role, self.level).into();
        };
        self.last.take_if(|(last, _)| !ptr::eq(*last, owner));
        let make = || {
            (
                owner,
                Replacement::of_template(self.snapshot, self.inventory, owner, Some(running), self.level).into(),
            )
        };
        self.last.get_or_insert_with(make).1.clone()
    }
}
