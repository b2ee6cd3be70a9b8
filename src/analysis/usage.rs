//! Who may use each pool, who does, and how full it is.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use foldhash::HashMap;

use super::{
    access::{Access, Via},
    census,
    census::Lacking,
    inventory::{
        node_group::{ANY_VALUE, NodeGroup},
        objects::Inventory,
    },
    misplaced,
    misplaced::Misplacement,
};
use crate::{
    forecast::RunningPod,
    matching::{Quantity, names},
    objects::{Amounts, Node, Resources},
    progress::Progress,
    snapshot::{Part, Pool, PoolId, Snapshot, carries},
};

pub struct NodeUse<'a> {
    pub node: &'a Node,
    pub allocatable: Amounts<'a>,
    pub pods: Vec<&'a RunningPod>,
    pub misplaced: Vec<(&'a RunningPod, Misplacement)>,
}

/// Some nodes: a pool's, a partition's, or those in no pool.
#[derive(Default)]
pub struct Usage<'a> {
    pub nodes: Vec<Rc<NodeUse<'a>>>,
    pub granted: BTreeSet<&'a str>,
    /// The ways of the namespaces that a rule lets in.
    pub why: BTreeMap<&'a str, BTreeSet<String>>,
    /// The NodePools whose nodes are in it.
    pub node_groups: Vec<&'a str>,
}

pub struct PoolUse<'a> {
    pub name: String,
    pub pool: &'a Pool,
    pub usage: Usage<'a>,
    pub drifted: Vec<(&'a Node, Lacking)>,
    /// Those that have a node or a NodePool, or that a namespace is granted.
    pub partitions: BTreeMap<String, Usage<'a>>,
}

pub struct Survey<'a> {
    pub pools: Vec<PoolUse<'a>>,
    pub unpooled: Usage<'a>,
}

/// CPU, memory and devices. Others, such as disk, seldom decide how full a pool is.
fn total<'a>(amounts: impl Iterator<Item = (&'a str, Quantity)>) -> Amounts<'a> {
    let mut sum = Amounts::from(["cpu", "memory"].map(|name| (name, Quantity::default())));
    for (name, amount) in amounts {
        if let Some(known) = sum.get_mut(name) {
            *known = *known + amount;
        } else if amount.is_positive() && names::is_extended_resource(name) {
            sum.insert(name, amount);
        }
    }
    sum
}

pub fn requested_by<'a>(pods: impl IntoIterator<Item = &'a RunningPod>) -> Amounts<'a> {
    total(pods.into_iter().flat_map(|running| running.demands.requests.iter()))
}

impl<'a> Usage<'a> {
    fn pods(&self) -> impl Iterator<Item = &'a RunningPod> {
        self.nodes.iter().flat_map(|node| &node.pods).copied()
    }

    pub fn allocatable(&self) -> Amounts<'a> {
        total(
            self.nodes
                .iter()
                .flat_map(|node| &node.allocatable)
                .map(|(&name, &amount)| (name, amount)),
        )
    }

    /// With a zero for each device that nobody asks for.
    pub fn requested(&self) -> Amounts<'a> {
        let unused = self.allocatable().into_keys().map(|name| (name, Quantity::default()));
        unused.chain(requested_by(self.pods())).collect()
    }

    /// The number of pods of each namespace that is granted it, is exempt or uses it.
    pub fn namespaces(&self) -> BTreeMap<&'a str, usize> {
        let mut counts: BTreeMap<_, _> = self
            .granted
            .iter()
            .chain(self.why.keys())
            .map(|&name| (name, 0))
            .collect();
        for running in self.pods() {
            *counts.entry(&running.pod.namespace).or_default() += 1;
        }
        counts
    }

    fn explain(&mut self, rows: &[(&'a String, String)]) {
        for (name, why) in rows {
            self.why.entry(name).or_default().insert(why.clone());
        }
    }

    pub fn misplaced(&self) -> impl Iterator<Item = &(&'a RunningPod, Misplacement)> {
        self.nodes.iter().flat_map(|node| &node.misplaced)
    }
}

impl PoolUse<'_> {
    /// Makes it stand for one partition, and says whether there is such a one.
    pub fn narrow_to(&mut self, value: &str) -> bool {
        let Some(usage) = std::mem::take(&mut self.partitions).remove(value) else {
            return false;
        };
        (self.name, self.usage) = (PoolId::partition(&self.pool.name, value).to_string(), usage);
        self.drifted
            .retain(|(node, _)| self.pool.partition_of(node) == Some(value));
        true
    }
}

