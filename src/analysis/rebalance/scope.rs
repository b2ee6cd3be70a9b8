//! The pods that a run is limited to.

use anyhow::{bail, ensure};

use crate::{
    analysis::misplaced::Misplaced,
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
        let is_wanted = |partition: Option<&str>| self.partition.is_none() || partition == self.partition.as_deref();
        let mut chosen = forecast.best_guess().preview.verdict.chosen.iter();
        (pool.selects(node) && is_wanted(pool.partition_of(node)))
            || chosen.any(|own| own.id.object == pool.id.object && is_wanted(own.id.value()))
    }
}
