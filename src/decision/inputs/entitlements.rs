//! The tolerations that Usher or Kubernetes may give a pod. Each rule counts one of these sets:
//!
//! | Tolerations for | `for_spread` | `without_opt_in` | `addable` | `all` |
//! |---|---|---|---|---|
//! | `inject`, and pools that are neither reserved nor `optIn` | yes | yes | yes | yes |
//! | extended resources, and granted reserved pools | | yes | yes | yes |
//! | granted `optIn` pools | | | yes | yes |
//! | pools that only a `Warn` or `Audit` policy grants | | | | yes |
//!
//! The check that a pool can be opted in to at all also counts `without_opt_in`.

use std::sync::Arc;

use foldhash::HashSet;

use super::{
    context::Context,
    grants::Grants,
    settings::{Entry, Settings},
    time_limit,
};
use crate::{
    api::Broad,
    matching::{Toleration, TolerationSet},
    objects::{Pod, defaults},
    snapshot::Pool,
};

pub struct Entitlements<'a> {
    /// The granted entries of the enforced policies.
    pub entries: Vec<Entry<'a>>,
    pub granted: Vec<&'a Arc<Pool>>,
    /// The policies' tolerations to inject, then the namespace's.
    pub injected: Vec<Toleration>,
    /// What Kubernetes may add for the pod's extended resources, sorted by key.
    pub for_resources: Vec<Toleration>,
}

impl<'a> Entitlements<'a> {
    pub fn new(context: &Context<'_>, pod: &Pod, settings: &Settings<'_>, grants: &Grants<'a>) -> Self {
        // A namespace's annotation lifts no policy, so `broad` and the time limit hold for it too.
        let removes_broad = matches!(settings.limits.broad, Some((Broad::Remove, _)));
        let of_namespace = context.defaults().default_tolerations.iter();
        let of_namespace = of_namespace.filter(|own| !own.key.is_empty() || !removes_broad);
        let mut seen = HashSet::default();
        let distinct = settings
            .inject()
            .chain(of_namespace)
            .filter(|one| seen.insert(one.identity()));
        let mut injected: Vec<_> = distinct.cloned().collect();
        time_limit::shorten(settings, grants, &mut injected);
        Self {
            entries: grants.entries.clone(),
            granted: grants.pools.clone(),
            injected,
            for_resources: defaults::extended_resource_tolerations(pod),
        }
    }

    /// What a DaemonSet need not repeat in order to spread to a further pool.
    pub fn for_spread(&self) -> TolerationSet<'_> {
        self.of_entries(|entry| !entry.is_opt_in && !entry.pool.is_reserved())
            .collect()
    }

    /// What cannot set an `optIn` pool apart, since the pod may have it anyway.
    pub fn without_opt_in(&self) -> TolerationSet<'_> {
        self.of_entries(|entry| !entry.is_opt_in)
            .chain(&self.for_resources)
            .collect()
    }

    /// What may be added, and so may help the pod's own tolerations to open a pool.
    pub fn addable(&self) -> impl Iterator<Item = &Toleration> {
        self.of_entries(|_| true).chain(&self.for_resources)
    }

    /// What the pod is never denied for, on the keys of pools' taints. A pool that these open gets a fence.
    pub fn all(&self, context: &Context<'_>) -> TolerationSet<'_> {
        let of_pools = self.granted.iter().flat_map(|pool| &pool.tolerations);
        let all = of_pools.chain(&self.injected).chain(&self.for_resources);
        TolerationSet::for_keys(all, |key| context.snapshot.rules.pools.uses_taint_key(key))
    }

    fn of_entries(&self, counts: fn(&Entry<'_>) -> bool) -> impl Iterator<Item = &Toleration> {
        let entries = self.entries.iter().filter(move |entry| counts(entry));
        entries.flat_map(|entry| &entry.pool.tolerations).chain(&self.injected)
    }
}
