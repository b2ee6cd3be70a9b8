//! Which pods are on which nodes, and whether one more fits beside them.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    ops::{Add, Sub},
};

use foldhash::{HashMap, HashSet};

use super::{
    node_index::NodeIndex,
    occupant::{Applicant, Occupant},
    peers::Peers,
    reasons::{Misfit, NoPreemption},
};
use crate::{
    analysis::inventory::{node_group::NodeWish, objects::Inventory},
    forecast::{Demands, Doubt, HostPort, Sharing, Volume},
    matching::Quantity,
    objects::{Amounts, ApiKind, Node},
    snapshot::Snapshot,
    text::listing,
};

pub struct Occupancy<'a> {
    pub inventory: &'a Inventory,
    pub index: NodeIndex<'a>,
    nodes: HashMap<&'a str, Tenancy<'a>>,
    /// The inventory's pods in its order, and then their successors.
    pub occupants: Vec<Occupant<'a>>,
    peers: Peers<'a>,
    /// How many pods use each volume.
    users: HashMap<&'a str, i32>,
    /// A move must not rest on a pod that is being deleted.
    pub must_last: bool,
}

struct Tenancy<'a> {
    node: &'a Node,
    /// `None` for a node in a file that gives none. It is taken to have room.
    free: Option<Amounts<'a>>,
    occupants: Vec<usize>,
    volumes: Vec<&'a Volume>,
}

