//! What keeps a policy's pools from being chosen as its author meant.

use std::{collections::BTreeMap, sync::Arc};

use super::inputs::{entitlements::Entitlements, settings::Entry};
use crate::{
    api::Attraction,
    matching::{Effect, Pattern, Toleration, affinity::MAX_TERMS, merge::merge},
    snapshot::{Policy, Pool, PoolRef},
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

    let counts = chosen_together(policy).map(|pools| merge(pools.iter().map(|pool| &pool.nodes)).len());
    counts.max().filter(|&most| most > MAX_TERMS)
}

/// The first two that a pod would go to together, and that require different values.
pub fn disagreeing_pools(policy: &Policy) -> Option<(Arc<Pool>, Arc<Pool>)> {
    chosen_together(policy).find_map(|mut pools| {
        pools.retain(|pool| !pool.requires.is_empty());
        let mut pairs = (0..pools.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let (earlier, later) =
            pairs.find(|&(earlier, later)| !pools[earlier].requires.agrees_with(&pools[later].requires))?;
        Some((pools[earlier].clone(), pools[later].clone()))
    })
}

/// A pod goes to all the ordinary pools, or to all that are reserved for its need.
fn chosen_together(policy: &Policy) -> impl Iterator<Item = Vec<&Arc<Pool>>> {
    let mut by_need = BTreeMap::<_, Vec<_>>::new();
    for PoolRef { pool, .. } in policy.pools.iter().filter(|listed| !listed.is_opt_in) {
        let needs = pool.resources.iter().chain(&pool.device_classes).map(Some);
        for need in needs.chain((!pool.is_reserved()).then_some(None)) {
            by_need.entry(need).or_default().push(pool);
        }
    }
    by_need.into_values()
}
