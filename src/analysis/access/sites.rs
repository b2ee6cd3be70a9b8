//! The nodes that stand for all of a pool's: those that the state has, and those that its pools describe.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use foldhash::{HashMap, HashSet};

use crate::{
    analysis::inventory::objects::Inventory,
    matching::{Labels, Operator, Relation, Requirement, Taint, Term, solve::labels_meeting},
    objects::{Node, Scheduling},
    snapshot::{Part, Partitioning, Partitions, Pool, PoolId, Pools, Snapshot},
};

/// A label's value that nothing names. As a partition it stands for every one.
const UNNAMED: &str = "any-other-value";
/// The first steps leave the other pools, and so find the nodes that are easiest to reach.
const MAX_STEPS: usize = 1024;

/// Nodes that Usher cannot tell apart.
pub struct Site {
    pub node: Node,
    /// The nodes and NodePools of the state that are like it.
    pub known: Vec<String>,
    /// The pools and partitions whose selector takes it in or, with none, whose taints it has.
    pub pools: Vec<Arc<Pool>>,
    /// Its first pool is one that a change has removed, narrowed, or given other taints.
    pub is_of_former_pool: bool,
}

pub struct Sites<'a> {
    pools: &'a Pools,
    /// By each pool that selects them, those with the fewest taints first.
    known: HashMap<Option<PoolId>, Vec<Rc<Site>>>,
    /// Those that lack a taint or the labels of one of their pools.
    pub drifted: Vec<Rc<Site>>,
    /// The pools that have a node or a NodePool.
    populated: HashSet<String>,
}

/// The whole pool, for the partition that stands for every one.
pub fn id_of(pool: &Pool) -> PoolId {
    match &pool.id.part {
        Part::One(value) if value != UNNAMED => pool.id.clone(),
        _ => PoolId::new(&pool.id.object, Part::Whole),
    }
}

impl<'a> Sites<'a> {
    /// `former` are an earlier state's pools. A change of rules leaves their nodes as they were.
    pub fn new(snapshot: &'a Snapshot, inventory: &Inventory, former: &[Arc<Pool>]) -> Self {
        let pools = &*snapshot.rules.pools;
        let mut sites = Self {
            pools,
            known: HashMap::default(),
            drifted: Vec::new(),
            populated: HashSet::default(),
        };
        let mut nodes: Vec<_> = snapshot
            .nodes_by_name()
            .into_iter()
            .map(|node| inventory.settled(node))
            .collect();
        for group in inventory.node_groups.values() {
            let of_pools = pools.iter().flat_map(|pool| {
                group
                    .samples_for(&pool.nodes.selector)
                    .into_iter()
                    .filter(|sample| pool.selects(sample))
            });
            nodes.extend([group.sample.clone()].into_iter().chain(of_pools));
        }
        let of_namespaces: HashSet<_> = snapshot
            .namespaces
            .values()
            .flat_map(|state| state.defaults.node_selector.keys())
            .collect();
        let is_changed = |old: &&Arc<Pool>| {
            old.is_guarded()
                && pools
                    .named(&old.name)
                    .is_none_or(|new| new.taints != old.taints || !old.lies_within(new))
        };
        let former: Vec<_> = former.iter().filter(is_changed).collect();
        let of_former: HashSet<_> = former
            .iter()
            .flat_map(|pool| &pool.nodes.selector.0)
            .map(|one| one.key.as_str())
            .collect();
        let mut alike = BTreeMap::<_, Site>::new();
        for node in &nodes {
            let mut labels = node.labels.clone();
            labels.retain(|key, _| pools.uses_label_key(key) || of_namespaces.contains(key) || of_former.contains(key));
            let taints: Vec<_> = node.taints.iter().map(Taint::to_string).collect();
            let site = alike
                .entry((taints.len(), labels, taints))
                .or_insert_with(|| sites.known_site(node.clone()));
            if site.known.last() != Some(&node.name) {
                site.known.push(node.name.clone());
            }
        }
        for old in former {
            let mut of_old: Vec<_> = alike
                .values()
                .filter(|site| old.selects(&site.node))
                .map(|site| (site.node.clone(), site.known.clone()))
                .collect();
            if nodes.is_empty() {
                let outside = pools
                    .named(&old.name)
                    .into_iter()
                    .flat_map(|new| new.nodes.complement())
                    .map(|set| &set.selector.0[..]);
                let labellings = [&[][..]]
                    .into_iter()
                    .chain(outside)
                    .filter_map(|more| labels_meeting(&[&old.nodes.selector.0, more].concat(), UNNAMED));
                of_old.extend(
                    labellings.map(|labels| (imagined(labels, &[Partitions::default().all(old).clone()]), Vec::new())),
                );
            }
            for (node, known) in of_old {
                let mut site = Site {
                    known,
                    is_of_former_pool: true,
                    ..sites.site(node)
                };
                site.pools.retain(|pool| pool.id.object != old.name);
                site.pools
                    .insert(0, Partitions::default().holding(old, &site.node).clone());
                sites.drifted.push(site.into());
            }
        }
        for site in alike.into_values() {
            sites.file(&site.into());
        }
        sites
    }

