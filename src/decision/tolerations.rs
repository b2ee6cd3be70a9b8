//! The rules for the pod's own tolerations.

use std::{collections::BTreeMap, fmt, sync::Arc};

use super::{
    cause::Cause,
    effective::EffectivePolicy,
    time_limit,
    violation::{Field, Violation},
};
use crate::{
    api::Broad,
    matching::{Operator, Taint, Toleration},
    objects::defaults,
    snapshot::{Pool, opens_taint},
    text::listing,
};

/// Further tolerations with the same fault are only counted, which bounds what one pod costs.
const MAX_OF_A_CODE: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Creation,
    Update,
}

/// A toleration that `broad: Remove` dropped.
#[derive(PartialEq)]
pub struct Removal {
    toleration: Toleration,
    policy: String,
}

impl fmt::Display for Removal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { toleration, policy } = self;
        write!(
            f,
            "Usher removed the over-broad toleration {toleration}, as PlacementPolicy {policy:?} asks"
        )
    }
}

/// Why one toleration is to blame: the first pool that it helps to open, and how many in all.
struct Blame<'a> {
    pool: &'a Arc<Pool>,
    taint: &'a Taint,
    pools: usize,
}

/// The tolerations, by index, that open a pool which the entitled ones alone leave shut.
fn blame<'a>(effective: &EffectivePolicy<'a>, tolerations: &[Toleration]) -> BTreeMap<usize, Blame<'a>> {
    let mut blamed = BTreeMap::<usize, Blame<'a>>::new();
    for pool in effective.foreign_pools_opened_by(&tolerations.iter().chain(effective.entitlements.addable())) {
        let mut shut = pool.taints_apart_from(&effective.entitlements.all());
        shut.retain(|taint| taint.is_blocking());
        for (index, toleration) in tolerations.iter().enumerate() {
            if let Some(taint) = shut.iter().find(|taint| opens_taint(toleration, taint)) {
                let first = Blame { pool, taint, pools: 0 };
                blamed.entry(index).or_insert(first).pools += 1;
            }
        }
    }
    blamed
}

fn is_over_broad(effective: &EffectivePolicy<'_>, toleration: &Toleration) -> bool {
    toleration.key.is_empty() && !effective.settings.inject().any(|injected| injected == toleration)
}

pub fn remove_broad(effective: &EffectivePolicy<'_>, tolerations: &mut Vec<Toleration>) -> Vec<Removal> {
    let mut removals = Vec::new();
    let Some((Broad::Remove, policy)) = effective.settings.broad else {
        return removals;
    };
    let blamed = blame(effective, tolerations);
    for (index, toleration) in std::mem::take(tolerations).into_iter().enumerate() {
        let opens_by_wildcard = blamed.contains_key(&index) && *toleration.operator() != Operator::Equal;
        if opens_by_wildcard || is_over_broad(effective, &toleration) {
            removals.push(Removal {
                toleration,
                policy: policy.name.clone(),
            });
        } else {
            tolerations.push(toleration);
        }
    }
    removals
}

/// The violations among the tolerations whose index `is_checked`.
pub fn validate(
    effective: &EffectivePolicy<'_>,
    tolerations: &[Toleration],
    occasion: Occasion,
    is_checked: impl Fn(usize) -> bool,
) -> Vec<Violation> {
    let blamed = blame(effective, tolerations);
    let not_allowed = allow_lists(effective, occasion);
    let mut violations = Vec::new();
    let mut counts = BTreeMap::new();
    for (index, toleration) in tolerations.iter().enumerate().filter(|(index, _)| is_checked(*index)) {
        let causes = [
            too_broad(effective, toleration),
            blamed.get(&index).map(|blame| not_granted(effective, blame)),
            not_allowed.as_ref().and_then(|check| check(toleration)),
            too_long(effective, toleration),
        ];
        for cause in causes.into_iter().flatten() {
            let count = counts.entry(cause.code()).or_insert(0);
            *count += 1;
            if *count <= MAX_OF_A_CODE {
                violations.push(Violation::new(Field::Toleration(index), cause));
            }
        }
    }
    for (code, count) in counts {
        if count > MAX_OF_A_CODE {
            violations.push(Violation::new(
                Field::Tolerations,
                Cause::More(code, count - MAX_OF_A_CODE),
            ));
        }
    }
    violations
}

fn too_broad(effective: &EffectivePolicy<'_>, toleration: &Toleration) -> Option<Cause> {
    let (broad, policy) = effective.settings.broad?;
    (broad != Broad::Allow && is_over_broad(effective, toleration)).then(|| Cause::Keyless {
        policy: policy.name.clone(),
    })
}

fn not_granted(effective: &EffectivePolicy<'_>, blame: &Blame<'_>) -> Cause {
    Cause::OpensPool {
        taint: blame.taint.clone(),
        pool: blame.pool.clone(),
        further_pools: blame.pools - 1,
        is_listed: effective
            .settings
            .entries
            .iter()
            .any(|entry| entry.pool.name == blame.pool.name),
        namespace: effective.context.namespace().to_owned(),
        granted: listing(effective.grants.pools.iter().map(|pool| &pool.name)),
    }
}

pub fn too_long(effective: &EffectivePolicy<'_>, toleration: &Toleration) -> Option<Cause> {
    let (limit, policy) = time_limit::exceeded(&effective.settings, &effective.grants, toleration)?;
    Some(Cause::TooLong {
        duration: toleration.duration(),
        limit,
        policy: policy.name.clone(),
    })
}

/// Checks a toleration against the policy's allow list and the namespace's, if there is either.
fn allow_lists(effective: &EffectivePolicy<'_>, occasion: Occasion) -> Option<impl Fn(&Toleration) -> Option<Cause>> {
    let EffectivePolicy {
        context,
        pod,
        settings,
        grants,
        entitlements,
        ..
    } = effective;
    let whitelist = context.defaults().whitelist.as_slice();
    if settings.allow.is_none() && whitelist.is_empty() {
        return None;
    }
    let is_from_kubernetes = defaults::added_by_kubernetes(pod, context.role.is_daemon(), context.runtime_class(pod));

    Some(move |toleration: &Toleration| {
        let covers = |entry: &Toleration| entry.covers(toleration);
        let for_resources = &entitlements.for_resources;
        let for_resource = for_resources.binary_search_by_key(&&toleration.key, |entitled| &entitled.key);
        // Kubernetes never lengthens its default tolerations afterwards.
        let is_lengthened = occasion == Occasion::Update
            && defaults::is_default_toleration(toleration)
            && toleration.duration() > defaults::DEFAULT_DURATION;
        let of_pools = grants.pools.iter().flat_map(|pool| &pool.tolerations);
        if (is_from_kubernetes(toleration) && !is_lengthened)
            || grants.has_taint_named_by(toleration)
            || for_resource.is_ok_and(|index| covers(&for_resources[index]))
            || of_pools.chain(settings.inject()).any(covers)
        {
            return None;
        }
        let (policy, allowed) = match settings.allow {
            Some((allow, policy)) if !allow.iter().any(covers) => (Some(policy.name.clone()), allow),
            _ if whitelist.is_empty() || whitelist.iter().chain(&entitlements.injected).any(covers) => return None,
            _ => (None, whitelist),
        };
        Some(Cause::NotAllowed {
            toleration: toleration.clone(),
            policy,
            allowed: listing(allowed),
        })
    })
}
