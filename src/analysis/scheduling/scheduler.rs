//! Finds nodes for one pod after another, as the scheduler would.

use std::{cmp::Reverse, collections::BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{
    fit,
    occupancy::Occupancy,
    occupant::{Applicant, Occupant},
};
use crate::{
    analysis::inventory::{node_group, objects::Inventory, well_known},
    forecast::{Doubt, RunningPod, Volume},
    matching::{Labels, PreferredTerm, Term, Toleration},
    objects::{Node, Pod, Resources, Scheduling},
    snapshot::Snapshot,
    text::{Listing, listing},
};

/// The scheduler too scores only some of the nodes in a large cluster.
const SAMPLE: usize = 32;

pub struct Scheduler<'a> {
    occupancy: Occupancy<'a>,
    /// Many pods are placed alike.
    choices: HashMap<Wishes, Choices<'a>>,
    /// Each node that a pod has left, in order.
    freed: Vec<&'a Node>,
    lowest_priority: i32,
}

type Wishes = (Vec<Toleration>, Labels, Option<Vec<Term>>, Vec<PreferredTerm>, String);

struct Choices<'a> {
    /// The open nodes, the most preferred first.
    tiers: Vec<Vec<&'a Node>>,
    turn: usize,
    /// Requests for which none had room, with the length of `freed` at that time.
    too_large: HashMap<Resources, usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoNode {
    #[error("no node is open to it")]
    NoneOpen,
    #[error("no node that is open to it can reach its volume {0:?}")]
    Volume(String),
    #[error("no node that is open to it has room: insufficient {0}")]
    NoRoom(Listing),
    #[error("no node that is open to it takes it: {0}")]
    Refused(Listing),
}

impl<'a> Scheduler<'a> {
    /// `nodes` are the cluster's, as they would be. The pods that wait already get their nodes first.
    pub fn new(snapshot: &'a Snapshot, inventory: &'a Inventory, nodes: Vec<&'a Node>) -> Self {
        let mut occupancy = Occupancy::new(snapshot, inventory, nodes);
        occupancy.must_last = true;
        let lowest_priority = occupancy
            .occupants
            .iter()
            .map(|occupant| occupant.priority)
            .min()
            .unwrap_or(0);
        let mut scheduler = Self {
            occupancy,
            choices: HashMap::default(),
            freed: Vec::new(),
            lowest_priority,
        };
        for running in &inventory.pods {
            let (pod, applicant) = (&running.pod, Applicant::of_stored(running, snapshot));
            let is_due =
                pod.node_name.is_empty() && running.nominated_node.is_empty() && !pod.is_gated && !pod.is_terminating;
            if is_due && let Ok(node) = scheduler.find(applicant) {
                scheduler.bind(running, applicant, node);
            }
        }
        scheduler
    }

    pub fn doubts(&self, pod: Applicant<'_>) -> Vec<Doubt> {
        self.occupancy.doubts(pod)
    }

    /// Takes the pod off its node.
    pub fn evict(&mut self, running: &RunningPod) {
        if let Some(id) = self.occupancy.inventory.position_of(running.pod.id()) {
            self.freed.extend(self.occupancy.leave(id));
        }
    }

    /// Undoes `evict`.
    pub fn keep(&mut self, running: &RunningPod) {
        if let Some(id) = self.occupancy.inventory.position_of(running.pod.id()) {
            self.occupancy.enter(id, &running.pod.node_name);
        }
    }

    pub fn bind(&mut self, old: &'a RunningPod, next: Applicant<'_>, node: &Node) {
        let id = self.occupancy.add(Occupant {
            is_terminating: false,
            ..Occupant::in_place_of(old, next)
        });
        self.occupancy.enter(id, &node.name);
    }

