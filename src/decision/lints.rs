//! What keeps a policy's pools from being chosen as its author meant.

use std::collections::BTreeMap;

use super::inputs::{entitlements::Entitlements, settings::Entry};
use crate::{
    api::Attraction,
    matching::{Effect, Pattern, Toleration, affinity::MAX_TERMS, merge::merge},
    snapshot::{Policy, Pool},
};

/// The `optIn` pools that no taint sets apart from what the policy gives each pod that could use them.
pub fn pools_closed_to_opting_in(policy: &Policy) -> impl Iterator<Item = &Pool> {
    // Which taints a partition has depends on the namespace.
    let is_known = |pool: &Pool| !pool.taints.iter().any(|taint| pool.follows_partition(taint));
    let opt_in = policy
        .pools
        .iter()
        .filter(move |listed| listed.is_opt_in && is_known(&listed.pool));
    opt_in.map(|listed| &*listed.pool).filter(move |pool| {
        let includes = |all: &[Pattern], some: &[Pattern]| some.iter().all(|name| all.contains(name));
        let is_granted_with_it = |other: &Pool| {
            let serves_too =
                includes(&other.resources, &pool.resources) && includes(&other.device_classes, &pool.device_classes);
            !other.is_reserved() || (pool.is_reserved() && serves_too)
        };
        let entitlements = Entitlements {
            entries: Entry::all_of(policy)
                .filter(|other| is_known(other.pool) && is_granted_with_it(other.pool))
                .collect(),
            granted: Vec::new(),
            injected: policy.inject.clone(),
            for_resources: match (pool.resources.as_slice(), pool.device_classes.as_slice()) {
                ([only], []) => vec![Toleration::exists(only.as_str(), Effect::NoSchedule)],
                _ => Vec::new(),
            },
        };
        pool.taints_apart_from(&entitlements.without_opt_in()).is_empty()
    })
}

/// How many terms a pod with no affinity of its own would need, if that is more than Usher makes.
pub fn terms_needed(policy: &Policy) -> Option<usize> {
    if policy.attraction != Attraction::Required || policy.pools.len() <= MAX_TERMS {
        return None;
    }
    // A pod goes to all the ordinary pools, or to all that are reserved for its need.
    let mut chosen_together = BTreeMap::<_, Vec<_>>::new();
    for listed in policy.pools.iter().filter(|listed| !listed.is_opt_in) {
        let pool = &listed.pool;
        let needs = pool.resources.iter().chain(&pool.device_classes).map(Some);
        for need in needs.chain((!pool.is_reserved()).then_some(None)) {
            chosen_together.entry(need).or_default().push(&pool.nodes);
        }
    }
    let counts = chosen_together.into_values().map(|sets| merge(sets).len());
    counts.max().filter(|&most| most > MAX_TERMS)
}
