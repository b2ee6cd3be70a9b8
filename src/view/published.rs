//! What a tenant reads. It is made from the namespace's own policies alone, so it names nobody else's.

use std::sync::Arc;

use foldhash::HashSet;

use super::limits::{in_words, only_tolerations};
use crate::{
    api::{Mode, PolicyView, PoolView, Summary},
    decision::Limits,
    matching::Labels,
    snapshot::{NamespaceDefaults, Policy, Pool, PoolRef},
    text::listing,
};

/// Each namespace has an object, so these bound what one policy can make the API server store.
pub const MAX_POLICIES: usize = 32;
const MAX_POOLS: usize = 32;

pub fn of_policy(policy: &Policy) -> PolicyView {
    let senders = match (policy.is_for(false), policy.is_for(true)) {
        (true, true) => "all pods",
        (true, false) => "pods of no DaemonSet",
        (false, _) => "DaemonSet pods",
    };
    let pods = match policy.pod_selector().filter(|selector| !selector.0.is_empty()) {
        Some(selector) => format!("{senders} with {selector}"),
        None => senders.to_owned(),
    };
    let has_pools = !policy.pools.is_empty();
    PolicyView {
        name: policy.name.clone(),
        mode: policy.mode.as_str().to_owned(),
        pods,
        exempt: policy.is_exempt.then_some(true),
        pools: has_pools.then(|| policy.pools.iter().take(MAX_POOLS).map(of_pool).collect()),
        attraction: has_pools.then(|| policy.attraction.to_string()),
        limits: Some(in_words(&Limits::written_in(&[policy]))).filter(|limits| !limits.is_empty()),
        contact: policy.contact.clone(),
        expires_at: policy.expires_at.map(|time| time.to_string()),
        when_unavailable: policy.when_unavailable.map(|choice| choice.to_string()),
    }
}

fn of_pool(listed @ PoolRef { pool, is_opt_in, .. }: &PoolRef) -> PoolView {
    PoolView {
        name: pool.name.clone(),
        nodes: pool.nodes.selector.to_string(),
        reserved_for: pool.is_reserved().then(|| pool.reservations().collect()),
        requires: (!pool.requires.is_empty()).then(|| pool.requires.to_string()),
        without_request: listed.is_without_request.then_some(true),
        opt_in_with: is_opt_in.then(|| pool.tolerations.iter().map(Into::into).collect()),
    }
}

pub fn summary(policies: &[Arc<Policy>], defaults: &NamespaceDefaults, is_exempt: bool) -> Summary {
    let is_for_plain_pods = |policy: &&Policy| policy.matches_pod(&Labels::default(), false);
    let of_plain_pods: Vec<_> = policies.iter().map(Arc::as_ref).filter(is_for_plain_pods).collect();
    if is_exempt || of_plain_pods.iter().any(|policy| policy.is_exempt) {
        return Summary {
            pools: "any".to_owned(),
            opt_in: "none".to_owned(),
            limits: "none (exempt)".to_owned(),
        };
    }

    let (mut pools, mut opt_in) = (Vec::new(), Vec::new());
    let mut seen = HashSet::default();
    for policy in policies {
        for listed in policy.pools.iter().filter(|listed| seen.insert(&listed.pool.name)) {
            let is_own_choice = listed.is_opt_in || policy.mode != Mode::Enforce;
            let column = if is_own_choice { &mut opt_in } else { &mut pools };
            column.push(with_conditions(policy, &listed.pool, is_own_choice));
            if listed.is_without_request {
                opt_in.push(format!(
                    "{} (with no request; select {})",
                    listed.pool.name, listed.pool.nodes.selector
                ));
            }
        }
    }
    let enforced: Vec<_> = of_plain_pods
        .into_iter()
        .filter(|policy| policy.mode == Mode::Enforce)
        .collect();
    let mut limits = in_words(&Limits::enforced_by(&enforced));
    if !defaults.whitelist.is_empty() {
        limits.push(only_tolerations(&defaults.whitelist));
    }
    Summary {
        pools: listing(pools).to_string(),
        opt_in: listing(opt_in).to_string(),
        limits: listing(limits).joined_by("; ").to_string(),
    }
}

fn with_conditions(policy: &Policy, pool: &Pool, is_own_choice: bool) -> String {
    let mut conditions = Vec::new();
    if is_own_choice {
        conditions.push(format!("tolerate {}", listing(&pool.tolerations)));
    }
    conditions.extend(pool.reservations().next().map(|first| format!("for {first}")));
    conditions.extend((!pool.requires.is_empty()).then(|| format!("with {}", pool.requires)));
    if !policy.matches_pod(&Labels::default(), false) {
        conditions.push("some pods".to_owned());
    }
    conditions.extend(policy.expires_at.map(|time| format!("until {time}")));
    if conditions.is_empty() {
        return pool.name.clone();
    }
    format!("{} ({})", pool.name, conditions.join("; "))
}

/// What a published policy brings, as `explain` shows it to a tenant.
pub fn contributions_of(policy: &PolicyView) -> Vec<String> {
    let mut brings = vec![format!("for {}, in {} mode", policy.pods, policy.mode)];
    for pool in policy.pools.iter().flatten() {
        let reserved = pool
            .reserved_for
            .as_ref()
            .map(|all| format!(", for {}", all.join(" or ")))
            .unwrap_or_default();
        let opt_in = if pool.opt_in_with.is_some() {
            ", for pods that opt in"
        } else {
            ""
        };
        let requires = pool
            .requires
            .as_ref()
            .map(|values| format!(", with {values}"))
            .unwrap_or_default();
        brings.push(format!(
            "pool {} ({}){reserved}{opt_in}{requires}",
            pool.name, pool.nodes
        ));
    }
    brings.extend(policy.limits.iter().flatten().cloned());
    brings.extend(policy.expires_at.iter().map(|time| format!("expires at {time}")));
    brings
}
