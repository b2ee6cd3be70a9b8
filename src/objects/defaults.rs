//! The tolerations that Kubernetes itself adds to pods, which the decision must recognize.

use foldhash::HashSet;

use super::{cluster::RuntimeClass, pod::Pod};
use crate::matching::{Effect, Operator, Taint, Toleration, TolerationDuration};

const DEFAULT_SECONDS: i64 = 300;
pub const DEFAULT_DURATION: TolerationDuration = TolerationDuration::Seconds(DEFAULT_SECONDS);
/// Clusters configure the seconds of the default tolerations, but not to hours.
pub const LONGEST_DEFAULT_SECONDS: i64 = 3600;
pub const NODE_FAILURES: [&str; 2] = [Taint::NOT_READY, Taint::UNREACHABLE];
const MEMORY_PRESSURE: &str = "node.kubernetes.io/memory-pressure";

pub fn add_default_tolerations(tolerations: &mut Vec<Toleration>) {
    for default in node_failure_tolerations(DEFAULT_SECONDS) {
        if !tolerations.iter().any(|own| own.reaches(&default.key, &default.effect)) {
            tolerations.push(default);
        }
    }
}

/// Whether it matches a taint of a node that is not ready or cannot be reached.
pub fn is_for_node_failure(toleration: &Toleration) -> bool {
    NODE_FAILURES
        .iter()
        .any(|key| toleration.reaches(key, &Effect::NoExecute))
}

/// The tolerations that the `ExtendedResourceToleration` plugin adds, where it is on.
pub fn extended_resource_tolerations(pod: &Pod) -> Vec<Toleration> {
    let names = pod.extended_resources().into_iter();
    names.map(|name| Toleration::exists(name, Effect::NoSchedule)).collect()
}

pub fn daemon_tolerations(pod: &Pod) -> Vec<Toleration> {
    let conditions = [
        "node.kubernetes.io/disk-pressure",
        MEMORY_PRESSURE,
        "node.kubernetes.io/pid-pressure",
        Taint::UNSCHEDULABLE,
    ];
    let network = pod.host_network.then_some("node.kubernetes.io/network-unavailable");
    let mut all = Vec::from(NODE_FAILURES.map(|key| Toleration::exists(key, Effect::NoExecute)));
    for key in conditions.into_iter().chain(network) {
        all.push(Toleration::exists(key, Effect::NoSchedule));
    }
    all
}

/// The default tolerations, with these seconds.
pub fn node_failure_tolerations(seconds: i64) -> [Toleration; 2] {
    NODE_FAILURES.map(|key| Toleration {
        seconds: Some(seconds),
        ..Toleration::exists(key, Effect::NoExecute)
    })
}

/// Whether it could be a default toleration.
pub fn is_default_toleration(toleration: &Toleration) -> bool {
    NODE_FAILURES.contains(&toleration.key.as_str())
        && *toleration.operator() == Operator::Exists
        && toleration.effect == Effect::NoExecute
        && toleration.duration() <= TolerationDuration::Seconds(LONGEST_DEFAULT_SECONDS)
}

/// The tolerations that some part of Kubernetes may add to a pod.
pub struct AddedByKubernetes<'a> {
    exact: HashSet<Toleration>,
    of_runtime_class: &'a [Toleration],
}

impl<'a> AddedByKubernetes<'a> {
    pub fn to(pod: &Pod, is_daemon: bool, runtime_class: Option<&'a RuntimeClass>) -> Self {
        let mut exact: HashSet<_> = extended_resource_tolerations(pod).into_iter().collect();
        if is_daemon {
            exact.extend(daemon_tolerations(pod));
        }
        // The `PodTolerationRestriction` plugin adds this to every pod that is not BestEffort.
        if pod
            .resources()
            .any(|(name, amount)| matches!(name, "cpu" | "memory") && amount.is_positive())
        {
            exact.insert(Toleration::exists(MEMORY_PRESSURE, Effect::NoSchedule));
        }
        let of_runtime_class = runtime_class.map_or(&[][..], |class| &class.tolerations);
        Self {
            exact,
            of_runtime_class,
        }
    }

    pub fn includes(&self, toleration: &Toleration) -> bool {
        is_default_toleration(toleration)
            || self.exact.contains(toleration)
            || self.of_runtime_class.iter().any(|added| added.covers(toleration))
    }
}