impl<'a> Occupancy<'a> {
    /// `nodes` are the cluster's, as they would be.
    pub fn new(snapshot: &'a Snapshot, inventory: &'a Inventory, nodes: Vec<&'a Node>) -> Self {
        let tenancy = |&node: &&'a Node| {
            let mut free = inventory.allocatable.get(&node.name).map(|all| all.iter().collect());
            if !snapshot.options.is_from_files {
                free.get_or_insert_default();
            }
            (
                node.name.as_str(),
                Tenancy {
                    node,
                    free,
                    occupants: Vec::new(),
                    volumes: Vec::new(),
                },
            )
        };
        let mut occupancy = Self {
            inventory,
            nodes: nodes.iter().map(tenancy).collect(),
            index: NodeIndex::new(nodes),
            occupants: Vec::with_capacity(inventory.pods.len()),
            peers: Peers::new(snapshot),
            users: HashMap::default(),
            must_last: false,
        };
        for running in &inventory.pods {
            let is_nominated = running.pod.node_name.is_empty();
            let id = occupancy.add(Occupant {
                is_nominated,
                ..Occupant::in_place_of(running, Applicant::of_stored(running, snapshot))
            });
            occupancy.enter(
                id,
                if is_nominated {
                    &running.nominated_node
                } else {
                    &running.pod.node_name
                },
            );
        }
        occupancy
    }

    pub fn add(&mut self, occupant: Occupant<'a>) -> usize {
        self.occupants.push(occupant);
        self.occupants.len() - 1
    }

    pub fn node(&self, name: &str) -> Option<&'a Node> {
        self.nodes.get(name).map(|tenancy| tenancy.node)
    }

    pub fn enter(&mut self, id: usize, node: &str) {
        let (occupant, Some(tenancy)) = (&mut self.occupants[id], self.nodes.get_mut(node)) else {
            return;
        };
        occupant.node = Some(tenancy.node);
        tenancy.occupants.push(id);
        tenancy.change_free(&occupant.demands, Sub::sub);
        for volume in self.inventory.volumes.of(occupant.namespace(), &occupant.demands) {
            *self.users.entry(&volume.name).or_default() += 1;
            tenancy.volumes.push(volume);
        }
        self.peers.count(occupant, tenancy.node, 1);
    }

    /// Returns the node that it was on.
    pub fn leave(&mut self, id: usize) -> Option<&'a Node> {
        let occupant = &mut self.occupants[id];
        let tenancy = self.nodes.get_mut(&*occupant.node.take()?.name)?;
        tenancy.occupants.retain(|&other| other != id);
        tenancy.change_free(&occupant.demands, Add::add);
        for volume in self.inventory.volumes.of(occupant.namespace(), &occupant.demands) {
            *self.users.entry(&volume.name).or_default() -= 1;
            if let Some(at) = tenancy.volumes.iter().position(|other| other.name == volume.name) {
                tenancy.volumes.swap_remove(at);
            }
        }
        self.peers.count(occupant, tenancy.node, -1);
        Some(tenancy.node)
    }

    /// This must come before the questions about a pod. Returns its bound volumes.
    pub fn prepare(&mut self, pod: Applicant<'_>) -> Vec<&'a Volume> {
        self.peers.prepare(pod, &self.occupants, &self.index);
        self.inventory.volumes.of(&pod.pod.namespace, pod.demands)
    }

    pub fn knows_room_on(&self, node: &Node) -> bool {
        self.nodes[&*node.name].free.is_some()
    }

    pub fn lacking<'p>(&self, demands: &'p Demands, node: &Node) -> impl Iterator<Item = &'p str> {
        let free = self.nodes[&*node.name].free.as_ref();
        let is_short = move |&(name, amount): &(&str, Quantity)| {
            free.is_some_and(|free| free.get(name).copied().unwrap_or_default() < amount)
        };
        demands.uses().filter(is_short).map(|(name, _)| name)
    }

    /// The scheduler's default score, by which the emptiest node wins.
    pub fn free_share(&self, node: &Node) -> f64 {
        let (free, all) = (
            self.nodes[&*node.name].free.as_ref(),
            self.inventory.allocatable.get(&node.name),
        );
        let share = |name| Some(free?.get(name)?.to_f64() / all?.get(name)?.to_f64());
        ["cpu", "memory"]
            .into_iter()
            .filter_map(share)
            .filter(|share| share.is_finite())
            .sum()
    }

    /// What keeps the pod off a node that is open to it.
    pub fn misfit(
        &self,
        Applicant { pod, demands, .. }: Applicant<'_>,
        volumes: &[&Volume],
        node: &Node,
    ) -> Option<Misfit> {
        if let Some(volume) = volumes.iter().find(|volume| !volume.is_reachable_from(node)) {
            return Some(Misfit::Volume(volume.name.clone()));
        }
        if self.lacking(demands, node).next().is_some() {
            return Some(Misfit::Short(listing(
                self.lacking(demands, node).collect::<BTreeSet<_>>(),
            )));
        }
        let tenancy = &self.nodes[&*node.name];
        let is_taken = |port: &&HostPort| {
            tenancy
                .occupants
                .iter()
                .flat_map(|&id| &self.occupants[id].demands.host_ports)
                .any(|held| held.clashes_with(port))
        };
        if let Some(port) = demands.host_ports.iter().find(is_taken) {
            return Some(Misfit::HostPort(port.clone()));
        }
        // The kubelet checks no more than that.
        if !pod.node_name.is_empty() {
            return None;
        }
        self.volume_misfit(volumes, tenancy)
            .or_else(|| self.peers.misfit(pod, node, self.must_last))
    }

    fn is_in_use(&self, volume: &Volume) -> bool {
        self.users.get(&*volume.name).is_some_and(|&users| users > 0)
    }

    fn volume_misfit(&self, volumes: &[&Volume], tenancy: &Tenancy<'_>) -> Option<Misfit> {
        for volume in volumes {
            if volume.sharing == Sharing::OnePod && self.is_in_use(volume) {
                return Some(Misfit::VolumeTaken(volume.name.clone()));
            }
            let Some(driver) = &volume.csi_driver else { continue };
            let Some(limit) = self.inventory.volume_limits.of(&tenancy.node.name, driver) else {
                continue;
            };
            let of_driver = tenancy
                .volumes
                .iter()
                .chain(volumes)
                .filter(|other| other.csi_driver == volume.csi_driver);
            let is_new = !tenancy.volumes.iter().any(|other| other.name == volume.name);
            if is_new && of_driver.map(|other| &other.name).collect::<HashSet<_>>().len() > limit {
                return Some(Misfit::VolumeLimit(driver.clone()));
            }
        }
        None
    }

    /// What Usher cannot judge of this pod, on any node.
    pub fn doubts(&self, Applicant { pod, demands, .. }: Applicant<'_>) -> Vec<Doubt> {
        let mut doubts = demands.doubts.clone();
        for claim in &demands.claims {
            doubts.extend(match self.inventory.volumes.bound_to(&pod.namespace, claim) {
                _ if self.inventory.volumes.is_going(&pod.namespace, claim) => Some(Doubt::ClaimGoing(claim.clone())),
                None if !self.inventory.has_seen(ApiKind::VOLUME) => Some(Doubt::Unseen(ApiKind::VOLUME.plural)),
                None => Some(Doubt::UnboundClaim(claim.clone())),
                Some(volume) if volume.sharing == Sharing::OneNode && !volume.is_local && self.is_in_use(volume) => {
                    Some(Doubt::VolumeInUse(volume.name.clone()))
                }
                Some(volume) if volume.csi_driver.is_some() && !self.inventory.has_seen(ApiKind::CSI_NODE) => {
                    Some(Doubt::Unseen(ApiKind::CSI_NODE.plural))
                }
                Some(_) => None,
            });
        }
        doubts.dedup();
        doubts
    }

    /// The pods that the scheduler would preempt there. It removes all of lower priority, and then takes back each
    /// that still fits, the most important first.
    pub fn victims(
        &mut self,
        pod: Applicant<'_>,
        volumes: &[&Volume],
        node: &'a Node,
    ) -> Result<Vec<usize>, NoPreemption> {
        if !pod.pod.node_name.is_empty() {
            return Err(NoPreemption::NamesNode);
        }
        if !pod.priority.may_preempt {
            return Err(NoPreemption::Never);
        }
        let mut lower = self.nodes[&*node.name].occupants.clone();
        lower.retain(|&id| self.occupants[id].priority < pod.priority.value);
        lower.sort_by_key(|&id| {
            let Occupant { priority, running, .. } = &self.occupants[id];
            (Reverse(*priority), running.started.is_none(), running.started, id)
        });
        for &id in &lower {
            self.leave(id);
        }
        let helps = self.misfit(pod, volumes, node).is_none();
        lower.retain(|&id| {
            self.enter(id, &node.name);
            let is_victim = helps && self.misfit(pod, volumes, node).is_some();
            if is_victim {
                self.leave(id);
            }
            is_victim
        });
        for &id in &lower {
            self.enter(id, &node.name);
        }
        if helps {
            Ok(lower)
        } else {
            Err(NoPreemption::FreesTooLittle)
        }
    }

    /// The NodePools that Karpenter would grow for the pod.
    pub fn node_pools_for(&self, pod: Applicant<'_>, volumes: &[&Volume]) -> Vec<String> {
        let is_known = !self.doubts(pod).iter().any(|doubt| *doubt != Doubt::OtherScheduler);
        if !is_known
            || !pod.pod.node_name.is_empty()
            || pod.pod.is_gated
            || volumes.iter().any(|volume| volume.is_local)
        {
            return Vec::new();
        }
        let wish = NodeWish {
            scheduling: &pod.pod.scheduling,
            requests: &pod.demands.requests,
            volumes,
            of_peers: &self.peers.for_new_node(pod.pod),
        };
        self.inventory
            .groups_for(&wish)
            .map(|group| group.name.clone())
            .collect()
    }
}

impl Tenancy<'_> {
    fn change_free(&mut self, demands: &Demands, how: fn(Quantity, Quantity) -> Quantity) {
        for (name, amount) in demands.uses() {
            if let Some(free) = self.free.as_mut().and_then(|free| free.get_mut(name)) {
                *free = how(*free, amount);
            }
        }
    }
}
