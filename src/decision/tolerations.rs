//! Step 4: the rules for the pod's own tolerations.

use std::{collections::BTreeMap, sync::Arc};

use super::{Code, Violation, case::Case, listing};
use crate::{
    api::Broad,
    matching::{Effect, Operator, Pattern, Taint, Toleration, TolerationDuration},
    objects::defaults,
    snapshot::{NamespaceDefaults, Pool, opens_taint},
};

/// Further tolerations with the same fault are only counted, which bounds what one pod costs.
const MAX_OF_A_CODE: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Creation,
    Update,
}

/// Why one toleration is to blame: the first pool that it helps to open, and how many more.
struct Blame<'a> {
    pool: &'a Pool,
    taint: &'a Taint,
    further_pools: usize,
}

/// The tolerations, by index, that open a pool which the entitled ones alone leave shut.
fn blame<'a>(case: &'a Case<'_>, tolerations: &[Toleration]) -> BTreeMap<usize, Blame<'a>> {
    let mut blamed = BTreeMap::<usize, Blame<'a>>::new();
    for pool in case.foreign_pools_opened_by(&tolerations.iter().chain(case.may_be_given())) {
        let mut shut = pool.taints_apart_from(&case.entitled());
        shut.retain(|taint| taint.is_blocking());
        for (index, toleration) in tolerations.iter().enumerate() {
            if let Some(taint) = shut.iter().find(|taint| opens_taint(toleration, taint)) {
                let first = Blame {
                    pool,
                    taint,
                    further_pools: 0,
                };
                blamed
                    .entry(index)
                    .and_modify(|blame| blame.further_pools += 1)
                    .or_insert(first);
            }
        }
    }
    blamed
}

fn is_over_broad(case: &Case<'_>, toleration: &Toleration) -> bool {
    toleration.key.is_empty()
        && !case
            .settings
            .injected_by_policies()
            .any(|injected| injected == toleration)
}

/// Carries out `broad: Remove`, and returns a warning for each toleration that it drops.
pub fn remove_broad(case: &Case<'_>, tolerations: &mut Vec<Toleration>) -> Vec<String> {
    let Some((Broad::Remove, policy)) = case.settings.broad else {
        return Vec::new();
    };
    let blamed = blame(case, tolerations);
    let mut indexes = 0..;
    let removed = tolerations.extract_if(.., |own| {
        let is_to_blame = indexes.next().is_some_and(|index| blamed.contains_key(&index));
        is_over_broad(case, own) || (is_to_blame && own.operator != Operator::Equal)
    });
    removed
        .map(|own| {
            format!(
                "Usher removed the over-broad toleration {own}, as PlacementPolicy {:?} asks",
                policy.name
            )
        })
        .collect()
}

/// The limit that `maxSeconds` sets for this toleration, if it is over it.
fn exceeded_limit(case: &Case<'_>, toleration: &Toleration) -> Option<i64> {
    let (max, _) = case.settings.max_seconds?;
    let is_too_long = toleration.applies_to_eviction() && toleration.duration() > TolerationDuration::Seconds(max);
    // One that differs from an injected one only in its seconds is replaced or shadowed by it.
    let is_injected = || {
        case.settings
            .injected_by_policies()
            .any(|i| i.identity() == toleration.identity())
    };
    let is_spared = || case.context.role.is_daemon() || is_injected() || names_granted_taint(case, toleration);
    (is_too_long && !is_spared()).then_some(max)
}

fn names_granted_taint(case: &Case<'_>, toleration: &Toleration) -> bool {
    let mut taints = case.grants.pools.iter().flat_map(|pool| &pool.taints);
    taints.any(|taint| taint.key == toleration.key && opens_taint(toleration, taint))
}

/// Only a `NoExecute` toleration can carry seconds.
pub fn shortened_seconds(case: &Case<'_>, toleration: &Toleration) -> Option<i64> {
    exceeded_limit(case, toleration).filter(|_| toleration.effect == Effect::NoExecute)
}

pub fn shorten(case: &Case<'_>, tolerations: &mut [Toleration]) {
    for toleration in tolerations {
        toleration.seconds = shortened_seconds(case, toleration).or(toleration.seconds);
    }
}