impl<'a> Survey<'a> {
    pub fn take(snapshot: &'a Snapshot, inventory: &'a Inventory, progress: &dyn Progress) -> Self {
        let mut misplaced = HashMap::<_, Vec<_>>::default();
        misplaced::visit(snapshot, inventory, &inventory.pods, progress, |one| {
            misplaced
                .entry(&one.node.name)
                .or_default()
                .push((one.running, one.fault));
        });
        let mut pods = inventory.pods_by_node();
        let rules = &snapshot.rules;
        let censused = rules.pools.iter().zip(census::take(snapshot));
        let pool_use = |(pool, members): (&'a std::sync::Arc<Pool>, census::Members<'a>)| PoolUse {
            name: pool.name.clone(),
            pool,
            usage: Usage::default(),
            drifted: members.drifted,
            partitions: BTreeMap::new(),
        };
        let mut survey = Self {
            pools: censused.map(pool_use).collect(),
            unpooled: Usage::default(),
        };
        for node in snapshot.nodes_by_name() {
            let used = Rc::new(NodeUse {
                node,
                allocatable: total(
                    inventory
                        .allocatable
                        .get(&node.name)
                        .into_iter()
                        .flat_map(Resources::iter),
                ),
                pods: pods.remove(&*node.name).unwrap_or_default(),
                misplaced: misplaced.remove(&node.name).unwrap_or_default(),
            });
            survey.update_holders(snapshot, node, |usage| usage.nodes.push(used.clone()));
        }
        for group in inventory.node_groups.values() {
            survey.add_node_group(group);
        }
        survey.add_grants(snapshot);
        survey
    }

    pub fn add_reasons(&mut self, snapshot: &'a Snapshot, access: &Access) {
        let mut rows = access.rows();
        rows.retain(|row| row.way.from.is_none() && row.way.via != Via::Unguarded);
        for of_pool in rows.chunk_by(|a, b| a.way.pool == b.way.pool) {
            let Some(id) = &of_pool[0].way.pool else { continue };
            let Some(used) = snapshot
                .rules
                .pools
                .position_of(&id.object)
                .map(|position| &mut self.pools[position])
            else {
                continue;
            };
            let named: Vec<_> = of_pool
                .iter()
                .filter_map(|row| Some((snapshot.namespaces.get_key_value(row.namespace()?)?.0, row.why())))
                .collect();
            let usages: Vec<_> = match id.value() {
                Some(value) => used.partitions.get_mut(value).into_iter().collect(),
                None => used.partitions.values_mut().collect(),
            };
            for usage in usages.into_iter().chain([&mut used.usage]) {
                usage.explain(&named);
            }
        }
    }

    /// A NodePool's requirements can give its nodes a pool's labels too.
    fn add_node_group(&mut self, group: &'a NodeGroup) {
        let mut is_pooled = false;
        for of_pool in &mut self.pools {
            let pool = of_pool.pool;
            if !pool.taints.iter().all(|taint| carries(&group.sample.taints, taint)) {
                continue;
            }
            let mut samples = group.samples_for(&pool.nodes.selector);
            samples.retain(|sample| pool.selects(sample) && pool.taints_are_on(sample));
            if !samples.is_empty() {
                is_pooled = true;
                of_pool.usage.node_groups.push(&group.name);
            }
            let values: BTreeSet<_> = samples.iter().filter_map(|sample| pool.partition_of(sample)).collect();
            for value in values.into_iter().filter(|value| *value != ANY_VALUE) {
                of_pool
                    .partitions
                    .entry(value.to_owned())
                    .or_default()
                    .node_groups
                    .push(&group.name);
            }
        }
        if !is_pooled {
            self.unpooled.node_groups.push(&group.name);
        }
    }

    fn update_holders(&mut self, snapshot: &Snapshot, node: &Node, mut update: impl FnMut(&mut Usage<'a>)) {
        let pools = &snapshot.rules.pools;
        let mut holders = pools.selecting(node);
        holders.retain(|&position| pools[position].taints_are_on(node));
        if holders.is_empty() {
            update(&mut self.unpooled);
        }
        for position in holders {
            let of_pool = &mut self.pools[position];
            update(&mut of_pool.usage);
            if let Some(value) = of_pool.pool.partition_of(node) {
                update(of_pool.partitions.entry(value.to_owned()).or_default());
            }
        }
    }

    fn add_grants(&mut self, snapshot: &'a Snapshot) {
        let mut of_all_partitions = Vec::new();
        for (name, state) in snapshot
            .namespaces
            .iter()
            .filter(|(name, _)| !snapshot.leaves_alone(name))
        {
            for listed in snapshot
                .bound_policies_of(state)
                .iter()
                .flat_map(|policy| &policy.pools)
            {
                let Some(position) = snapshot.rules.pools.position_of(&listed.pool.id.object) else {
                    continue;
                };
                let of_pool = &mut self.pools[position];
                of_pool.usage.granted.insert(name);
                match &listed.pool.id.part {
                    Part::All => of_all_partitions.push((position, name)),
                    Part::One(value) => {
                        of_pool
                            .partitions
                            .entry(value.clone())
                            .or_default()
                            .granted
                            .insert(name);
                    }
                    Part::Whole | Part::Rest(_) => {}
                }
            }
        }
        for (position, name) in of_all_partitions {
            for partition in self.pools[position].partitions.values_mut() {
                partition.granted.insert(name);
            }
        }
    }
}
