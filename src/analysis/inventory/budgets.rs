//! What the Eviction API would say, by the PodDisruptionBudgets.

use std::collections::BTreeMap;

use foldhash::HashMap;
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};

use crate::{
    forecast::{RunningPod, share_of},
    matching::Selector,
    objects::{FieldError, parse, selector_of},
    text::{Listing, listing},
};

/// By namespace and name.
#[derive(Default)]
pub struct Budgets(HashMap<String, BTreeMap<String, Budget>>);

struct Budget {
    selector: Selector,
    spec: PodDisruptionBudgetSpec,
    /// From its status, which a manifest lacks.
    reported: Option<Allowance>,
}

#[derive(Clone, Copy)]
struct Allowance {
    disruptions: i64,
    is_met: bool,
}

impl Budgets {
    pub fn add(&mut self, json: &str) -> Result<(), FieldError> {
        let PodDisruptionBudget { metadata, spec, status } = parse(json)?;
        let spec = spec.unwrap_or_default();
        // With no selector it is for no pod, and with an empty one for all.
        if let Some(selector) = spec.selector.as_ref().map(selector_of) {
            let reported = status.map(|status| Allowance {
                disruptions: status.disruptions_allowed.into(),
                is_met: status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy,
            });
            let of_namespace = self
                .0
                .entry(metadata.namespace.unwrap_or("default".to_owned()))
                .or_default();
            of_namespace.insert(
                metadata.name.unwrap_or_default(),
                Budget {
                    selector,
                    spec,
                    reported,
                },
            );
        }
        Ok(())
    }
}

impl Budget {
    fn allowance(&self, of_namespace: &[RunningPod]) -> Allowance {
        self.reported.unwrap_or_else(|| {
            let covered = of_namespace
                .iter()
                .filter(|one| !one.pod.is_terminating && self.selector.matches(&one.pod.labels));
            let (all, healthy) = covered.fold((0, 0), |(all, healthy), one| {
                (all + 1, healthy + i64::from(one.is_ready))
            });
            let count = |given| share_of(given, all);
            let unavailable = self.spec.max_unavailable.as_ref().map(|given| all - count(given));
            let desired = unavailable.or(self.spec.min_available.as_ref().map(count)).unwrap_or(0);
            Allowance {
                disruptions: healthy - desired,
                is_met: desired > 0 && healthy >= desired,
            }
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BudgetRefusal {
    #[error("PodDisruptionBudget {0:?} allows no further disruption")]
    Spent(String),
    #[error("it has several PodDisruptionBudgets ({0}), and Kubernetes evicts no such pod")]
    Several(Listing),
}

/// Follows the budgets through a series of evictions.
pub struct Ledger<'a> {
    budgets: &'a Budgets,
    /// Sorted by namespace.
    pods: &'a [RunningPod],
    left: HashMap<(&'a str, &'a str), Allowance>,
}

impl<'a> Ledger<'a> {
    pub fn new(budgets: &'a Budgets, pods: &'a [RunningPod]) -> Self {
        Self {
            budgets,
            pods,
            left: HashMap::default(),
        }
    }

    fn covering(&self, running: &RunningPod) -> Vec<(&'a String, &'a Budget)> {
        let of_namespace = self.budgets.0.get(&running.pod.namespace).into_iter().flatten();
        // The API server lets a pod that has not started go, whatever its budget.
        of_namespace
            .filter(|(_, budget)| !running.is_starting && budget.selector.matches(&running.pod.labels))
            .collect()
    }

    fn allowance(&mut self, namespace: &'a str, name: &'a str, budget: &Budget) -> &mut Allowance {
        self.left.entry((namespace, name)).or_insert_with(|| {
            let from = &self.pods[self.pods.partition_point(|one| *one.pod.namespace < *namespace)..];
            budget.allowance(&from[..from.partition_point(|one| one.pod.namespace == namespace)])
        })
    }

    /// Why the pod's eviction would be refused.
    pub fn refusal(&mut self, running: &'a RunningPod) -> Option<BudgetRefusal> {
        match *self.covering(running).as_slice() {
            [] => None,
            [(name, budget)] => {
                let left = *self.allowance(&running.pod.namespace, name, budget);
                let spares_unready =
                    left.is_met || budget.spec.unhealthy_pod_eviction_policy.as_deref() == Some("AlwaysAllow");
                let is_allowed = left.disruptions > 0 || (!running.is_ready && spares_unready);
                (!is_allowed).then(|| BudgetRefusal::Spent(name.clone()))
            }
            ref several => Some(BudgetRefusal::Several(listing(several.iter().map(|(name, _)| name)))),
        }
    }

    /// `by` is -1 for an eviction, and 1 once a replacement makes up for it.
    pub fn change(&mut self, running: &'a RunningPod, by: i64) {
        for (name, budget) in self.covering(running) {
            self.allowance(&running.pod.namespace, name, budget).disruptions += by * i64::from(running.is_ready);
        }
    }
}
