//! All the rules for one pod at one level of enforcement, worked out once for every step.

use std::{cell::Cell, sync::Arc};

use super::{
    context::Context,
    entitlements::Entitlements,
    grants::Grants,
    needs::Needs,
    opt_in::{self, ByToleration},
    partitions::{self, Splitter},
    record,
    settings::{Entry, Settings},
};
use crate::{
    api::Mode,
    decision::denial::{
        cause::{Cause, Unrequested},
        violation::{Field, Violation},
    },
    matching::{Toleration, TolerationSet},
    objects::Pod,
    snapshot::{Policy, Pool, PoolSet},
};

pub struct EffectivePolicy<'a> {
    pub context: &'a Context<'a>,
    /// For all but its scheduling, which changes from step to step.
    pub pod: &'a Pod,
    policies: &'a [Arc<Policy>],
    level: Mode,
    pub settings: Settings<'a>,
    pub needs: Needs<'a>,
    /// The pools that it opts in to by its selector or affinity.
    pub selected: PoolSet<'a>,
    pub grants: Grants<'a>,
    pub entitlements: Entitlements<'a>,
    /// A fence around a pool that no policy lists then allows only the pod's own pools. Only a sample asks for that.
    pub hides_unlisted_pools: bool,
    names_too_many_partitions: Cell<bool>,
}

impl<'a> EffectivePolicy<'a> {
    pub fn new(context: &'a Context<'a>, pod: &'a Pod, policies: &'a [Arc<Policy>], level: Mode) -> Self {
        let mut settings = Settings::new(policies, level);
        if context.role.is_daemon() {
            settings.limits.max_seconds = None;
        }
        partitions::list_tolerated(context, pod, &mut settings);
        let needs = Needs::of(context, pod, &settings);
        let selected = opt_in::by_selection(context, pod, &settings);
        let mut grants = Grants::new(context.role, &settings, &needs, &PoolSet::default());
        let mut entitlements = Entitlements::new(context, pod, &settings, &grants);

        // A helper is granted a pool only once it opts in, so all other pods are kept out as ever.
        let withheld = settings
            .listed()
            .filter(|entry| entry.is_without_request && !grants.includes(entry.pool));
        let on_offer: Vec<_> = withheld.map(|entry| entry.pool).collect();
        if !on_offer.is_empty() {
            let own = record::own_tolerations(context, &pod.scheduling);
            let tolerations = ByToleration::new(&own, entitlements.without_opt_in());
            let pools = on_offer.into_iter();
            let helped = pools.filter(|pool| selected.contains(&pool.id) || tolerations.opts_in_to(pool));
            let helped = helped.map(|pool| &pool.id).collect();
            drop(tolerations);
            grants = Grants::new(context.role, &settings, &needs, &helped);
            entitlements = Entitlements::new(context, pod, &settings, &grants);
        }
        Self {
            context,
            pod,
            policies,
            level,
            settings,
            needs,
            selected,
            grants,
            entitlements,
            hides_unlisted_pools: false,
            names_too_many_partitions: Cell::new(false),
        }
    }

    /// The same rules for a changed pod.
    pub fn for_pod<'b>(&'b self, pod: &'b Pod) -> EffectivePolicy<'b> {
        EffectivePolicy {
            hides_unlisted_pools: self.hides_unlisted_pools,
            ..EffectivePolicy::new(self.context, pod, self.policies, self.level)
        }
    }

    /// If a policy lists the pool, and only the pod's lack of a request withholds it.
    pub fn unrequested(&self, pool: &Pool) -> Option<Unrequested> {
        let is_it = |entry: &&Entry<'_>| {
            entry.pool.id == pool.id || (entry.is_all_partitions && entry.pool.id.object == pool.id.object)
        };
        let entry = self.settings.listed().find(is_it)?;
        (!self.grants.includes(entry.pool)).then(|| Unrequested {
            pool: entry.pool.clone(),
            policy: entry.policy.name.clone(),
            is_without_request: entry.is_without_request,
        })
    }

    /// A pod with `spec.nodeName` can reach no pool but those whose labels or taints its node has.
    pub fn can_reach(&self, pool: &Pool) -> bool {
        let node = self.context.snapshot.nodes.get(&self.pod.node_name);
        node.is_none_or(|node| pool.selects(node) || pool.blocking_taints_are_on(node))
    }

    pub fn enforces(&self, mode: Mode) -> bool {
        mode.is_enforced_at(self.level)
    }

    /// The pools that these tolerations open, that are not granted, and that keep others out.
    pub fn foreign_pools_opened_by<'t>(
        &self,
        tolerations: impl IntoIterator<Item = &'t Toleration>,
    ) -> Vec<&'a Arc<Pool>> {
        self.pools_opened_by(tolerations, |pool| !self.grants.includes(pool))
    }

    /// The pools and partitions that count, that these tolerations open, and that keep others out.
    pub fn pools_opened_by<'t>(
        &self,
        tolerations: impl IntoIterator<Item = &'t Toleration>,
        counts: impl Fn(&Pool) -> bool,
    ) -> Vec<&'a Arc<Pool>> {
        let is_foreign = |pool: &Pool| self.enforces(pool.mode) && counts(pool);
        let pools = &self.context.snapshot.rules.pools;
        let tolerations = &TolerationSet::for_keys(tolerations, |key| pools.uses_taint_key(key));
        let mut opened = pools.opened_by(tolerations, is_foreign);
        let wholes: Vec<_> = opened.extract_if(.., |pool| pool.partitioning.is_some()).collect();
        let splitter = Splitter {
            context: self.context,
            pod: self.pod,
            settings: &self.settings,
            granted: &self.grants.pools,
            tolerations,
        };
        let mut left = partitions::MAX_NAMED;
        for whole in wholes {
            if !counts(self.context.partitions.all(whole)) {
                continue;
            }
            let Some(parts) = splitter.opened(whole, &mut left) else {
                self.names_too_many_partitions.set(true);
                break;
            };
            opened.extend(parts.into_iter().filter(|part| counts(part)));
        }
        opened
    }

    /// Whether some earlier answer left partitions out. The pod must then be denied.
    pub fn partitions_left_out(&self) -> Option<Violation> {
        let cause = Cause::TooManyPartitions(partitions::MAX_NAMED);
        self.names_too_many_partitions
            .get()
            .then(|| Violation::new(Field::Tolerations, cause))
    }
}
