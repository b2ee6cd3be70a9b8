//! Step 3: what the pod needs, which pools it is granted, and which tolerations it is entitled to.

use std::sync::Arc;

use super::{Code, Context, Violation, case::Case, settings::Settings};
use crate::{
    matching::Toleration,
    objects::{Pod, defaults},
    snapshot::{Kind, Need, Policy, Pool, PoolRef, Snapshot},
};

pub struct Grants<'a> {
    /// Sorted, each once.
    pub needs: Vec<Need<'a>>,
    /// The granted entries of the acting policies, from which the choice is made.
    pub entries: Vec<(&'a PoolRef, &'a Policy)>,
    /// Every granted pool, sorted by name.
    pub pools: Vec<&'a Arc<Pool>>,
    /// What Kubernetes may add for the pod's extended resources, sorted by key.
    pub for_extended_resources: Vec<Toleration>,
}

/// The claims and templates that the pod names, with their places. None matter unless some pool is
/// reserved for a device class.
pub fn claims<'p>(snapshot: &Snapshot, pod: &'p Pod) -> impl Iterator<Item = (usize, Kind, &'p str)> + use<'p> {
    let matter = !pod.claims.is_empty() && snapshot.rules.device_reservation().is_some();
    pod.claims
        .iter()
        .enumerate()
        .filter(move |_| matter)
        .filter_map(|(index, source)| {
            let claim = source.claim.as_deref().map(|name| (index, Kind::Claim, name));
            claim.or_else(|| Some((index, Kind::ClaimTemplate, source.template.as_deref()?)))
        })
}

impl<'a> Grants<'a> {
    pub fn work_out(context: Context<'a>, pod: &'a Pod, settings: &Settings<'a>) -> Self {
        let snapshot = context.snapshot;
        let resources = pod.resources().filter(|(_, amount)| amount.is_positive());
        let found = claims(snapshot, pod).filter_map(|(_, kind, name)| snapshot.claim(kind, context.namespace(), name));
        let classes = found
            .flat_map(|claim| &claim.device_classes)
            .map(|class| Need::DeviceClass(class));
        let mut needs: Vec<_> = resources
            .map(|(name, _)| Need::of_resource(name))
            .chain(classes)
            .filter(|&need| snapshot.rules.reservation(need).is_some())
            .collect();
        needs.sort_unstable();
        needs.dedup();

        let is_granted = |listed: &PoolRef| {
            context.role.is_daemon()
                || !listed.pool.is_reserved()
                || needs.iter().any(|&need| listed.pool.is_reserved_for(need))
        };
        let entries: Vec<_> = settings
            .listed
            .iter()
            .copied()
            .filter(|(listed, _)| is_granted(listed))
            .collect();
        let on_trial = settings
            .listed_on_trial
            .iter()
            .copied()
            .filter(|listed| is_granted(listed));
        let mut pools: Vec<_> = entries
            .iter()
            .map(|(listed, _)| *listed)
            .chain(on_trial)
            .map(|listed| &listed.pool)
            .collect();
        pools.sort_unstable_by_key(|pool| &pool.name);
        pools.dedup_by_key(|pool| &pool.name);

        Self {
            needs,
            entries,
            pools,
            for_extended_resources: defaults::extended_resource_tolerations(pod),
        }
    }

    pub fn includes(&self, pool: &Pool) -> bool {
        self.pools
            .binary_search_by(|granted| granted.name.cmp(&pool.name))
            .is_ok()
    }

    pub fn pool_tolerations(&self) -> impl Iterator<Item = &Toleration> + Clone {
        self.pools.iter().flat_map(|pool| &pool.tolerations)
    }
}

pub fn missing_claims(case: &Case<'_>) -> Vec<Violation> {
    let Context { snapshot, .. } = case.context;
    let is_decisive = || {
        snapshot
            .rules
            .device_reservation()
            .is_some_and(|mode| case.context.acts(mode))
            || case
                .settings
                .listed
                .iter()
                .any(|(listed, _)| !listed.pool.device_classes.is_empty())
    };
    claims(snapshot, case.pod)
        .filter(|&(_, kind, name)| snapshot.claim(kind, case.context.namespace(), name).is_none() && is_decisive())
        .map(|(index, kind, name)| {
            let message = format!(
                "names {} {name:?}, which cannot be found, and the pod's pool depends on its device class. \
                     Create it before the pod.",
                kind.name()
            );
            Violation::new(Code::MissingClaim, format!("spec.resourceClaims[{index}]"), message)
        })
        .collect()
}

impl Case<'_> {
    pub fn entitled(&self) -> impl Iterator<Item = &Toleration> + Clone {
        let of_pools = self.grants.pool_tolerations();
        of_pools
            .chain(self.settings.injected())
            .chain(&self.grants.for_extended_resources)
    }

    /// The entitled tolerations, but for those of policies on trial. These are never added, and so
    /// must not help to open a pool.
    pub fn may_be_given(&self) -> impl Iterator<Item = &Toleration> + Clone {
        let of_pools = self
            .grants
            .entries
            .iter()
            .flat_map(|(listed, _)| &listed.pool.tolerations);
        of_pools
            .chain(self.settings.injected())
            .chain(&self.grants.for_extended_resources)
    }

    /// The pools that these tolerations open, that are not granted, and that keep others out.
    pub fn foreign_pools_opened_by<'t>(
        &self,
        tolerations: &(impl Iterator<Item = &'t Toleration> + Clone),
    ) -> Vec<&Pool> {
        let is_foreign = |pool: &Pool| self.context.acts(pool.mode) && !self.grants.includes(pool);
        self.context.snapshot.rules.opened_by(tolerations, is_foreign)
    }
}
