//! Step 5: which of the granted pools the pod goes to.

use std::{cmp::Reverse, ptr};

use super::{Code, Violation, case::Case, listing};
use crate::{
    api::Attraction,
    matching::{Taint, Toleration},
    snapshot::{Policy, Pool, PoolRef, opens_taint},
};

type Entry<'a> = (&'a PoolRef, &'a Policy);

#[derive(Default)]
pub struct Choice<'a> {
    /// By weight, then as listed.
    pub pools: Vec<&'a PoolRef>,
    pub attraction: Attraction,
}

impl<'a> Choice<'a> {
    pub fn make(case: &Case<'a>, own: &[Toleration]) -> Self {
        let candidates = candidates(case);
        let usual: Vec<_> = candidates
            .iter()
            .copied()
            .filter(|(listed, _)| !listed.is_opt_in)
            .collect();
        let (chosen, policy) = if case.context.role.is_daemon() && case.grants.needs.is_empty() {
            (spread(case, &usual, own), usual.first().map(|(_, policy)| *policy))
        } else {
            let opted_in: Vec<_> = candidates
                .into_iter()
                .filter(|(listed, _)| opts_in(case, listed, own))
                .collect();
            let mut chosen = if opted_in.is_empty() { usual } else { opted_in };
            let first = chosen.first().map(|(_, policy)| *policy);
            chosen.retain(|(_, policy)| first.is_some_and(|first| ptr::eq(first, *policy)));
            (chosen, first)
        };
        let Some(policy) = policy else { return Self::default() };
        let mut choice = Self {
            pools: chosen.into_iter().map(|(listed, _)| listed).collect(),
            attraction: policy.attraction,
        };
        choice
            .pools
            .sort_by_key(|listed| Reverse(preference(policy.attraction, listed)));
        choice
    }

    pub fn violation(&self, case: &Case<'_>) -> Option<Violation> {
        let needs = &case.grants.needs;
        let is_enforced = |&need| {
            case.context
                .snapshot
                .rules
                .reservation(need)
                .is_some_and(|mode| case.context.acts(mode))
        };
        let serves = |pool: &Pool| needs.iter().any(|&need| pool.is_reserved_for(need));
        if !self.pools.is_empty()
            || !needs.iter().any(is_enforced)
            || case.settings.listed_on_trial.iter().any(|listed| serves(&listed.pool))
        {
            return None;
        }
        let opt_ins: Vec<_> = case
            .grants
            .pools
            .iter()
            .filter(|pool| serves(pool))
            .map(|pool| &pool.name)
            .collect();
        let remedy = if opt_ins.is_empty() {
            let reserved = case.context.snapshot.rules.pools.iter().filter(|pool| serves(pool));
            format!(
                "namespace {:?} is granted no pool for that. Remove the request, or list one of these pools in a \
                 PlacementPolicy for this namespace: {}.",
                case.context.namespace(),
                listing(reserved.map(|pool| &pool.name))
            )
        } else {
            format!(
                "it has not opted in to a pool for that. Tolerate the taints that set one apart, or remove optIn \
                 from the policy: {}.",
                listing(opt_ins)
            )
        };
        let message = format!("asks for {}, and {remedy}", listing(needs));
        Some(Violation::new(Code::NoPoolForResource, "spec", message))
    }
}

/// The weight of the preferred term that a chosen pool gets, if it gets one.
pub fn preference(attraction: Attraction, listed: &PoolRef) -> Option<i32> {
    match attraction {
        Attraction::Required => listed.weight,
        Attraction::Preferred => listed.weight.or(Some(100)),
        Attraction::None => None,
    }
}

/// The granted pools that are reserved for most of the pod's needs or, with no needs, unreserved.
fn candidates<'a>(case: &Case<'a>) -> Vec<Entry<'a>> {
    let (needs, entries) = (&case.grants.needs, case.grants.entries.iter().copied());
    if needs.is_empty() {
        return entries.filter(|(listed, _)| !listed.pool.is_reserved()).collect();
    }
    let served = |(listed, _): &Entry<'_>| needs.iter().filter(|&&need| listed.pool.is_reserved_for(need)).count();
    let most = entries
        .clone()
        .map(|entry| served(&entry))
        .max()
        .filter(|&most| most > 0);
    entries.filter(|entry| Some(served(entry)) == most).collect()
}

fn opts_in(case: &Case<'_>, listed: &PoolRef, own: &[Toleration]) -> bool {
    if !listed.is_opt_in {
        return false;
    }
    let usual = case.grants.entries.iter().filter(|(other, _)| !other.is_opt_in);
    let entitled_anyway = usual
        .flat_map(|(other, _)| &other.pool.tolerations)
        .chain(case.settings.injected())
        .chain(&case.grants.for_extended_resources);
    let keyed = own.iter().filter(|toleration| !toleration.key.is_empty());
    tolerates_each(&keyed, &listed.pool.taints_apart_from(&entitled_anyway))
}

/// A DaemonSet goes to all its usual pools, and to each other granted pool that it tolerates itself.
fn spread<'a>(case: &Case<'a>, usual: &[Entry<'a>], own: &[Toleration]) -> Vec<Entry<'a>> {
    let given = usual
        .iter()
        .flat_map(|(listed, _)| &listed.pool.tolerations)
        .chain(case.settings.injected());
    let tolerates_itself = |pool: &Pool| {
        // It need not repeat what it is given anyway, unless nothing else sets the pool apart.
        let mut taints = pool.taints_apart_from(&given);
        if taints.is_empty() {
            taints = pool.taints.iter().collect();
        }
        if taints.iter().any(|taint| taint.is_blocking()) {
            taints.retain(|taint| taint.is_blocking());
        }
        tolerates_each(&own.iter(), &taints)
    };
    let entries = case.grants.entries.iter().copied();
    entries
        .filter(|(listed, _)| !(listed.is_opt_in || listed.pool.is_reserved()) || tolerates_itself(&listed.pool))
        .collect()
}

/// With no taint there is nothing to opt in with.
fn tolerates_each<'t>(own: &(impl Iterator<Item = &'t Toleration> + Clone), taints: &[&Taint]) -> bool {
    !taints.is_empty()
        && taints
            .iter()
            .all(|taint| own.clone().any(|toleration| opens_taint(toleration, taint)))
}
