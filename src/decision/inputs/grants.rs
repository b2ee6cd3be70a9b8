//! Which pools the pod is granted.

use std::sync::Arc;

use super::{
    context::Role,
    needs::Needs,
    settings::{Entry, Settings},
};
use crate::{
    matching::{Taint, TaintSet, Toleration},
    snapshot::{Pool, PoolSet},
};

pub struct Grants<'a> {
    /// The granted entries of the enforced policies, from which the choice is made.
    pub entries: Vec<Entry<'a>>,
    /// Every granted pool, sorted by name.
    pub pools: Vec<&'a Arc<Pool>>,
    /// Those that it has by `withoutRequest` alone.
    pub as_helper: Vec<&'a Arc<Pool>>,
    ids: PoolSet<'a>,
    taints: TaintSet<'a>,
    /// Those that are granted with every partition's value.
    of_all_partitions: Vec<&'a Taint>,
}

impl<'a> Grants<'a> {
    /// `helped` holds the `withoutRequest` pools that the pod lacks the request for, and has opted in to.
    pub fn new(role: Role, settings: &Settings<'a>, needs: &Needs<'_>, helped: &PoolSet<'_>) -> Self {
        let granted = |&entry: &Entry<'a>| {
            if role.is_daemon() || !entry.pool.is_reserved() || needs.is_any_served_by(entry.pool) {
                return Some(entry);
            }
            (entry.is_without_request && helped.contains(&entry.pool.id)).then_some(Entry {
                is_opt_in: true,
                is_for_helper: true,
                ..entry
            })
        };
        let entries: Vec<_> = settings.entries.iter().filter_map(granted).collect();
        let all = entries
            .iter()
            .copied()
            .chain(settings.dry_run_entries.iter().filter_map(granted));
        let as_helper = all.clone().filter(|entry| entry.is_for_helper).map(|entry| entry.pool);
        let as_helper = if helped.is_empty() {
            Vec::new()
        } else {
            as_helper.collect()
        };
        let mut pools: Vec<_> = all.map(|entry| entry.pool).collect();
        pools.sort_unstable_by_key(|pool| &pool.name);
        pools.dedup_by_key(|pool| &pool.id);
        let taints = pools.iter().flat_map(|pool| &pool.taints);
        Self {
            entries,
            as_helper,
            of_all_partitions: taints
                .clone()
                .filter(|taint| taint.value == Taint::UNNAMED_VALUES)
                .collect(),
            taints: taints.collect(),
            ids: pools.iter().map(|pool| &pool.id).collect(),
            pools,
        }
    }

    pub fn includes(&self, pool: &Pool) -> bool {
        self.ids.contains(&pool.id)
    }

    /// Whether the toleration opens a granted pool's taint, and names its key.
    pub fn has_taint_named_by(&self, toleration: &Toleration) -> bool {
        let reaches = |taint: &&Taint| toleration.reaches(&taint.key, &taint.effect);
        !toleration.key.is_empty()
            && (self.taints.has_one_opened_by(toleration) || self.of_all_partitions.iter().any(reaches))
    }
}
