//! What a pod counts for in a ResourceQuota, beside its requests.

use super::requests::limits;
use crate::objects::{Pod, Resources};

#[derive(Clone, Debug, Default)]
pub struct Charge {
    pub limits: Resources,
    /// Those of `requests.cpu`, `requests.memory`, `limits.cpu` and `limits.memory` that some container does not set.
    pub unset: Vec<&'static str>,
    pub is_best_effort: bool,
    pub has_deadline: bool,
}

impl Charge {
    pub(super) fn of(pod: &Pod, overhead: Option<&Resources>, has_deadline: bool) -> Self {
        let mut unset = Vec::new();
        // A pod with resources of its own need not give its containers any.
        if pod.shared_resources.iter().next().is_none() {
            let all = || {
                pod.containers
                    .iter()
                    .chain(&pod.init_containers)
                    .map(|container| &container.resources)
            };
            for (name, request, limit) in [
                ("cpu", "requests.cpu", "limits.cpu"),
                ("memory", "requests.memory", "limits.memory"),
            ] {
                if all().any(|resources| resources.requests.get(name).or(resources.limits.get(name)).is_none()) {
                    unset.push(request);
                }
                if all().any(|resources| resources.limits.get(name).is_none()) {
                    unset.push(limit);
                }
            }
        }
        let mut asked = pod.resources().chain(pod.shared_resources.iter());
        Self {
            limits: limits(pod, overhead),
            unset,
            is_best_effort: !asked.any(|(name, amount)| matches!(name, "cpu" | "memory") && amount.is_positive()),
            has_deadline,
        }
    }
}