    fn file(&mut self, site: &Rc<Site>) {
        self.populated.extend(
            site.pools
                .iter()
                .filter(|pool| pool.selects(&site.node))
                .map(|pool| pool.id.object.clone()),
        );
        if site
            .pools
            .iter()
            .any(|pool| !pool.selects(&site.node) || !pool.blocking_taints_are_on(&site.node))
        {
            return self.drifted.push(site.clone());
        }
        let mut ids: Vec<_> = site.pools.iter().map(|pool| Some(pool.id.clone())).collect();
        if site.pools.len() > 1 {
            let partitions = site.pools.iter().filter(|pool| pool.id.part != Part::Whole);
            ids.extend(partitions.map(|pool| Some(PoolId::new(&pool.id.object, Part::Whole))));
        } else if ids.is_empty() {
            ids.push(None);
        }
        for id in ids {
            self.known.entry(id).or_default().push(site.clone());
        }
    }

    /// A node with a pool's taints that no pool selects has lost that pool's labels.
    fn known_site(&self, node: Node) -> Site {
        let mut site = self.site(node);
        if site.pools.is_empty() {
            site.pools.extend(self.pools.guarding(&site.node).cloned());
        }
        site
    }

    fn site(&self, node: Node) -> Site {
        let partitions = Partitions::default();
        let pools = self
            .pools
            .selecting(&node)
            .into_iter()
            .map(|position| partitions.holding(&self.pools[position], &node).clone());
        Site {
            pools: pools.collect(),
            node,
            known: Vec::new(),
            is_of_former_pool: false,
        }
    }

    /// Of a partitioned pool, only those that are in another pool too. `None` is for the nodes in no pool.
    pub fn known(&self, pool: Option<&Pool>) -> &[Rc<Site>] {
        self.known.get(&pool.map(id_of)).map_or(&[], Vec::as_slice)
    }

    /// Nodes that the pool could have, and that the pod's selector and affinity allow.
    pub fn possible(&self, pool: Option<&Pool>, also_in: Option<&Pool>, pod: &Scheduling) -> Vec<Rc<Site>> {
        let mut shared: Vec<_> = pool
            .into_iter()
            .chain(also_in)
            .flat_map(|pool| pool.nodes.selector.0.clone())
            .collect();
        shared.extend(
            pod.node_selector
                .iter()
                .map(|(key, value)| Requirement::equals(key, value)),
        );
        let tolerated: Vec<_> = self
            .partitioning(pool)
            .into_iter()
            .flat_map(|by| {
                let naming = pod
                    .tolerations
                    .iter()
                    .filter(|one| Some(&one.key) == by.taint.as_ref() && *one.operator() == Operator::Equal);
                naming.map(|one| Requirement::equals(&by.label, &one.value))
            })
            .collect();
        let (mut found, any) = (Vec::new(), vec![Term::default()]);
        for term in pod.required.as_ref().unwrap_or(&any) {
            let wanted = [&shared[..], &term.expressions].concat();
            for partition in [None].into_iter().chain(tolerated.iter().map(Some)) {
                let wanted: Vec<_> = wanted.iter().chain(partition).cloned().collect();
                self.explore(
                    pool,
                    &wanted,
                    &mut Vec::from_iter(pool.map(|pool| &*pool.id.object)),
                    &mut found,
                    &mut { MAX_STEPS },
                );
            }
        }
        found
    }