    /// A node that takes the pod with no preemption.
    pub fn find(&mut self, pod: Applicant<'_>) -> Result<&'a Node, NoNode> {
        let volumes = self.occupancy.prepare(pod);
        let occupancy = &self.occupancy;
        let choices = self
            .choices
            .entry(wishes(pod.pod))
            .or_insert_with(|| Choices::new(occupancy, pod.pod));
        let has_room = |node: &Node| occupancy.lacking(pod.demands, node).next().is_none();
        let open_count = choices.tiers.iter().map(Vec::len).sum();
        let is_hopeless = choices.too_large.remove(&pod.demands.requests).is_some_and(|since| {
            let freed = &self.freed[since..];
            freed.len() <= open_count
                && !freed
                    .iter()
                    .any(|node| has_room(node) && fit::is_open(&pod.pod.scheduling, node))
        });
        let mut some_has_room = false;
        for tier in if is_hopeless { &[][..] } else { &choices.tiers } {
            let (earlier, later) = tier.split_at(choices.turn % tier.len());
            let mut best = None;
            for (tried, &node) in later.iter().chain(earlier).enumerate() {
                if tried >= SAMPLE && best.is_some() {
                    choices.turn += tried;
                    break;
                }
                if !has_room(node) {
                    continue;
                }
                some_has_room = true;
                let share = occupancy.free_share(node);
                if best.is_none_or(|(_, most)| share > most) && occupancy.misfit(pod, &volumes, node).is_none() {
                    best = Some((node, share));
                }
            }
            if let Some((node, _)) = best {
                return Ok(node);
            }
        }
        if !some_has_room {
            choices.too_large.insert(pod.demands.requests.clone(), self.freed.len());
        }
        Err(choices.why_none(occupancy, pod, &volumes))
    }

    /// The names of the nodes that are open to the template: those that take the pod, and those that do not.
    pub fn by_fit(&mut self, pod: Applicant<'_>, template: &Scheduling) -> (HashSet<&'a str>, HashSet<&'a str>) {
        let (volumes, occupancy) = (self.occupancy.prepare(pod), &self.occupancy);
        let fits = |node: &&Node| {
            occupancy.lacking(pod.demands, node).next().is_none() && occupancy.misfit(pod, &volumes, node).is_none()
        };
        let (fitting, full): (Vec<_>, Vec<_>) = occupancy.index.open_nodes(template).partition(fits);
        let names = |nodes: Vec<&'a Node>| nodes.into_iter().map(|node| &*node.name).collect();
        (names(fitting), names(full))
    }

    /// For a pod that `find` has just refused: takes the fewest and least important pods off one node, and returns both.
    pub fn preempt(&mut self, pod: Applicant<'_>) -> Option<(&'a Node, Vec<&'a RunningPod>)> {
        if pod.priority.value <= self.lowest_priority || !pod.priority.may_preempt {
            return None;
        }
        let volumes = self.occupancy.prepare(pod);
        let open = self.choices.get(&wishes(pod.pod))?.tiers.iter().flatten();
        let ways: Vec<_> = open
            .filter_map(|&node| Some((node, self.occupancy.victims(pod, &volumes, node).ok()?)))
            .take(SAMPLE)
            .collect();
        let highest = |victims: &[usize]| victims.iter().map(|&id| self.occupancy.occupants[id].priority).max();
        let (node, victims) = ways
            .into_iter()
            .min_by_key(|(_, victims)| (highest(victims), victims.len()))?;
        for &id in &victims {
            self.freed.extend(self.occupancy.leave(id));
        }
        Some((
            node,
            victims.iter().map(|&id| self.occupancy.occupants[id].running).collect(),
        ))
    }

    /// For a pod that `find` has just refused: the NodePools that would grow for it, and the providers' groups whose
    /// nodes are like those that are open to it.
    pub fn groups_that_could_grow(&mut self, pod: Applicant<'_>, left: &Node) -> BTreeSet<String> {
        let (volumes, inventory) = (self.occupancy.prepare(pod), self.occupancy.inventory);
        let open = self
            .choices
            .get(&wishes(pod.pod))
            .into_iter()
            .flat_map(|choices| choices.tiers.iter().flatten().copied());
        let own = Some(left).filter(|node| fit::is_open(&pod.pod.scheduling, &inventory.settled(node)));
        let is_usable = |node: &&Node| {
            inventory.group_of(node).is_none()
                && volumes
                    .iter()
                    .all(|volume| !volume.is_local && volume.is_reachable_from(node))
        };
        let labels = open
            .take(SAMPLE)
            .chain(own)
            .filter(is_usable)
            .flat_map(|node| node.labels.iter());
        let of_providers = labels
            .filter(|(key, _)| well_known::is_declared_by_provider(key) && *key != node_group::LABEL)
            .map(|(_, name)| name.to_owned());
        of_providers
            .chain(self.occupancy.node_pools_for(pod, &volumes))
            .collect()
    }
}

fn wishes(
    Pod {
        scheduling, node_name, ..
    }: &Pod,
) -> Wishes {
    (
        scheduling.tolerations.clone(),
        scheduling.node_selector.clone(),
        scheduling.required.clone(),
        scheduling.preferred.clone(),
        node_name.clone(),
    )
}

impl<'a> Choices<'a> {
    fn new(occupancy: &Occupancy<'a>, pod: &Pod) -> Self {
        let mut open: Vec<_> = match &*pod.node_name {
            "" => occupancy.index.open_nodes(&pod.scheduling).collect(),
            named => occupancy
                .node(named)
                .filter(|node| fit::obstacles(pod, node).is_empty())
                .into_iter()
                .collect(),
        };
        let weight = |node: &Node| fit::preferred_weight(&pod.scheduling, node);
        open.sort_by_cached_key(|node| (Reverse(weight(node)), &node.name));
        open.dedup_by_key(|node| &node.name);
        Self {
            tiers: open
                .chunk_by(|a, b| weight(a) == weight(b))
                .map(<[_]>::to_vec)
                .collect(),
            turn: 0,
            too_large: HashMap::default(),
        }
    }

    fn why_none(&self, occupancy: &Occupancy<'_>, pod: Applicant<'_>, volumes: &[&Volume]) -> NoNode {
        let open = || self.tiers.iter().flatten().copied();
        let out_of_reach = |node: &Node| volumes.iter().find(|volume| !volume.is_reachable_from(node));
        let usable: Vec<_> = open()
            .filter(|node| out_of_reach(node).is_none())
            .take(SAMPLE)
            .collect();
        if usable.is_empty() {
            return open()
                .next()
                .and_then(out_of_reach)
                .map_or(NoNode::NoneOpen, |volume| NoNode::Volume(volume.name.clone()));
        }
        if usable
            .iter()
            .all(|node| occupancy.lacking(pod.demands, node).next().is_some())
        {
            return NoNode::NoRoom(listing(
                usable
                    .iter()
                    .flat_map(|node| occupancy.lacking(pod.demands, node))
                    .collect::<BTreeSet<_>>(),
            ));
        }
        let misfits = usable.iter().filter_map(|node| occupancy.misfit(pod, volumes, node));
        NoNode::Refused(listing(misfits.map(|misfit| misfit.to_string()).collect::<BTreeSet<_>>()).joined_by("; "))
    }
}
