//! The rules for the pod's own tolerations.

use std::{collections::BTreeMap, fmt, sync::Arc};

use foldhash::HashMap;

use super::allow_lists::{AllowLists, Occasion};
use crate::{
    api::Broad,
    decision::{
        denial::{
            cause::{Cause, WayIn},
            code::Code,
            violation::{Field, Violation},
        },
        inputs::{context::Role, effective::EffectivePolicy, time_limit},
    },
    matching::{Operator, Taint, TaintSet, Toleration},
    objects::defaults,
    snapshot::{Pool, PoolSet},
    text::listing,
};

/// Further tolerations with the same fault are only counted, which bounds what one pod costs.
const MAX_OF_A_CODE: usize = 20;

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

/// The pools that the pod's tolerations open and the entitled ones alone leave shut, by their shut taints.
pub struct Blame<'a> {
    shut: Vec<(&'a Arc<Pool>, &'a Taint)>,
    set: TaintSet<'a>,
}

impl<'a> Blame<'a> {
    pub fn new(effective: &EffectivePolicy<'a>, tolerations: &[Toleration]) -> Self {
        Self::among(effective, tolerations, |pool| effective.can_reach(pool))
    }

    fn among(effective: &EffectivePolicy<'a>, tolerations: &[Toleration], counts: impl Fn(&Pool) -> bool) -> Self {
        let mut opened = effective.foreign_pools_opened_by(tolerations.iter().chain(effective.entitlements.addable()));
        opened.retain(|pool| counts(pool));
        let mut shut = Vec::new();
        if !opened.is_empty() {
            // A pool that the namespace has comes first, since it is what the author is likeliest to want.
            let listed: PoolSet<'_> = effective.settings.listed().map(|entry| &entry.pool.id).collect();
            opened.sort_by_key(|pool| !listed.contains(&pool.id));
            let entitled = effective.entitlements.all(effective.context);
            for pool in opened {
                let taints = pool.blocking_taints().filter(|taint| !entitled.opens(taint));
                shut.extend(taints.map(|taint| (pool, taint)));
            }
        }
        Self {
            set: shut.iter().map(|&(_, taint)| taint).collect(),
            shut,
        }
    }

    pub fn falls_on(&self, toleration: &Toleration) -> bool {
        self.set.has_one_opened_by(toleration)
    }

    /// Names the first pool that the toleration helps to open, and counts the others.
    fn cause(&self, effective: &EffectivePolicy<'_>, toleration: &Toleration) -> Option<Cause> {
        let pools = self.shut.chunk_by(|a, b| a.0.id == b.0.id);
        let mut opened = pools.filter_map(|taints| taints.iter().find(|(_, taint)| toleration.opens(taint)));
        let &(pool, taint) = opened.next()?;
        let remedy = match effective.unrequested(pool) {
            _ if is_from_debug_tool(effective, toleration) => WayIn::Elsewhere,
            Some(unrequested) => WayIn::Request(unrequested),
            None => {
                let mut granted = effective.grants.pools.clone();
                if granted.is_empty() {
                    granted.extend(effective.settings.listed().map(|entry| entry.pool));
                }
                WayIn::Grant {
                    namespace: effective.context.namespace().to_owned(),
                    granted: (!granted.is_empty()).then(|| listing(granted.iter().map(|pool| &pool.name))),
                }
            }
        };
        Some(Cause::OpensPool {
            taint: taint.clone(),
            pool: pool.clone(),
            further_pools: opened.count(),
            remedy: remedy.into(),
        })
    }
}

/// Whoever runs such a tool cannot change the pod that it makes.
fn is_from_debug_tool(effective: &EffectivePolicy<'_>, toleration: &Toleration) -> bool {
    toleration.key.is_empty() && !effective.pod.node_name.is_empty()
}

fn is_over_broad(effective: &EffectivePolicy<'_>, toleration: &Toleration) -> bool {
    let settings = &effective.settings;
    let is_injected =
        || settings.injects_twin_of(toleration) && settings.inject().any(|injected| injected == toleration);
    toleration.key.is_empty() && !is_injected()
}

pub fn remove_broad(effective: &EffectivePolicy<'_>, tolerations: &mut Vec<Toleration>) -> Vec<Removal> {
    let Some((Broad::Remove, policy)) = effective.settings.limits.broad else {
        return Vec::new();
    };
    // What stayed on a pinned pod would only meet the allow list.
    let blame = Blame::among(effective, tolerations, |_| true);
    let removed = tolerations.extract_if(.., |toleration| {
        let opens_by_wildcard = *toleration.operator() != Operator::Equal && blame.falls_on(toleration);
        opens_by_wildcard || is_over_broad(effective, toleration)
    });
    let removal = |toleration| Removal {
        toleration,
        policy: policy.name.clone(),
    };
    removed.map(removal).collect()
}

