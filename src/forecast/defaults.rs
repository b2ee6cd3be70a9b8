//! What the API server and the DaemonSet controller do to a pod.

use super::running::RunningPod;
use crate::{
    matching::Toleration,
    objects::{
        Pod, RuntimeClass, Scheduling,
        defaults::{self, add_default_tolerations, daemon_tolerations},
    },
};

/// The `Priority`, `DefaultTolerationSeconds` and `RuntimeClass` plugins, which every API server runs.
pub fn add_plugin_defaults(pod: &mut Pod, runtime_class: Option<&RuntimeClass>, default_priority: Option<&str>) {
    let scheduling = &mut pod.scheduling;
    if let (Some(default), "") = (default_priority, &*scheduling.priority_class) {
        default.clone_into(&mut scheduling.priority_class);
    }
    add_default_tolerations(&mut scheduling.tolerations);
    if let Some(class) = runtime_class {
        add_runtime_class(scheduling, class);
    }
}

pub fn add_runtime_class(scheduling: &mut Scheduling, class: &RuntimeClass) {
    scheduling.node_selector.fill_in(&class.node_selector);
    // The plugin drops what the class covers, so a timed toleration can give way to an endless one.
    scheduling
        .tolerations
        .retain(|own| !class.tolerations.iter().any(|wider| wider != own && wider.covers(own)));
    for toleration in &class.tolerations {
        if !scheduling.tolerations.iter().any(|own| own.covers(toleration)) {
            scheduling.tolerations.push(toleration.clone());
        }
    }
}

/// What the DaemonSet controller adds to each pod, replacing a timed one of the same spelling.
pub fn add_daemon_tolerations(pod: &mut Pod) {
    for added in daemon_tolerations(pod) {
        let tolerations = &mut pod.scheduling.tolerations;
        match tolerations.iter_mut().find(|own| own.identity() == added.identity()) {
            Some(own) => own.seconds = None,
            None => tolerations.push(added),
        }
    }
}

/// What the `ExtendedResourceToleration` plugin would add, and the pod lacks.
fn lacking_resource_tolerations(pod: &Pod) -> Vec<Toleration> {
    let mut lacking = defaults::extended_resource_tolerations(pod);
    lacking.retain(|added| !pod.scheduling.tolerations.iter().any(|own| own.covers(added)));
    lacking
}

/// What is known of the `ExtendedResourceToleration` plugin. No API says whether it is on, so stored pods must.
#[derive(Clone, Copy)]
pub enum ResourcePlugin<'a> {
    /// It counts only as far as this pod of the same template shows it. Nothing is evicted on a guess.
    ShownBy(&'a Pod),
    /// No stored pod shows that it is off. Whoever relies on that must say so.
    Assumed,
    /// For a proposal, which must fit the pod in either case.
    On,
    Off,
}

impl ResourcePlugin<'_> {
    pub fn unless_disproved_by(stored: &[RunningPod]) -> Self {
        if stored
            .iter()
            .all(|running| lacking_resource_tolerations(&running.pod).is_empty())
        {
            Self::Assumed
        } else {
            Self::Off
        }
    }

    pub fn tolerations_for(self, pod: &Pod) -> Vec<Toleration> {
        match self {
            Self::ShownBy(sibling) => {
                let mut shown = defaults::extended_resource_tolerations(pod);
                shown.retain(|one| sibling.scheduling.tolerations.contains(one));
                shown
            }
            Self::Assumed => lacking_resource_tolerations(pod),
            Self::On => defaults::extended_resource_tolerations(pod),
            Self::Off => Vec::new(),
        }
    }
}

/// What a DaemonSet's controller picks nodes by, going by the template as it is stored.
pub fn as_controller_sees(template: &Pod) -> Scheduling {
    let mut pod = template.clone();
    add_daemon_tolerations(&mut pod);
    pod.scheduling
}
