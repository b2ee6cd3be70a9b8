//! What the matching policies add up to.

use std::sync::Arc;

use foldhash::HashSet;

use super::limits::Limits;
use crate::{
    api::{Mode, WhenUnavailable},
    matching::{Toleration, TolerationIdentity},
    snapshot::{Policy, Pool, Share},
};

/// A pool as one policy lists it.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate field of the entry")]
pub struct Entry<'a> {
    pub pool: &'a Arc<Pool>,
    pub weight: Option<i32>,
    pub is_opt_in: bool,
    pub is_without_request: bool,
    pub is_all_partitions: bool,
    /// The pod is granted it by `withoutRequest` alone.
    pub is_for_helper: bool,
    pub policy: &'a Policy,
}

impl<'a> Entry<'a> {
    pub fn all_of(policy: &'a Policy) -> impl Iterator<Item = Self> + Clone {
        policy.pools.iter().map(move |listed| Self {
            pool: &listed.pool,
            weight: listed.weight,
            is_opt_in: listed.is_opt_in,
            is_without_request: listed.is_without_request,
            is_all_partitions: listed.share == Share::AllPartitions,
            is_for_helper: false,
            policy,
        })
    }
}

pub struct Settings<'a> {
    pub enforced: Vec<&'a Policy>,
    /// The first entry for each pool that the enforced policies list.
    pub entries: Vec<Entry<'a>>,
    /// The entries of the other policies, which grant and do nothing more.
    pub dry_run_entries: Vec<Entry<'a>>,
    pub limits: Limits<'a>,
    pub when_unavailable: WhenUnavailable,
    /// What the policies inject, each once, and the same by what Kubernetes compares.
    inject: Vec<&'a Toleration>,
    identities: HashSet<TolerationIdentity<'a>>,
}

impl<'a> Settings<'a> {
    pub fn new(policies: &'a [Arc<Policy>], level: Mode) -> Self {
        let policies = policies.iter().map(Arc::as_ref);
        let (enforced, dry_run): (Vec<_>, Vec<_>) = policies.partition(|policy| policy.mode.is_enforced_at(level));
        let mut seen = HashSet::default();
        let entries = enforced.iter().copied().flat_map(Entry::all_of);
        let mut distinct = HashSet::default();
        let inject = enforced.iter().flat_map(|policy| &policy.inject);
        let inject: Vec<_> = inject.filter(|&one| distinct.insert(one)).collect();
        Self {
            identities: inject.iter().map(|one| one.identity()).collect(),
            inject,
            entries: entries.filter(|entry| seen.insert(&entry.pool.id)).collect(),
            dry_run_entries: dry_run.into_iter().flat_map(Entry::all_of).collect(),
            limits: Limits::enforced_by(&enforced),
            when_unavailable: enforced
                .iter()
                .find_map(|policy| policy.when_unavailable)
                .unwrap_or_default(),
            enforced,
        }
    }

    /// The entries of the policies in every mode.
    pub fn listed(&self) -> impl Iterator<Item = &Entry<'a>> + Clone {
        self.entries.iter().chain(&self.dry_run_entries)
    }

    /// Whether a policy lists the pool, or any partition of it.
    pub fn lists(&self, pool: &Pool) -> bool {
        self.listed().any(|entry| entry.pool.id.object == pool.id.object)
    }

    /// Whether a policy injects it, with these seconds or others.
    pub fn injects_twin_of(&self, toleration: &Toleration) -> bool {
        self.identities.contains(&toleration.identity())
    }

    /// What the policies inject, without the namespace's default tolerations.
    pub fn inject(&self) -> impl Iterator<Item = &'a Toleration> {
        self.inject.iter().copied()
    }
}