/// The `RuntimeClass` plugin drops the tolerations that one of the class's covers. It runs after the
/// plugins that would put them back, and again each time.
pub fn restore_displaced(effective: &EffectivePolicy<'_>, removals: &[Removal], tolerations: &mut Vec<Toleration>) {
    let EffectivePolicy { context, pod, .. } = effective;
    let is_removed = |of_class: &Toleration| removals.iter().any(|removal| removal.toleration == *of_class);
    if !context
        .runtime_class(pod)
        .is_some_and(|class| class.tolerations.iter().any(is_removed))
    {
        return;
    }
    match context.role {
        Role::Daemon => {
            let mut displaced = defaults::daemon_tolerations(pod);
            displaced.retain(|added| !tolerations.iter().any(|own| own.covers(added)));
            tolerations.extend(displaced);
        }
        Role::Ordinary => defaults::add_default_tolerations(tolerations),
        Role::DaemonTemplate | Role::Mirror => {}
    }
}

/// The violations among the tolerations whose index `is_checked`.
pub fn validate(
    effective: &EffectivePolicy<'_>,
    tolerations: &[Toleration],
    occasion: Occasion,
    is_checked: impl Fn(usize) -> bool,
) -> Vec<Violation> {
    let blame = Blame::new(effective, tolerations);
    let allow_lists = AllowLists::new(effective, occasion);
    let mut faults = Faults::default();
    // Each takes a pass over the opened pools.
    let mut causes = HashMap::default();
    for (index, toleration) in tolerations.iter().enumerate().filter(|(index, _)| is_checked(*index)) {
        if let Some((Broad::Deny | Broad::Remove, policy)) = effective.settings.limits.broad
            && is_over_broad(effective, toleration)
        {
            faults.add(index, Code::BroadToleration, || {
                Some(Cause::Keyless {
                    policy: policy.name.clone(),
                    is_pinned: is_from_debug_tool(effective, toleration),
                })
            });
        }
        if blame.falls_on(toleration) {
            faults.add(index, Code::PoolNotGranted, || {
                let cause = causes.entry(toleration.identity());
                cause.or_insert_with(|| blame.cause(effective, toleration)).clone()
            });
        }
        if let Some((policy, allowed)) = allow_lists.as_ref().and_then(|lists| lists.first_without(toleration)) {
            faults.add(index, Code::TolerationNotAllowed, || {
                Some(Cause::NotAllowed {
                    toleration: toleration.clone(),
                    policy: policy.map(|policy| policy.name.clone()),
                    allowed: listing(allowed),
                })
            });
        }
        if let Some(cause) = too_long(effective, toleration) {
            faults.add(index, Code::TolerationTooLong, || Some(cause));
        }
    }
    let mut violations = faults.into_violations();
    if let Some(class) = effective.context.runtime_class(effective.pod) {
        for violation in &mut violations {
            let is_of_class = |index: usize| {
                class
                    .tolerations
                    .iter()
                    .any(|own| own.identity() == tolerations[index].identity())
            };
            if matches!(violation.field, Field::Toleration(index) if is_of_class(index)) {
                violation.runtime_class = Some(effective.pod.scheduling.runtime_class.as_str().into());
            }
        }
    }
    violations
}

/// The violations of a pod's tolerations.
#[derive(Default)]
pub struct Faults {
    violations: Vec<Violation>,
    counts: BTreeMap<Code, usize>,
}

impl Faults {
    /// The cause is worked out only if it will be shown.
    pub fn add(&mut self, index: usize, code: Code, cause: impl FnOnce() -> Option<Cause>) {
        let count = self.counts.entry(code).or_default();
        *count += 1;
        if *count <= MAX_OF_A_CODE {
            self.violations
                .extend(cause().map(|cause| Violation::new(Field::Toleration(index), cause)));
        }
    }

    pub fn into_violations(mut self) -> Vec<Violation> {
        for (code, count) in self.counts {
            if count > MAX_OF_A_CODE {
                self.violations.push(Violation::new(
                    Field::Tolerations,
                    Cause::More(code, count - MAX_OF_A_CODE),
                ));
            }
        }
        self.violations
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
