//! Which of the granted pools the pod goes to.

use std::{cmp::Reverse, ptr, sync::Arc};

use crate::{
    api::Attraction,
    decision::{
        denial::{
            cause::Cause,
            violation::{Field, Violation},
        },
        inputs::{
            effective::EffectivePolicy,
            named_nodes,
            needs::{AnyNeed, MAX_NEEDS},
            opt_in::{ByToleration, tolerates_each},
            record,
            settings::{Entry, PoolSet},
        },
    },
    matching::{Labels, Term, Toleration, TolerationSet, affinity::Allowed, merge::merge},
    objects::{Node, Scheduling},
    snapshot::{Policy, Pool},
    text::listing,
};

#[derive(Default)]
pub struct Choice<'a> {
    /// By weight, then as listed.
    pub entries: Vec<Entry<'a>>,
    /// The policy that the attraction comes from.
    pub policy: Option<&'a Policy>,
    pub attraction: Attraction,
    /// Further granted pools, which the pod tolerates since a reserved node may be in them too.
    pub companions: Vec<&'a Arc<Pool>>,
}

impl<'a> Choice<'a> {
    /// `own` holds the pod's tolerations without those that Usher added.
    pub fn new(effective: &EffectivePolicy<'a>, own: &[Toleration]) -> Self {
        let needs: Vec<_> = effective.needs.deciding().collect();
        let mut choice = Self::for_needs(effective, own, &needs);
        if choice.entries.is_empty() && effective.needs.strict.is_empty() && !needs.is_empty() {
            choice = Self::for_needs(effective, own, &[]);
        }
        let spreads = effective.context.role.is_daemon() && needs.is_empty();
        if !spreads && choice.pools().any(|pool| pool.is_reserved()) {
            choice.companions = choice.companions(effective);
        }
        choice
    }

    fn for_needs(effective: &EffectivePolicy<'a>, own: &[Toleration], needs: &[&AnyNeed<'_>]) -> Self {
        let granted = effective.grants.entries.iter().copied();
        let spreads = effective.context.role.is_daemon() && needs.is_empty();
        let candidates = candidates(effective, needs);
        let is_selected = |entry: &Entry<'_>| {
            (entry.is_opt_in || entry.is_without_request) && effective.selected.contains(entry.pool)
        };
        let is_wished = |entry: &Entry<'_>| {
            !entry.is_opt_in
                && effective
                    .needs
                    .optional
                    .iter()
                    .any(|need| need.is_served_by(entry.pool))
        };

        let (mut opted_in, mut usual): (Vec<_>, Vec<_>) = candidates.iter().partition(|entry| entry.is_opt_in);
        if !spreads && !opted_in.is_empty() {
            let tolerations = ByToleration::new(own, effective.entitlements.without_opt_in());
            opted_in.retain(|entry: &Entry<'_>| tolerations.opts_in_to(entry.pool));
            if !opted_in.is_empty() {
                usual = opted_in;
            }
        }
        // These come on top of the usual pools, and never confine a pod that has none.
        let mut added: Vec<_> = match needs {
            [] => granted
                .clone()
                .filter(|entry| is_selected(entry) || is_wished(entry))
                .collect(),
            _ => candidates.into_iter().filter(is_selected).collect(),
        };
        for entry in added.iter_mut().filter(|entry| is_wished(entry)) {
            entry.weight.get_or_insert(100);
        }
        let first_policy = |entries: &[Entry<'a>]| entries.first().map(|entry| entry.policy);
        let mut policy = first_policy(&usual);
        if spreads && policy.is_some() {
            let (anyway, own) = (effective.entitlements.for_spread(), own.iter().collect());
            usual = granted.filter(|entry| spreads_to(&anyway, entry, &own)).collect();
        }
        let may_confine = policy.is_some() || !needs.is_empty();
        keep_to_os(effective, &mut usual, &mut added);
        if !spreads {
            policy = first_policy(&usual);
            usual.retain(|entry| policy.is_some_and(|first| ptr::eq(entry.policy, first)));
        }
        let Some(policy) = policy.or(first_policy(&added)) else {
            return Self::default();
        };
        let attraction = match policy.attraction {
            Attraction::Required if !may_confine && added.iter().any(is_wished) => Attraction::Preferred,
            Attraction::Required if !may_confine => Attraction::None,
            attraction => attraction,
        };
        if !added.is_empty() {
            let known: PoolSet = usual.iter().map(|entry| entry.pool).collect();
            usual.extend(added.into_iter().filter(|entry| !known.contains(entry.pool)));
        }
        usual.sort_by_key(|entry| Reverse(preference(attraction, entry)));
        Self {
            entries: usual,
            policy: Some(policy),
            attraction,
            companions: Vec::new(),
        }
    }

    /// A pod that opts in by tolerating a pool has its toleration already.
    fn companions(&self, effective: &EffectivePolicy<'a>) -> Vec<&'a Arc<Pool>> {
        let chosen: PoolSet = self.pools().collect();
        let usable = effective.grants.entries.iter();
        let usable = usable.filter(|entry| !entry.is_opt_in || effective.selected.contains(entry.pool));
        let mut pools: Vec<_> = usable
            .map(|entry| entry.pool)
            .filter(|pool| !chosen.contains(pool))
            .collect();
        if self.attraction == Attraction::Required && !pools.is_empty() {
            let merged = merge(self.pools().map(|pool| &pool.nodes)).into_iter();
            let terms: Vec<_> = merged.map(|one| Term::of(one.set.selector.0)).collect();
            let no_selector = Labels::default();
            let allowed = Allowed::by(&no_selector, Some(&terms));
            pools.retain(|pool| allowed.may_overlap(&pool.nodes));
        }
        pools
    }

    /// The choice for a pod that Usher may have added to already.
    pub fn of_placed(effective: &EffectivePolicy<'a>, scheduling: &Scheduling) -> Self {
        let choice = Self::new(effective, &scheduling.tolerations);
        // The record only tells whose toleration opted in, so most pods' need not be read.
        if effective.context.role.is_daemon() || choice.entries.iter().any(|entry| entry.is_opt_in) {
            return Self::new(effective, &record::own_tolerations(effective.context, scheduling));
        }
        choice
    }

    pub fn pools(&self) -> impl Iterator<Item = &'a Arc<Pool>> {
        self.entries.iter().map(|entry| entry.pool)
    }

    /// A pod with a need must have a pool for it.
    pub fn validate(&self, effective: &EffectivePolicy<'_>) -> Option<Violation> {
        let (rules, needs) = (&effective.context.snapshot.rules, &effective.needs.strict);
        let is_enforced = effective.needs.reservation.is_some_and(|mode| effective.enforces(mode));
        if needs.len() > MAX_NEEDS && (is_enforced || !effective.settings.entries.is_empty()) {
            return Some(Violation::new(Field::Spec, Cause::TooManyNeeds(MAX_NEEDS)));
        }
        let serves = |pool: &&Arc<Pool>| needs.iter().any(|need| need.is_served_by(pool));
        let mut of_dry_runs = effective.settings.dry_run_entries.iter().map(|entry| entry.pool);
        if !self.entries.is_empty() || !is_enforced || of_dry_runs.any(|pool| serves(&pool)) {
            return None;
        }
        let pools: Vec<_> = effective.grants.pools.iter().copied().filter(serves).cloned().collect();
        let cause = if pools.is_empty() {
            Cause::NoPoolGranted {
                needs: listing(needs),
                namespace: effective.context.namespace().to_owned(),
                pools: rules.pools.iter().filter(serves).cloned().collect(),
            }
        } else {
            Cause::NotOptedIn {
                needs: listing(needs),
                pools,
            }
        };
        Some(Violation::new(Field::Spec, cause))
    }
}

