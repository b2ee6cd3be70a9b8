//! What a pod meets on its whole way through the API server: its defaults, Usher, both again, the verdict.

use super::{
    change::{self, Change},
    context::{Context, Role},
    effective::EffectivePolicy,
    mutate::mutate,
    tolerations::Removal,
    validate::validate,
    verdict::Verdict,
};
use crate::objects::{Pod, PodCarrier, Scheduling, defaults};

pub struct Preview<'a> {
    context: Context<'a>,
    /// The pod with Kubernetes' own additions, and none of Usher's.
    pub submitted: Scheduling,
    pub admitted: Pod,
    removals: Vec<Removal>,
    pub verdict: Verdict,
}

pub fn preview(mut context: Context<'_>, mut pod: Pod) -> Preview<'_> {
    let runtime_class = context.runtime_class(&pod);
    let default_priority = context.snapshot.global_default_priority.as_deref();
    let mut removals = Vec::new();
    let mut submitted = pod.clone();
    if context.role == Role::DaemonTemplate {
        let mutation = mutate(&context, &pod);
        pod.scheduling = mutation.scheduling;
        removals = mutation.removals;
        context.role = Role::Daemon;
        defaults::add_daemon_tolerations(&mut pod);
        defaults::add_daemon_tolerations(&mut submitted);
    }
    defaults::add_plugin_defaults(&mut submitted, runtime_class, default_priority);
    for _pass in 0..2 {
        defaults::add_plugin_defaults(&mut pod, runtime_class, default_priority);
        let mutation = mutate(&context, &pod);
        removals.extend(mutation.removals);
        if pod.scheduling == mutation.scheduling {
            break;
        }
        pod.scheduling = mutation.scheduling;
    }
    removals.dedup();
    Preview {
        verdict: validate(&context, &pod),
        context,
        submitted: submitted.scheduling,
        admitted: pod,
        removals,
    }
}

impl Preview<'_> {
    pub fn changes(&self) -> Vec<Change> {
        let effective = EffectivePolicy::new(
            &self.context,
            &self.admitted,
            &self.verdict.policies,
            self.context.level,
        );
        change::between(&effective, &self.submitted, &self.admitted.scheduling)
    }

    pub fn warnings(&self, carrier: PodCarrier) -> Vec<String> {
        let removals = self.removals.iter().map(Removal::to_string);
        removals.chain(self.verdict.warnings(carrier)).collect()
    }
}
