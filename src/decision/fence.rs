//! Step 7: keeping a pod out of the pools that its entitled tolerations happen to open.

use super::{case::Case, choice::Choice, listing};
use crate::{
    api::Attraction,
    matching::{
        Labels, Toleration,
        affinity::{self, AnyOf, Copies, Impossible},
    },
    objects::Scheduling,
    snapshot::Pool,
};

/// All that the pod's node must meet: the attraction, then a fence for each opened pool.
#[derive(Default)]
pub struct Conditions<'a> {
    sets: Vec<AnyOf<'a>>,
    reasons: Vec<Reason<'a>>,
}

enum Reason<'a> {
    Inside(Vec<&'a Pool>),
    Outside(&'a Pool),
}

pub fn conditions<'a>(case: &'a Case<'_>, choice: &Choice<'a>, tolerations: &[Toleration]) -> Conditions<'a> {
    let mut conditions = Conditions::default();
    if choice.attraction == Attraction::Required && !choice.pools.is_empty() {
        let pools: Vec<_> = choice.pools.iter().map(|listed| &*listed.pool).collect();
        conditions.sets.push(pools.iter().map(|pool| &pool.nodes).collect());
        conditions.reasons.push(Reason::Inside(pools));
    }
    // Kubernetes may add its tolerations at any later update, when the affinity is fixed.
    let in_time = tolerations.iter().chain(&case.grants.for_extended_resources);
    for pool in case.foreign_pools_opened_by(&in_time) {
        // A pool that the pod's own tolerations open is a violation instead.
        if pool.is_opened_by(&case.entitled()) {
            conditions.add_fence(case, pool);
        }
    }
    conditions
}

impl<'a> Conditions<'a> {
    /// Not the pool, or any granted pool that has all its blocking taints.
    pub fn add_fence(&mut self, case: &'a Case<'_>, pool: &'a Pool) {
        let siblings = case
            .grants
            .pools
            .iter()
            .filter(|granted| granted.has_blocking_taints_of(pool));
        self.sets.push(
            pool.nodes
                .complement()
                .chain(siblings.map(|sibling| &sibling.nodes))
                .collect(),
        );
        self.reasons.push(Reason::Outside(pool));
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    pub fn narrow(&self, scheduling: &Scheduling) -> Result<Option<Vec<Copies<'a>>>, Impossible> {
        affinity::narrow(&scheduling.node_selector, scheduling.required.as_deref(), &self.sets)
    }

    pub fn first_unmet_by(&self, labels: &Labels) -> Option<usize> {
        self.sets
            .iter()
            .position(|any_of| !any_of.iter().any(|set| set.selector.matches(labels)))
    }

    /// What a condition asks, to follow "the pod".
    pub fn describe(&self, index: usize) -> String {
        let spelled = |pool: &Pool| format!("{:?} ({})", pool.name, pool.nodes.selector);
        match &self.reasons[index] {
            Reason::Inside(pools) => {
                format!("must run in pool {}", listing(pools.iter().map(|pool| spelled(pool))))
            }
            Reason::Outside(pool) => format!("must stay out of pool {}", spelled(pool)),
        }
    }
}