/// The weight of the preferred term that a chosen pool gets, if it gets one.
pub fn preference(attraction: Attraction, entry: &Entry<'_>) -> Option<i32> {
    match attraction {
        Attraction::Required => entry.weight,
        Attraction::Preferred => entry.weight.or(Some(100)),
        Attraction::None => None,
    }
}

/// The granted pools that are reserved for most of the pod's needs or, with no needs, that ask for none.
fn candidates<'a>(effective: &EffectivePolicy<'a>, needs: &[&AnyNeed<'_>]) -> Vec<Entry<'a>> {
    let entries = effective.grants.entries.iter().copied();
    let served = |entry: &Entry<'_>| needs.iter().filter(|need| need.is_served_by(entry.pool)).count();
    let most = entries.clone().map(|entry| served(&entry)).max().unwrap_or(0).max(1);
    let is_candidate = |entry: &Entry<'_>| match needs {
        [] => !entry.pool.is_reserved() || entry.is_for_helper,
        _ => served(entry) == most,
    };
    entries.filter(is_candidate).collect()
}

/// Drops the pools of another system, unless that would leave the pod none. Most Linux pools do not say
/// that they are, so a Windows pod first tries the pools that say Windows.
fn keep_to_os<'a>(effective: &EffectivePolicy<'a>, usual: &mut Vec<Entry<'a>>, added: &mut Vec<Entry<'a>>) {
    let EffectivePolicy { context, pod, .. } = effective;
    if pod.os.is_empty() || !context.snapshot.rules.pools.uses_label_key(Node::OS_LABEL) {
        return;
    }
    let own = record::own_scheduling(context, &pod.scheduling);
    for must_say_so in [pod.os == "windows", false] {
        let suits = |entry: &Entry<'_>| {
            let mut of_os = entry.pool.nodes.selector.0.iter().filter(|r| r.key == Node::OS_LABEL);
            (!must_say_so || of_os.clone().any(|r| !r.accepts(Some("linux"))))
                && of_os.all(|r| r.accepts(Some(&pod.os)))
        };
        let left = usual.iter().chain(&*added).filter(|entry| suits(entry));
        if named_nodes::leave_one_of(context, pod, &own, left.map(|entry| &**entry.pool)) {
            usual.retain(suits);
            added.retain(suits);
            return;
        }
    }
}

/// A DaemonSet goes to all its ordinary pools, and to each other granted pool that it tolerates itself.
fn spreads_to(anyway: &TolerationSet<'_>, entry: &Entry<'_>, own: &TolerationSet<'_>) -> bool {
    if !entry.is_opt_in && !entry.pool.is_reserved() {
        return true;
    }
    let mut taints = entry.pool.taints_apart_from(anyway);
    if taints.is_empty() {
        taints = entry.pool.taints.iter().collect();
    }
    if taints.iter().any(|taint| taint.is_blocking()) {
        taints.retain(|taint| taint.is_blocking());
    }
    tolerates_each(own, &taints)
}
