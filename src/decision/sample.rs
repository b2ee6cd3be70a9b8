//! The decision for a bare sample pod, and which further tolerations would leave it as it is.
//!
//! More tolerations only open more pools and opt in to more. So what holds with none of them and with
//! all of them holds with any.

use std::sync::Arc;

use super::inputs::context::Context;
use super::inputs::effective::EffectivePolicy;
use super::inputs::opt_in::ByToleration;
use super::outcome::placement::Placement;
use super::steps::allow_lists::Occasion;
use super::steps::choice::Choice;
use super::steps::fence::Constraints;
use super::steps::tolerations;
use super::{mutate, validate};
use crate::matching::Toleration;
use crate::objects::{Pod, Scheduling};
use crate::snapshot::{Policy, Pool};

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
        }
        let placed = &placement.scheduling;
        if !validate::run_steps(&effective, placed).violations.is_empty() {
            return None;
        }
        Some(Self {
            chosen: Choice::of_placed(&effective, placed).pools().collect(),
            fences: foreign_pools(&effective, &placed.tolerations),
            effective,
            placement,
        })
    }

    /// Whether a pod with the sample's placement and these tolerations needs nothing else.
    pub fn permits(&self, tolerations: &[Toleration]) -> bool {
        foreign_pools(&self.effective, tolerations) == self.fences
            && self.effective.partitions_left_out().is_none()
            && self.keeps_choice(tolerations)
    }

    /// Whether a pod with these tolerations and no affinity stays out of every guarded pool but the chosen.
    pub fn permits_unplaced(&self, tolerations: &[Toleration]) -> bool {
        let in_time = tolerations.iter().chain(&self.effective.entitlements.for_resources);
        let is_other = |pool: &Pool| self.chosen.iter().all(|own| own.id != pool.id);
        self.effective.pools_opened_by(in_time, is_other).is_empty()
            && self.effective.partitions_left_out().is_none()
            && self.keeps_choice(tolerations)
    }

    /// Selecting a pool adds it to the chosen ones, which takes no node away unless it brings a fence.
    pub fn selecting_only_widens(&self) -> bool {
        let listed = self.effective.settings.entries.iter();
        let selectable = listed.filter(|entry| entry.is_opt_in || entry.is_without_request);
        let mut all = self.placement.scheduling.tolerations.clone();
        all.extend(selectable.flat_map(|entry| &entry.pool.tolerations).cloned());
        foreign_pools(&self.effective, &all) == self.fences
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
    let all = Constraints::new(effective, &choice, &placed.tolerations);

    let bare = Scheduling {
        node_selector: placed.node_selector.clone(),
        ..Scheduling::default()
    };
    let own = all.clone().keeping_fences(|pool| effective.settings.lists(pool));
    all.narrow(&bare).ok() != own.narrow(&bare).ok()
}

fn foreign_pools(effective: &EffectivePolicy<'_>, tolerations: &[Toleration]) -> usize {
    let in_time = tolerations.iter().chain(&effective.entitlements.for_resources);
    effective.foreign_pools_opened_by(in_time).len()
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
