//! Which of the granted pools the pod goes to.

use std::{cmp::Reverse, iter, sync::Arc};

use foldhash::HashMap;

use super::filters;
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
            record,
            settings::Entry,
        },
    },
    matching::{Labels, Term, Toleration, affinity::Allowed, merge::merge},
    objects::Scheduling,
    snapshot::{Policy, Pool, PoolSet, Requires},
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
    /// The runtime class and scheduler that the pod is to have, where some pool requires one.
    pub values: Requires,
    /// If its own leave it none of the pools: the first of those, and what that asks.
    pub unmet: Option<(&'a Arc<Pool>, Requires)>,
}

impl<'a> Choice<'a> {
    /// `own` holds the pod's tolerations without those that Usher added.
    pub fn new(effective: &EffectivePolicy<'a>, own: &[Toleration]) -> Self {
        let needs: Vec<_> = effective.needs.deciding().collect();
        let is_daemon = effective.context.role.is_daemon();
        let spreads = is_daemon && needs.is_empty();
        let mut choice = if spreads {
            Self::for_daemon_set(effective, own)
        } else {
            Self::filtered(effective, own, &needs)
        };
        // No pool serves what the pod could also do without, so it is placed like a pod with no need.
        if choice.entries.is_empty() && effective.needs.strict.is_empty() && !needs.is_empty() {
            choice = if is_daemon {
                Self::for_daemon_set(effective, own)
            } else {
                Self::filtered(effective, own, &[])
            };
        }
        settle_requirements(effective, &mut choice);
        if !spreads && choice.pools().any(|pool| pool.is_reserved()) {
            choice.companions = choice.companions(effective);
        }
        choice
    }

    /// Applies the filters in the order that `docs/policies.md` gives them.
    fn filtered(effective: &EffectivePolicy<'a>, own: &[Toleration], needs: &[&AnyNeed<'_>]) -> Self {
        let candidates = filters::by_need(effective, needs);
        let mut extras = filters::extras(effective, needs, &candidates);
        let mut usual = filters::by_opt_in(effective, own, candidates);
        let may_confine = !usual.is_empty() || !needs.is_empty();
        filters::by_os(effective, &mut usual, &mut extras);
        filters::by_precedence(&mut usual);
        let policy = usual.first().map(|entry| entry.policy);
        Self::of_entries(effective, policy, may_confine, usual, extras)
    }

    /// A DaemonSet with no need runs on every pool that it can use, so neither opt-in nor precedence narrows them.
    fn for_daemon_set(effective: &EffectivePolicy<'a>, own: &[Toleration]) -> Self {
        let candidates = filters::by_need(effective, &[]);
        let mut extras = filters::extras(effective, &[], &candidates);
        let policy = candidates
            .iter()
            .find(|entry| !entry.is_opt_in)
            .map(|entry| entry.policy);
        let mut usual = if policy.is_some() {
            filters::spread(effective, own)
        } else {
            Vec::new()
        };
        filters::by_os(effective, &mut usual, &mut extras);
        Self::of_entries(effective, policy, policy.is_some(), usual, extras)
    }

    /// Extras come on top of the usual pools. Unless `may_confine`, they do not keep the pod off other nodes.
    fn of_entries(
        effective: &EffectivePolicy<'a>,
        policy: Option<&'a Policy>,
        may_confine: bool,
        mut entries: Vec<Entry<'a>>,
        extras: Vec<Entry<'a>>,
    ) -> Self {
        let Some(policy) = policy.or(extras.first().map(|entry| entry.policy)) else {
            return Self::default();
        };
        let is_wished = |entry| filters::is_wished(effective, entry);
        let attraction = match policy.attraction {
            Attraction::Required if !may_confine && extras.iter().any(is_wished) => Attraction::Preferred,
            Attraction::Required if !may_confine => Attraction::None,
            attraction => attraction,
        };
        if !extras.is_empty() {
            let known: PoolSet<'_> = entries.iter().map(|entry| &entry.pool.id).collect();
            entries.extend(extras.into_iter().filter(|entry| !known.contains(&entry.pool.id)));
        }
        entries.sort_by_key(|entry| Reverse(preference(attraction, entry)));
        Self {
            entries,
            policy: Some(policy),
            attraction,
            ..Self::default()
        }
    }

    /// A pod that opts in by tolerating a pool has its toleration already.
    fn companions(&self, effective: &EffectivePolicy<'a>) -> Vec<&'a Arc<Pool>> {
        let chosen: PoolSet<'_> = self.pools().map(|pool| &pool.id).collect();
        let usable = effective.grants.entries.iter();
        let usable = usable.filter(|entry| !entry.is_opt_in || effective.selected.contains(&entry.pool.id));
        let mut pools: Vec<_> = usable
            .map(|entry| entry.pool)
            .filter(|pool| !chosen.contains(&pool.id))
            .collect();
        pools.retain(|pool| pool.requires.is_empty() || effective.asked_by(pool).is_met_by(&self.values));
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

/// Drops the chosen pools that the pod cannot go to with one class and one scheduler, and notes those two.
///
/// The pod's own values count first. Then the pools that its own selector leaves it set theirs, in the order that they are listed.
fn settle_requirements<'a>(effective: &EffectivePolicy<'a>, choice: &mut Choice<'a>) {
    if !effective.has_requirements() {
        return;
    }
    let EffectivePolicy { context, pod, .. } = effective;
    let own = record::own_scheduling(context, &pod.scheduling);
    choice.values = Requires::of(&own);
    let asked: HashMap<_, _> = choice
        .pools()
        .map(|pool| (&pool.id, effective.asked_on_nodes_of(pool)))
        .collect();
    if asked.values().all(Requires::is_empty) {
        return;
    }
    let chosen = effective
        .grants
        .entries
        .iter()
        .filter_map(|entry| Some((entry.pool, asked.get(&entry.pool.id)?)));
    let mut usable: Vec<_> = chosen
        .clone()
        .filter(|(pool, _)| named_nodes::leave_one_of(context, pod, &own, iter::once(&***pool)))
        .collect();
    if usable.is_empty() {
        // It does not go to them, and nothing holds it to them. A fence keeps it out.
        // A DaemonSet's pod takes its template's pools from an annotation, which the first pass may not have yet.
        if choice.attraction != Attraction::Required && !context.role.is_daemon() {
            return;
        }
        usable.extend(chosen);
    }
    // A pod that selects a pool wants that one's values, though other pools may share some of its nodes.
    let allowed = Allowed::by(&own.node_selector, own.required.as_deref());
    let is_any_selected = usable.iter().any(|(pool, _)| allowed.lies_within(&pool.nodes));
    for (_, asked) in usable
        .iter()
        .filter(|(pool, _)| !is_any_selected || allowed.lies_within(&pool.nodes))
    {
        if asked.agrees_with(&choice.values) && !effective.skips_scheduler_of(asked) {
            choice.values.fill_in(asked);
        }
    }
    let is_met = |asked: &Requires| asked.is_met_by(&choice.values) && !effective.skips_scheduler_of(asked);
    if usable.iter().any(|(_, asked)| is_met(asked)) {
        choice.entries.retain(|entry| is_met(&asked[&entry.pool.id]));
    } else {
        // The pools stay chosen, so that the pod is confined until validation denies it.
        choice.unmet = usable.first().map(|&(pool, asked)| (pool, asked.clone()));
    }
}
