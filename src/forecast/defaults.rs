//! What the API server and the DaemonSet controller do to a pod.

use crate::objects::{
    Pod, RuntimeClass,
    defaults::{add_default_tolerations, daemon_tolerations},
};

/// The `Priority`, `DefaultTolerationSeconds` and `RuntimeClass` plugins, which every API server runs.
pub fn add_plugin_defaults(pod: &mut Pod, runtime_class: Option<&RuntimeClass>, default_priority: Option<&str>) {
    let scheduling = &mut pod.scheduling;
    if let (Some(default), "") = (default_priority, &*scheduling.priority_class) {
        default.clone_into(&mut scheduling.priority_class);
    }
    add_default_tolerations(&mut scheduling.tolerations);
    let Some(class) = runtime_class else { return };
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