    fn partitioning(&self, pool: Option<&Pool>) -> Option<&'a Partitioning> {
        self.pools.named(&pool?.id.object)?.partitioning.as_ref()
    }

    /// Each partition that is named is tried. Each further pool that takes the node in is first left, and then kept.
    fn explore<'p>(
        &'p self,
        pool: Option<&Pool>,
        wanted: &[Requirement],
        kept: &mut Vec<&'p str>,
        found: &mut Vec<Rc<Site>>,
        steps: &mut usize,
    ) {
        let Some(labels) = labels_meeting(wanted, UNNAMED).filter(|_| *steps > 0) else {
            return;
        };
        let on_label = self.partitioning(pool).into_iter().flat_map(|by| {
            wanted
                .iter()
                .filter(|one| one.key == by.label && one.operator == Relation::In)
        });
        if let Some(list) = on_label
            .min_by_key(|list| list.values.len())
            .filter(|list| list.values.len() > 1)
        {
            for value in &list.values {
                self.explore(
                    pool,
                    &[wanted, &[Requirement::equals(&list.key, value)]].concat(),
                    kept,
                    found,
                    steps,
                );
            }
            return;
        }
        *steps -= 1;
        let node = Node {
            labels,
            ..Node::default()
        };
        let mut selecting = self
            .pools
            .selecting(&node)
            .into_iter()
            .map(|position| &self.pools[position]);
        let Some(other) = selecting.find(|other| !kept.contains(&&*other.name)) else {
            return found.extend(self.if_plausible(pool, node).map(Rc::new));
        };
        for outside in other.nodes.complement() {
            self.explore(pool, &[wanted, &outside.selector.0].concat(), kept, found, steps);
        }
        if pool.is_some() {
            kept.push(&other.name);
            self.explore(pool, &[wanted, &other.nodes.selector.0].concat(), kept, found, steps);
            kept.pop();
        }
    }

    /// Two pools share a node if one lies within the other, or if it can have the taints of both and no nodes say otherwise.
    fn if_plausible(&self, pool: Option<&Pool>, node: Node) -> Option<Site> {
        let mut site = self.site(node);
        let Some(pool) = pool else {
            return Some(Site {
                node: imagined(site.node.labels, &[]),
                ..site
            });
        };
        site.pools.sort_by_key(|other| other.id.object != pool.id.object);
        site.node = imagined(site.node.labels, &site.pools);
        let own = &site.pools[0];
        let may_share = |other: &Arc<Pool>| {
            own.lies_within(other)
                || (other.blocking_taints_are_on(&site.node) && !self.populated.contains(&pool.id.object))
        };
        site.pools[1..].iter().all(may_share).then_some(site)
    }
}

/// A node has one taint for a key and effect. The first pool that gives it a value counts.
fn imagined(labels: Labels, pools: &[Arc<Pool>]) -> Node {
    let mut all: Vec<_> = pools.iter().flat_map(|pool| &pool.taints).collect();
    all.sort_by_key(|taint| (&taint.key, &taint.effect, taint.value.is_empty()));
    all.dedup_by_key(|taint| (&taint.key, &taint.effect));
    let on_node = |taint: &Taint| Taint {
        value: taint.value_on_nodes().replace(Taint::UNNAMED_VALUES, UNNAMED),
        ..taint.clone()
    };
    Node {
        name: "new-node".to_owned(),
        labels,
        taints: all.into_iter().map(on_node).collect(),
        is_cordoned: false,
    }
}
