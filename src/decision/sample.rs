//! The decision for a bare sample pod, and which further tolerations would leave it as it is.
//!
//! More tolerations only open more pools and opt in to more. So what holds with none of them and with
//! all of them holds with any.

use std::sync::Arc;

use super::{
    inputs::{context::Context, effective::EffectivePolicy, opt_in::ByToleration},
    mutate,
    outcome::placement::Placement,
    steps::{allow_lists::Occasion, choice::Choice, fence::Constraints, tolerations},
    validate,
};
use crate::{
    matching::Toleration,
    objects::{Pod, Scheduling},
    snapshot::{Policy, Pool, Requires},
};

pub struct SampleDecision<'a> {
    pub effective: EffectivePolicy<'a>,
    pub placement: Placement,
    pub chosen: Vec<&'a Arc<Pool>>,
    fences: usize,
}

impl<'a> SampleDecision<'a> {
    /// `None` if Usher would deny the sample.
    ///
    /// The result names no pool that its policies do not list: a tenant reads it, and it must not change with
    /// every new pool. So where Usher would fence the sample out of such a pool, this keeps it to its own
    /// pools with the same taints, which is narrower. It is also `None` if there are none.
    pub fn of(context: &'a Context<'a>, sample: &'a Pod, policies: &'a [Arc<Policy>]) -> Option<Self> {
        let mut effective = EffectivePolicy::new(context, sample, policies, context.level);
        let mut placement = mutate::run_steps(&effective);
        if names_unlisted_pool(&effective, &placement.scheduling) {
            effective.hides_unlisted_pools = true;
            placement = mutate::run_steps(&effective);
            if names_unlisted_pool(&effective, &placement.scheduling) {
                return None;
            }
        }
        let placed = &placement.scheduling;
        if !validate::run_steps(&effective, placed).violations.is_empty() {
            return None;
        }
        Some(Self {
            chosen: Choice::of_placed(&effective, placed).pools().collect(),
            fences: closed_pools(&effective, placed, &placed.tolerations),
            effective,
            placement,
        })
    }

    /// Whether a pod with the sample's placement and these tolerations needs nothing else.
    pub fn permits(&self, tolerations: &[Toleration]) -> bool {
        closed_pools(&self.effective, &self.placement.scheduling, tolerations) == self.fences
            && self.effective.partitions_left_out().is_none()
            && self.keeps_choice(tolerations)
    }

    /// Whether a pod with these tolerations and no affinity stays out of every guarded pool but the chosen ones that require nothing.
    pub fn permits_unplaced(&self, tolerations: &[Toleration]) -> bool {
        let in_time = tolerations.iter().chain(&self.effective.entitlements.for_resources);
        let is_other = |pool: &Pool| !pool.requires.is_empty() || self.chosen.iter().all(|own| own.id != pool.id);
        self.effective.pools_opened_by(in_time, is_other).is_empty()
            && self.effective.partitions_left_out().is_none()
            && self.keeps_choice(tolerations)
    }

    /// Selecting a pool adds it to the chosen ones, which takes no node away unless it brings a fence.
    pub fn selecting_only_widens(&self) -> bool {
        let listed = self.effective.settings.entries.iter();
        let mut selectable = listed.filter(|entry| entry.is_opt_in || entry.is_without_request);
        let mut all = self.placement.scheduling.tolerations.clone();
        all.extend(selectable.clone().flat_map(|entry| &entry.pool.tolerations).cloned());
        !selectable.any(|entry| !entry.pool.requires.is_empty())
            && closed_pools(&self.effective, &self.placement.scheduling, &all) == self.fences
    }

    /// Whether mutation leaves the sample as it is, with any tolerations, selector and affinity.
    pub fn is_never_changed(&self) -> bool {
        let EffectivePolicy {
            context,
            settings,
            entitlements,
            ..
        } = &self.effective;
        let of_granted = entitlements.granted.iter().flat_map(|pool| &pool.tolerations);
        let may_be_fenced = !self
            .effective
            .foreign_pools_opened_by(of_granted.chain(&entitlements.for_resources))
            .is_empty();
        settings.enforced.is_empty()
            && entitlements.injected.is_empty()
            && context.defaults().node_selector.is_empty()
            && !may_be_fenced
            && entitlements.granted.iter().all(|pool| pool.requires.is_empty())
    }

    pub fn is_too_long(&self, toleration: &Toleration) -> bool {
        tolerations::too_long(&self.effective, toleration).is_some()
    }

    fn keeps_choice(&self, tolerations: &[Toleration]) -> bool {
        let anyway = ByToleration::new(tolerations, self.effective.entitlements.without_opt_in());
        let mut on_offer = self
            .effective
            .settings
            .listed()
            .filter(|entry| entry.is_without_request);
        if on_offer.any(|entry| !self.effective.grants.includes(entry.pool) && anyway.opts_in_to(entry.pool)) {
            return false;
        }
        let choice = Choice::new(&self.effective, tolerations);
        choice
            .pools()
            .map(|pool| &pool.id)
            .eq(self.chosen.iter().map(|pool| &pool.id))
            && tolerations::validate(&self.effective, tolerations, Occasion::Creation, |_| true).is_empty()
    }
}

/// Whether a fence around a pool that no policy of the sample lists has added to its affinity.
fn names_unlisted_pool(effective: &EffectivePolicy<'_>, placed: &Scheduling) -> bool {
    let choice = Choice::of_placed(effective, placed);
    let all = Constraints::new(effective, &choice, placed);

    let bare = Scheduling {
        node_selector: placed.node_selector.clone(),
        ..Scheduling::default()
    };
    let own = all.clone().keeping_fences(|pool| effective.settings.lists(pool));
    all.narrow(&bare).ok() != own.narrow(&bare).ok()
}

/// How many of the pools that these tolerations open the sample may not use.
fn closed_pools(effective: &EffectivePolicy<'_>, placed: &Scheduling, tolerations: &[Toleration]) -> usize {
    let in_time = tolerations.iter().chain(&effective.entitlements.for_resources);
    effective.foreign_pools_opened_by(in_time.clone()).len()
        + effective.unmet_pools_opened_by(in_time, &Requires::of(placed)).len()
}

/// For each pool that a pod goes to only by tolerating it, the tolerations that do so.
pub fn opt_ins(context: &Context<'_>, sample: &Pod, policies: &[Arc<Policy>]) -> Vec<Vec<Toleration>> {
    let effective = EffectivePolicy::new(context, sample, policies, context.level);
    let is_daemon = context.role.is_daemon();
    let optional = effective.settings.entries.iter().filter(|entry| {
        if effective.grants.includes(entry.pool) {
            entry.is_opt_in || (is_daemon && entry.pool.is_reserved())
        } else {
            entry.is_without_request
        }
    });
    let anyway = effective.entitlements.without_opt_in();
    let of_pool = |pool: &Pool| {
        let apart = pool.taints_apart_from(&anyway);
        let is_telling = |own: &&Toleration| is_daemon || apart.iter().any(|taint| own.opens(taint));
        pool.tolerations.iter().filter(is_telling).cloned().collect()
    };
    optional.map(|entry| of_pool(entry.pool)).collect()
}