/// The violations among the tolerations whose index `is_judged`.
pub fn judge(case: &Case<'_>, occasion: Occasion, is_judged: impl Fn(usize) -> bool) -> Vec<Violation> {
    let tolerations = &case.pod.scheduling.tolerations;
    let blamed = blame(case, tolerations);
    let not_allowed = allow_lists(case, occasion);
    let (mut violations, mut counts) = (Vec::new(), BTreeMap::<Code, usize>::new());
    for (index, toleration) in tolerations.iter().enumerate().filter(|(index, _)| is_judged(*index)) {
        let findings = [
            (Code::BroadToleration, too_broad(case, toleration)),
            (
                Code::PoolNotGranted,
                blamed.get(&index).map(|blame| not_granted(case, blame)),
            ),
            (
                Code::TolerationNotAllowed,
                not_allowed.as_ref().and_then(|check| check(toleration)),
            ),
            (Code::TolerationTooLong, too_long(case, toleration)),
        ];
        for (code, message) in findings
            .into_iter()
            .filter_map(|(code, message)| Some((code, message?)))
        {
            let count = counts.entry(code).or_default();
            *count += 1;
            if *count <= MAX_OF_A_CODE {
                violations.push(Violation::at_toleration(code, index, message));
            }
        }
    }
    violations.extend(
        counts
            .into_iter()
            .filter(|&(_, count)| count > MAX_OF_A_CODE)
            .map(|(code, count)| {
                Violation::new(
                    code,
                    "spec.tolerations",
                    format!("has {} more with this fault.", count - MAX_OF_A_CODE),
                )
            }),
    );
    violations
}

fn too_broad(case: &Case<'_>, toleration: &Toleration) -> Option<String> {
    let (broad, policy) = case.settings.broad?;
    (broad != Broad::Allow && is_over_broad(case, toleration)).then(|| {
        format!(
            "has no key, so it tolerates the taints of every pool, which PlacementPolicy {:?} forbids. \
             Name the taint's key, or remove the toleration.",
            policy.name
        )
    })
}

fn not_granted(
    case: &Case<'_>,
    Blame {
        pool,
        taint,
        further_pools,
    }: &Blame<'_>,
) -> String {
    let more = if *further_pools == 0 {
        String::new()
    } else {
        format!(" and {further_pools} more")
    };
    let is_listed = case
        .settings
        .listed
        .iter()
        .any(|(listed, _)| listed.pool.name == pool.name);
    let remedy = if is_listed {
        let reserved = pool.resources.iter().chain(&pool.device_classes).map(Pattern::as_str);
        format!("ask for what the pool is reserved for: {}", listing(reserved))
    } else {
        "list the pool in a PlacementPolicy for this namespace".to_owned()
    };
    format!(
        "tolerates {taint}, which opens pool {:?}{more}; namespace {:?} is granted: {}. Remove the toleration, or {remedy}.",
        pool.name,
        case.context.namespace(),
        listing(case.grants.pools.iter().map(|pool| &pool.name)),
    )
}

pub fn too_long(case: &Case<'_>, toleration: &Toleration) -> Option<String> {
    let max = exceeded_limit(case, toleration)?;
    let (_, policy) = case.settings.max_seconds?;
    Some(format!(
        "lets the pod stay {} under a NoExecute taint, and PlacementPolicy {:?} allows {max}s. Give it the effect \
         NoSchedule, or NoExecute with tolerationSeconds of {max} or less.",
        toleration.duration(),
        policy.name
    ))
}

/// Checks a toleration against the policy's allow-list and the namespace's, if there is either.
fn allow_lists<'a>(case: &'a Case<'_>, occasion: Occasion) -> Option<impl Fn(&Toleration) -> Option<String> + 'a> {
    let whitelist = &case.context.tenant.defaults.whitelist;
    if case.settings.allow.is_none() && whitelist.is_empty() {
        return None;
    }
    let runtime_class = case
        .context
        .snapshot
        .runtime_classes
        .get(&case.pod.runtime_class)
        .map(Arc::as_ref);
    let is_from_kubernetes = defaults::added_by_kubernetes(case.pod, case.context.role.is_daemon(), runtime_class);

    Some(move |toleration: &Toleration| {
        let covers = |entry: &Toleration| entry.covers(toleration);
        let extended = &case.grants.for_extended_resources;
        let for_resource = extended.binary_search_by(|entitled| entitled.key.cmp(&toleration.key));
        // Kubernetes never lengthens its default tolerations afterwards.
        let is_lengthened = occasion == Occasion::Update
            && defaults::is_default_toleration(toleration)
            && toleration.duration() > defaults::DEFAULT_DURATION;
        if (is_from_kubernetes(toleration) && !is_lengthened)
            || names_granted_taint(case, toleration)
            || for_resource.is_ok_and(|index| covers(&extended[index]))
            || case
                .grants
                .pool_tolerations()
                .chain(case.settings.injected_by_policies())
                .any(covers)
        {
            return None;
        }
        let (source, list) = match case.settings.allow {
            Some((allow, policy)) if !allow.iter().any(covers) => (format!("PlacementPolicy {:?}", policy.name), allow),
            _ if whitelist.is_empty() || whitelist.iter().chain(case.settings.injected()).any(covers) => {
                return None;
            }
            _ => (
                format!("the namespace's annotation {}", NamespaceDefaults::WHITELIST),
                whitelist.as_slice(),
            ),
        };
        Some(format!(
            "tolerates {toleration}, and {source} allows: {}. Remove or narrow the toleration, or have it allowed.",
            listing(list)
        ))
    })
}
