//! Which partitions of a pool must be told apart for one pod. All the others behave alike.

use std::{collections::BTreeSet, mem, sync::Arc};

use super::{
    context::Context,
    record,
    settings::{Entry, Settings},
};
use crate::{
    matching::{Operator, Toleration, TolerationSet},
    objects::Pod,
    snapshot::{Pool, PoolId},
};

/// Each takes a few microseconds to make.
pub const MAX_NAMED: usize = 1024;

/// The values that the tolerations name for the taint that follows the pool's label. Nobody opts in to the empty one.
fn tolerated_values<'t>(
    pool: &Pool,
    tolerations: impl Iterator<Item = &'t Toleration>,
) -> impl Iterator<Item = &'t str> {
    let key = pool.partitioning.as_ref().and_then(|by| by.taint.as_ref());
    let naming = tolerations.filter(move |one| Some(&one.key) == key && *one.operator() == Operator::Equal);
    naming.map(|one| one.value.as_str()).filter(|value| !value.is_empty())
}

/// Under `allPartitions` a pod opts in to each partition by itself, so those that it tolerates get an entry.
pub fn list_tolerated<'a>(context: &'a Context<'a>, pod: &Pod, settings: &mut Settings<'a>) {
    let is_optional = |entry: &Entry<'_>| {
        entry.is_all_partitions
            && (entry.is_opt_in || entry.is_without_request || (context.role.is_daemon() && entry.pool.is_reserved()))
    };
    if !settings.listed().any(is_optional) {
        return;
    }
    let own = record::own_tolerations(context, &pod.scheduling);
    let mut left = MAX_NAMED;
    for entries in [&mut settings.entries, &mut settings.dry_run_entries] {
        let mut known: BTreeSet<_> = entries.iter().map(|entry| &entry.pool.id).collect();
        for entry in mem::take(entries) {
            if is_optional(&entry)
                && let Some(whole) = context.snapshot.rules.pools.named(&entry.pool.id.object)
            {
                for value in tolerated_values(whole, own.iter()).take(left) {
                    left -= 1;
                    let partition = context
                        .partitions
                        .one(whole, value)
                        .filter(|pool| known.insert(&pool.id));
                    entries.extend(partition.map(|pool| Entry { pool, ..entry }));
                }
            }
            entries.push(entry);
        }
    }
}

/// Splits the partitioned pools that some tolerations may open.
pub struct Splitter<'s, 'a> {
    pub context: &'a Context<'a>,
    pub pod: &'s Pod,
    pub settings: &'s Settings<'a>,
    pub granted: &'s [&'a Arc<Pool>],
    pub tolerations: &'s TolerationSet<'s>,
}

impl<'a> Splitter<'_, 'a> {
    /// The partitions that are opened, granted ones included. `None` if more than `left` are named.
    pub fn opened(&self, whole: &Pool, left: &mut usize) -> Option<Vec<&'a Arc<Pool>>> {
        let mut named = self.named(whole, *left)?;
        *left -= named.len();
        let mut parts = Vec::new();
        named.retain(|value| {
            self.context
                .partitions
                .one(whole, value)
                .map(|part| parts.push(part))
                .is_some()
        });
        parts.extend(self.context.partitions.others(whole, &named));
        parts.retain(|part| part.is_opened_by(self.tolerations));
        Some(parts)
    }

    /// Those that are listed or tolerated, that share a taint with a granted pool, or that hold the pod's node.
    fn named(&self, whole: &Pool, limit: usize) -> Option<BTreeSet<&str>> {
        let listed = self.settings.listed().map(|entry| &entry.pool.id);
        let listed = listed
            .filter(|id| id.object == whole.id.object)
            .filter_map(PoolId::value);
        let node = self.context.snapshot.nodes.get(&self.pod.node_name);
        let of_granted = self.granted.iter().flat_map(|pool| &pool.taints);
        let taints = of_granted.chain(node.iter().flat_map(|node| &node.taints));
        let key = whole.partitioning.as_ref().and_then(|by| by.taint.as_deref());
        let tolerated = key.into_iter().flat_map(|key| self.tolerations.equal_values(key));
        let values = listed
            .chain(node.and_then(|node| whole.partition_of(node)))
            .chain(
                taints
                    .filter(|taint| whole.follows_partition(taint))
                    .map(|taint| &*taint.value),
            )
            .chain(tolerated);
        let mut named = BTreeSet::new();
        for value in values {
            if named.insert(value) && named.len() > limit {
                return None;
            }
        }
        Some(named)
    }
}
