//! The pods that a run is limited to, and what it may do to them.

use anyhow::{bail, ensure};
use jiff::Timestamp;

use crate::{
    analysis::misplaced::Misplaced,
    forecast::NextPod,
    snapshot::{Pool, PoolId, Snapshot},
};

pub struct Scope<'a> {
    namespace: Option<&'a str>,
    pool: Option<&'a Pool>,
    partition: Option<String>,
}

impl<'a> Scope<'a> {
    /// `pool` is a pool's name, or `POOL/VALUE` for one partition.
    pub fn new(snapshot: &'a Snapshot, namespace: Option<&'a str>, pool: Option<&str>) -> anyhow::Result<Self> {
        let Some(id) = pool.map(PoolId::parse) else {
            return Ok(Self {
                namespace,
                pool: None,
                partition: None,
            });
        };
        let name = id.object.as_str();
        let Some(pool) = snapshot.rules.pools.named(name) else {
            bail!("there is no pool {name:?}; see `usher pools`")
        };
        if let Some(value) = id.value() {
            let has_node = snapshot
                .nodes
                .values()
                .any(|node| pool.selects(node) && pool.partition_of(node) == Some(value));
            ensure!(
                has_node,
                "pool {name:?} has no node in partition {value:?}; see `usher pools`"
            );
        }
        Ok(Self {
            namespace,
            pool: Some(pool),
            partition: id.value().map(str::to_owned),
        })
    }

    /// With a pool, those whose next pod belongs in it.
    pub(super) fn includes_workload(&self, namespace: &str, next: &NextPod<'_>) -> bool {
        self.namespace.is_none_or(|only| only == namespace) && (self.pool.is_none() || self.is_chosen_for(next))
    }

    fn is_wanted(&self, partition: Option<&str>) -> bool {
        self.partition.is_none() || partition == self.partition.as_deref()
    }

    fn is_chosen_for(&self, next: &NextPod<'_>) -> bool {
        let mut chosen = next.preview.verdict.chosen.iter();
        self.pool
            .is_some_and(|pool| chosen.any(|own| own.id.object == pool.id.object && self.is_wanted(own.id.value())))
    }

    /// With a pool, those that run in it or belong in it.
    pub(super) fn includes(
        &self,
        Misplaced {
            running,
            node,
            forecast,
            ..
        }: &Misplaced<'_>,
    ) -> bool {
        if self.namespace.is_some_and(|only| running.pod.namespace != only) {
            return false;
        }
        let Some(pool) = self.pool else { return true };
        (pool.selects(node) && self.is_wanted(pool.partition_of(node))) || self.is_chosen_for(forecast.best_guess())
    }
}

/// What the user allows beyond the safe default.
#[derive(Clone, Copy, Default)]
pub struct Leave {
    pub restart: bool,
    pub delete_empty_dirs: bool,
    pub force: bool,
    /// A pod's plea to stay can run out.
    pub now: Timestamp,
}
