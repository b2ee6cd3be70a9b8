//! The partitions of a pool, as pools of their own.
//!
//! There is no list of them: a decision makes the few that its namespace and pod name, and one more pool
//! for all the others. So its cost does not depend on how many there are.

use std::{collections::BTreeSet, sync::Arc};

use elsa::FrozenMap;

use super::{
    pool::Pool,
    pool_id::{Part, PoolId},
};
use crate::{
    matching::{NodeSet, Relation, Requirement, Selector, Toleration, names},
    objects::Node,
};

/// Makes each partition once, and keeps it for as long as one decision takes.
#[derive(Default)]
#[expect(
    clippy::redundant_allocation,
    reason = "the map lends out what is in the box, and callers need the Arc"
)]
pub struct Partitions(FrozenMap<PoolId, Box<Arc<Pool>>>);

impl Partitions {
    /// `None` if the pool can have no such partition.
    pub fn one(&self, pool: &Pool, value: &str) -> Option<&Arc<Pool>> {
        let label = &pool.partitioning.as_ref()?.label;
        let mut on_label = pool.nodes.selector.0.iter().filter(|own| own.key == label);
        if !names::is_value(value) || !on_label.all(|own| own.accepts(Some(value))) {
            return None;
        }
        Some(self.keep(pool, Part::One(value.to_owned()), |selector| {
            selector.0.retain(|own| own.key != label);
            selector.0.push(Requirement::equals(label, value));
        }))
    }

    /// The partition that holds the node by its label, or else the pool itself.
    pub fn holding<'a>(&'a self, pool: &'a Arc<Pool>, node: &Node) -> &'a Arc<Pool> {
        let partition = pool.partition_of(node).and_then(|value| self.one(pool, value));
        partition.unwrap_or(pool)
    }

    /// All of them as one, for `allPartitions`.
    pub fn all(&self, pool: &Pool) -> &Arc<Pool> {
        self.keep(pool, Part::All, |_| {})
    }

    /// All but these as one; `None` if that leaves none.
    pub fn others(&self, pool: &Pool, named: &BTreeSet<&str>) -> Option<&Arc<Pool>> {
        let label = &pool.partitioning.as_ref()?.label;
        let excluded = named.iter().map(|&value| value.to_owned()).collect();
        let others = self.keep(pool, Part::Rest(excluded), |selector| {
            if !named.is_empty() {
                let values = named.iter().map(|&value| value.into()).collect();
                selector.0.push(Requirement::new(label, Relation::NotIn, values));
            }
        });
        others.nodes.is_satisfiable().then_some(others)
    }

    /// `narrow` turns the whole pool's selector into the part's.
    fn keep(&self, pool: &Pool, part: Part, narrow: impl FnOnce(&mut Selector)) -> &Arc<Pool> {
        let id = PoolId::new(&pool.id.object, part);
        self.0.get(&id).unwrap_or_else(|| {
            let mut selector = pool.nodes.selector.clone();
            narrow(&mut selector);
            let made = derive(pool, id.clone(), NodeSet::new(selector));
            self.0.insert(id, Box::new(Arc::new(made)))
        })
    }
}

fn derive(pool: &Pool, id: PoolId, nodes: NodeSet) -> Pool {
    let value = id.part.spelling().unwrap_or_default();
    let mut taints = pool.taints.clone();
    for taint in taints.iter_mut().filter(|taint| pool.follows_partition(taint)) {
        value.clone_into(&mut taint.value);
    }
    Pool {
        name: id.to_string(),
        id,
        mode: pool.mode,
        tolerations: taints.iter().map(Toleration::of_pool_taint).collect(),
        taints,
        nodes,
        resources: pool.resources.clone(),
        device_classes: pool.device_classes.clone(),
        requires: pool.requires.clone(),
        error: None,
        is_broken: false,
        partitioning: None,
    }
}
