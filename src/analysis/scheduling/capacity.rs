//! Finds nodes for one pod after another, as the scheduler would, and counts the room that each takes.

use std::{cmp::Reverse, collections::BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{
    fit::{self, Applicant, Room},
    node_index::NodeIndex,
};
use crate::{
    analysis::inventory::{objects::Inventory, well_known},
    forecast::{NextPod, PodPriority, RunningPod},
    matching::{Labels, PreferredTerm, Quantity, Term, Toleration},
    objects::{Amounts, Node, Resources, Scheduling},
    snapshot::Snapshot,
    text::{Listing, listing},
};

/// The scheduler too scores only some of the nodes in a large cluster.
const SAMPLE: usize = 32;

pub struct Capacity<'a> {
    snapshot: &'a Snapshot,
    inventory: &'a Inventory,
    index: NodeIndex<'a>,
    nodes: HashMap<&'a str, Tenancy<'a>>,
    /// Many pods are placed alike.
    choices: HashMap<Wishes, Choices<'a>>,
    lowest_priority: i32,
}

struct Tenancy<'a> {
    /// A node that reports none is taken to have room.
    allocatable: Option<&'a Resources>,
    free: Amounts<'a>,
    pods: Vec<&'a RunningPod>,
}

type Wishes = (Vec<Toleration>, Labels, Option<Vec<Term>>, Vec<PreferredTerm>);

struct Choices<'a> {
    /// The open nodes, the most preferred first.
    tiers: Vec<Vec<&'a Node>>,
    turn: usize,
    /// Requests that found no room. Room only shrinks, unless a pod is preempted.
    too_large: HashSet<Resources>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoNode {
    #[error("no node is open to it")]
    NoneOpen,
    #[error("no node that is open to it can reach its volume {0:?}")]
    Volume(String),
    #[error("no node that is open to it has room: insufficient {0}")]
    NoRoom(Listing),
}

impl Tenancy<'_> {
    fn lacking<'p>(&self, pod: &'p Applicant<'_>) -> impl Iterator<Item = &'p str> {
        let is_short = |&(name, amount): &(&str, Quantity)| {
            self.allocatable.is_some() && self.free.get(name).copied().unwrap_or_default() < amount
        };
        pod.uses().filter(is_short).map(|(name, _)| name)
    }

    /// The scheduler's default score, by which the emptiest node wins.
    fn free_share(&self) -> f64 {
        let share = |name| Some(self.free.get(name)?.to_f64() / self.allocatable?.get(name)?.to_f64());
        ["cpu", "memory"]
            .into_iter()
            .filter_map(share)
            .filter(|share| share.is_finite())
            .sum()
    }

    fn change<'n>(
        &mut self,
        amounts: impl Iterator<Item = (&'n str, Quantity)>,
        how: fn(Quantity, Quantity) -> Quantity,
    ) {
        for (name, amount) in amounts {
            if let Some(free) = self.free.get_mut(name) {
                *free = how(*free, amount);
            }
        }
    }
}

