//! Holds a test's `onlyFrom` and `onlyOn` against the ways that there are.

use foldhash::HashMap;

use super::{
    survey::{Access, Row, distinct},
    way::{Extent, Opening, Way},
};
use crate::{
    matching::Pattern,
    objects::Namespace,
    snapshot::{PoolId, Snapshot},
};

pub struct Breaches<'a> {
    pub rows: Vec<Row<'a>>,
    /// Namespaces to come that get in only by a label, which is an administrator's to give.
    pub by_label: Vec<Row<'a>>,
    /// Ways that open only once a policy has expired.
    pub later: Vec<Row<'a>>,
}

impl<'a> Breaches<'a> {
    fn of(all: Vec<Row<'a>>) -> Self {
        let (later, rows) = all.into_iter().partition(|row| row.way.from.is_some());
        Self {
            rows,
            later,
            by_label: Vec::new(),
        }
    }
}

/// The rows by their pool and by their namespace, so that a check looks only at its own.
pub struct RowIndex<'a> {
    snapshot: &'a Snapshot,
    by_pool: HashMap<&'a str, Vec<Row<'a>>>,
    by_namespace: HashMap<&'a str, Vec<Row<'a>>>,
}

impl<'a> RowIndex<'a> {
    pub fn new(snapshot: &'a Snapshot, onto_pools: &'a Access, of_namespaces: &'a Access) -> Self {
        let mut index = Self {
            snapshot,
            by_pool: HashMap::default(),
            by_namespace: HashMap::default(),
        };
        for row in onto_pools.each_way() {
            if let Some(id) = &row.way.pool {
                index.by_pool.entry(&id.object).or_default().push(row);
            }
        }
        for row in of_namespaces.each_way() {
            if let Some(name) = row.namespace() {
                index.by_namespace.entry(name).or_default().push(row);
            }
        }
        index
    }

    pub fn only_from(&self, pool: &PoolId, listed: &[Pattern]) -> Breaches<'a> {
        let of_pool = self.by_pool.get(&*pool.object).into_iter().flatten().copied();
        let others = of_pool.filter(|row| {
            row.way.opening != Some(Opening::Installation)
                && row.concerns(pool)
                && !listed
                    .iter()
                    .any(|pattern| pattern.matches(&row.subject.namespace.name))
        });
        let (mut rows, mut by_label) = (Vec::new(), Vec::new());
        for row in others {
            let needs_label = row.subject.stands_for.as_ref().is_some_and(|rule| rule.needs_label);
            if row.is_own_partition && pool.value().is_some() {
                // The namespace that is named as the partition has a row of its own.
                if row
                    .way
                    .policy
                    .iter()
                    .flat_map(|policy| policy.partition_keys())
                    .all(|key| key == Namespace::NAME_LABEL)
                {
                    continue;
                }
            } else if !needs_label {
                rows.push(row);
                continue;
            }
            // With no namespaces to go by, any of them may have the label.
            if self.snapshot.namespaces.is_empty() {
                rows.push(row);
            } else {
                by_label.push(row);
            }
        }
        Breaches {
            by_label: distinct(by_label.into_iter()),
            ..Breaches::of(distinct(rows.into_iter()))
        }
    }

    pub fn only_on(&self, namespace: &str, listed: &[PoolId]) -> Breaches<'a> {
        let is_within_listed = |way: &Way| {
            way.pool.as_ref().is_some_and(|id| {
                let pools = &way.witness.site.pools;
                let own = pools.iter().find(|pool| pool.id.object == id.object);
                let holders = pools
                    .iter()
                    .filter(|other| listed.iter().any(|one| one.includes(&other.id)));
                listed.iter().any(|one| one.includes(id))
                    || holders
                        .filter(|other| other.id.object != id.object)
                        .any(|other| own.is_some_and(|own| own.lies_within(other)))
            })
        };
        // The other pool has a row too, and is the one to judge.
        let own_ways = self
            .by_namespace
            .get(namespace)
            .into_iter()
            .flatten()
            .filter(|row| !matches!(row.way.extent, Extent::SharedWith(_)));
        let breaches = own_ways.filter(|row| {
            !is_within_listed(row.way)
                && !row
                    .way
                    .through
                    .as_ref()
                    .is_some_and(|other| listed.iter().any(|one| one.includes(other)))
        });
        Breaches::of(breaches.copied().collect())
    }
}
