//! What the pod needs, and which pools it is granted.

use std::sync::Arc;

use super::{
    context::Context,
    settings::{Entry, Settings},
};
use crate::{
    matching::Toleration,
    objects::{Claim, Pod},
    snapshot::{Kind, Need, Pool, opens_taint},
};

pub struct Grants<'a> {
    /// Sorted, each once.
    pub needs: Vec<Need<'a>>,
    /// The granted entries of the enforced policies, from which the choice is made.
    pub entries: Vec<Entry<'a>>,
    /// Every granted pool, sorted by name.
    pub pools: Vec<&'a Arc<Pool>>,
}

/// A claim or claim template that the pod names.
pub struct NamedClaim<'a> {
    pub index: usize,
    pub kind: Kind,
    pub name: &'a str,
    pub found: Option<&'a Claim>,
}

/// No claim matters unless some pool is reserved for a device class.
pub fn claims<'a>(context: &'a Context<'a>, pod: &'a Pod) -> impl Iterator<Item = NamedClaim<'a>> {
    pod.claims.iter().enumerate().filter_map(|(index, source)| {
        context.snapshot.rules.device_reservation()?;
        let (kind, name) = match &source.claim {
            Some(name) => (Kind::Claim, name),
            None => (Kind::ClaimTemplate, source.template.as_ref()?),
        };
        let found = context.snapshot.claim(kind, context.namespace(), name);
        Some(NamedClaim {
            index,
            kind,
            name,
            found,
        })
    })
}

impl<'a> Grants<'a> {
    pub fn new(context: &'a Context<'a>, pod: &'a Pod, settings: &Settings<'a>) -> Self {
        let resources = pod.resources().filter(|(_, amount)| amount.is_positive());
        let mut needs: Vec<_> = resources.map(|(name, _)| Need::of_resource(name)).collect();
        for claim in claims(context, pod).filter_map(|claim| claim.found) {
            needs.extend(claim.device_classes.iter().map(|class| Need::DeviceClass(class)));
        }
        needs.retain(|&need| context.snapshot.rules.reservation(need).is_some());
        needs.sort_unstable();
        needs.dedup();

        let is_granted = |entry: &&Entry<'_>| {
            context.role.is_daemon()
                || !entry.pool.is_reserved()
                || needs.iter().any(|&need| entry.pool.is_reserved_for(need))
        };
        let entries: Vec<_> = settings.entries.iter().filter(is_granted).copied().collect();
        let all = entries.iter().chain(settings.dry_run_entries.iter().filter(is_granted));
        let mut pools: Vec<_> = all.map(|entry| entry.pool).collect();
        pools.sort_unstable_by_key(|pool| &pool.name);
        pools.dedup_by_key(|pool| &pool.name);
        Self { needs, entries, pools }
    }

    pub fn includes(&self, pool: &Pool) -> bool {
        self.pools
            .binary_search_by_key(&&pool.name, |granted| &granted.name)
            .is_ok()
    }

    /// Whether the toleration opens a granted pool's taint, and names its key.
    pub fn has_taint_named_by(&self, toleration: &Toleration) -> bool {
        let mut taints = self.pools.iter().flat_map(|pool| &pool.taints);
        taints.any(|taint| taint.key == toleration.key && opens_taint(toleration, taint))
    }
}