impl<'a> Capacity<'a> {
    /// `nodes` are the cluster's, as they would be.
    pub fn new(snapshot: &'a Snapshot, inventory: &'a Inventory, nodes: Vec<&'a Node>) -> Self {
        let mut pods_by_node = inventory.pods_by_node();
        let tenancy = |node: &&'a Node| {
            let allocatable = inventory.allocatable.get(&node.name);
            let free = allocatable.into_iter().flat_map(Resources::iter).collect();
            let mut tenancy = Tenancy {
                allocatable,
                free,
                pods: Vec::new(),
            };
            for running in pods_by_node.remove(&*node.name).unwrap_or_default() {
                tenancy.change(running.uses(), std::ops::Sub::sub);
                tenancy.pods.push(running);
            }
            (node.name.as_str(), tenancy)
        };
        let priorities = inventory
            .pods
            .iter()
            .map(|running| PodPriority::of(running, snapshot).value);
        Self {
            snapshot,
            inventory,
            nodes: nodes.iter().map(tenancy).collect(),
            index: NodeIndex::new(nodes),
            choices: HashMap::default(),
            lowest_priority: priorities.min().unwrap_or(0),
        }
    }

    fn applicant<'p>(&self, old: &RunningPod, next: &'p NextPod<'_>) -> Applicant<'p>
    where
        'a: 'p,
    {
        Applicant {
            pod: &next.preview.admitted,
            requests: &next.requests,
            priority: next.priority,
            volumes: self.inventory.volumes.of(old),
        }
    }

    /// Puts the replacement on a node with free room.
    pub fn place(&mut self, old: &'a RunningPod, next: &NextPod<'_>) -> Result<&'a Node, NoNode> {
        let (pod, scheduling) = (self.applicant(old, next), next.scheduling());
        let choices = self
            .choices
            .entry(wishes(scheduling))
            .or_insert_with(|| Choices::new(&self.index, scheduling));
        let is_usable = |node: &&'a Node| pod.volume_out_of_reach(node).is_none();
        let mut best = None;
        let tiers = if choices.too_large.contains(pod.requests) {
            &[][..]
        } else {
            &choices.tiers
        };
        for tier in tiers {
            let (earlier, later) = tier.split_at(choices.turn % tier.len());
            for (tried, node) in later.iter().chain(earlier).copied().filter(is_usable).enumerate() {
                let tenancy = &self.nodes[&*node.name];
                if tried >= SAMPLE && best.is_some() {
                    choices.turn += tried;
                    break;
                } else if tenancy.lacking(&pod).next().is_none()
                    && best.is_none_or(|(_, share)| tenancy.free_share() > share)
                {
                    best = Some((node, tenancy.free_share()));
                }
            }
            if best.is_some() {
                break;
            }
        }
        if let Some((node, _)) = best {
            self.settle(node, old, &pod);
            return Ok(node);
        }
        if pod.volumes.is_empty() {
            choices.too_large.insert(pod.requests.clone());
        }
        let open = || choices.tiers.iter().flatten().copied();
        let lacking: BTreeSet<_> = open()
            .filter(is_usable)
            .take(SAMPLE)
            .flat_map(|node| self.nodes[&*node.name].lacking(&pod))
            .collect();
        Err(match open().next().map(|node| pod.volume_out_of_reach(node)) {
            None => NoNode::NoneOpen,
            Some(Some(volume)) if lacking.is_empty() => NoNode::Volume(volume.name.clone()),
            Some(_) => NoNode::NoRoom(listing(lacking)),
        })
    }

    /// For a replacement that found no free room: the node where it preempts the fewest pods, with those.
    pub fn preempt(&mut self, old: &'a RunningPod, next: &NextPod<'_>) -> Option<(&'a Node, Vec<&'a RunningPod>)> {
        let pod = self.applicant(old, next);
        if pod.priority.value <= self.lowest_priority {
            return None;
        }
        let choices = self.choices.get(&wishes(next.scheduling()))?;
        let usable = choices
            .tiers
            .iter()
            .flatten()
            .filter(|node| pod.volume_out_of_reach(node).is_none());
        let ways = usable.filter_map(|&node| {
            let tenancy = &self.nodes[&*node.name];
            match fit::room(&pod, tenancy.allocatable?, &tenancy.pods, self.snapshot) {
                Room::AfterPreempting(_, victims) => Some((node, victims)),
                Room::Free => Some((node, Vec::new())),
                Room::Short(..) => None,
            }
        });
        let highest = |victims: &[&RunningPod]| {
            victims
                .iter()
                .map(|victim| PodPriority::of(victim, self.snapshot).value)
                .max()
        };
        let (node, victims) = ways
            .take(SAMPLE)
            .min_by_key(|(_, victims)| (highest(victims), victims.len()))?;
        let tenancy = self.nodes.get_mut(&*node.name)?;
        tenancy.change(victims.iter().flat_map(|victim| victim.uses()), std::ops::Add::add);
        tenancy
            .pods
            .retain(|other| !victims.iter().any(|victim| std::ptr::eq(*victim, *other)));
        self.settle(node, old, &pod);
        Some((node, victims))
    }

    /// The old pod stands for its replacement among the node's pods.
    fn settle(&mut self, node: &Node, old: &'a RunningPod, pod: &Applicant<'_>) {
        if let Some(tenancy) = self.nodes.get_mut(&*node.name) {
            tenancy.change(pod.uses(), std::ops::Sub::sub);
            tenancy.pods.push(old);
        }
    }

    /// The NodePools that could make a node for the pod, and the providers' groups whose nodes are like these.
    pub fn groups_that_could_grow(&self, pod: &Scheduling, left: &Node) -> BTreeSet<String> {
        let open = self
            .choices
            .get(&wishes(pod))
            .into_iter()
            .flat_map(|choices| choices.tiers.iter().flatten().copied());
        let alike = open
            .take(SAMPLE)
            .chain(Some(left).filter(|node| fit::is_open(pod, &self.inventory.settled(node))));
        let labels = alike
            .filter(|node| self.inventory.group_of(node).is_none())
            .flat_map(|node| node.labels.iter());
        let of_providers = labels
            .filter(|(key, _)| well_known::is_declared_by_provider(key))
            .map(|(_, name)| name.to_owned());
        self.inventory
            .groups_for(pod)
            .map(|group| group.name.clone())
            .chain(of_providers)
            .collect()
    }
}

fn wishes(pod: &Scheduling) -> Wishes {
    (
        pod.tolerations.clone(),
        pod.node_selector.clone(),
        pod.required.clone(),
        pod.preferred.clone(),
    )
}

impl<'a> Choices<'a> {
    fn new(index: &NodeIndex<'a>, pod: &Scheduling) -> Self {
        let mut open: Vec<_> = index
            .open_nodes(pod)
            .map(|node| (Reverse(fit::preferred_weight(pod, node)), node))
            .collect();
        open.sort_unstable_by_key(|(weight, node)| (*weight, &node.name));
        open.dedup_by_key(|(_, node)| &node.name);
        let tiers = open
            .chunk_by(|a, b| a.0 == b.0)
            .map(|tier| tier.iter().map(|(_, node)| *node).collect());
        Self {
            tiers: tiers.collect(),
            turn: 0,
            too_large: HashSet::default(),
        }
    }
}
