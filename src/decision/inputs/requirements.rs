//! Which runtime class and scheduler each pool asks of this pod.

use std::sync::Arc;

use super::effective::EffectivePolicy;
use crate::{
    matching::{Toleration, TolerationSet},
    snapshot::{Pool, Requires},
};

impl<'a> EffectivePolicy<'a> {
    /// Most clusters have none, and skip the rest of this.
    pub fn has_requirements(&self) -> bool {
        self.context
            .snapshot
            .rules
            .pools
            .requiring_modes()
            .any(|mode| self.enforces(mode))
    }

    /// A DaemonSet's pods and helpers go to a given node, so no scheduler is asked of them.
    pub fn asked_by(&self, pool: &Pool) -> Requires {
        if !self.enforces(pool.mode) {
            return Requires::default();
        }
        let mut asked = pool.requires.clone();
        let is_part = |own: &&Arc<Pool>| own.id.object == pool.id.object;
        // A pod that has this pool in its own right is no helper of it, whatever it helps within it.
        let is_helper =
            |own: &&Arc<Pool>| is_part(own) || (own.lies_within(pool) && !self.grants.pools.iter().any(is_part));
        if self.context.role.is_daemon() || self.grants.as_helper.iter().any(is_helper) {
            asked.scheduler.clear();
        }
        asked
    }

    /// With what is asked by the guarded pools that hold all its nodes.
    pub fn asked_on_nodes_of(&self, pool: &Pool) -> Requires {
        let is_around =
            |other: &Pool| !other.requires.is_empty() && other.id.object != pool.id.object && pool.lies_within(other);
        let mut asked = self.asked_by(pool);
        for other in self
            .context
            .snapshot
            .rules
            .pools
            .opened_by(&pool.tolerations.iter().collect(), is_around)
        {
            asked.fill_in(&self.asked_by(other));
        }
        asked
    }

    /// A pod that names its node skips every scheduler.
    pub fn skips_scheduler_of(&self, asked: &Requires) -> bool {
        !asked.scheduler.is_empty() && !self.pod.node_name.is_empty()
    }

    /// The guarded pools, granted or not, that these tolerations open and that a pod with these values may not use.
    pub fn unmet_pools_opened_by<'t>(
        &self,
        tolerations: impl IntoIterator<Item = &'t Toleration>,
        values: &Requires,
    ) -> Vec<&'a Arc<Pool>> {
        if !self.has_requirements() {
            return Vec::new();
        }
        let pools = &self.context.snapshot.rules.pools;
        let is_unmet = |pool: &Pool| !pool.requires.is_empty() && !self.asked_by(pool).is_met_by(values);
        pools.opened_by(
            &TolerationSet::for_keys(tolerations, |key| pools.uses_taint_key(key)),
            is_unmet,
        )
    }
}
