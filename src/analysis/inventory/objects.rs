//! What runs in the cluster, what will be made, and how much room its nodes have.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::{
    budgets::Budgets,
    node_group::{self, NodeGroup},
    unseen::Unseen,
    well_known,
};
use crate::{
    api::Mode,
    forecast::{Forecaster, LimitRanges, RunningPod, Volumes, Workload},
    matching::{Quantity, Taint},
    objects::{ApiKind, FieldError, Identity, Node, ObjectRef, Pod, PodCarrier, Resources, Scheduling, parse},
    snapshot::Snapshot,
};

#[derive(Default)]
pub struct Inventory {
    /// Finished pods take no room and will not come back, so they are left out.
    pub pods: Vec<RunningPod>,
    /// The namespace and name of each, which an earlier file may still show as running.
    finished: HashSet<(String, String)>,
    pub allocatable: HashMap<String, Resources>,
    pub workloads: BTreeMap<ObjectRef, Workload>,
    pub volumes: Volumes,
    pub budgets: Budgets,
    pub limit_ranges: LimitRanges,
    pub node_groups: BTreeMap<String, NodeGroup>,
    pub unseen: Vec<Unseen>,
}

impl Inventory {
    pub fn add(&mut self, kind: ApiKind, json: &str) -> Result<(), FieldError> {
        match kind {
            ApiKind::NODE => self.add_node(json)?,
            ApiKind::POD => self.add_pod(json)?,
            ApiKind::VOLUME | ApiKind::VOLUME_CLAIM => self.volumes.add(json)?,
            ApiKind::BUDGET => self.budgets.add(json)?,
            ApiKind::LIMIT_RANGE => self.limit_ranges.add(json)?,
            ApiKind::NODE_POOL => {
                let group = NodeGroup::read(json)?;
                self.node_groups.insert(group.name.clone(), group);
            }
            _ if let Some(carrier) = PodCarrier::of(kind.group, kind.name) => {
                self.workloads.extend(Workload::read(kind, carrier, json)?);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_pod(&mut self, json: &str) -> Result<(), FieldError> {
        let mut running: RunningPod = parse(json)?;
        running.fold_containers();
        if running.pod.namespace.is_empty() {
            running.move_to("default");
        }
        let name = (running.pod.namespace.clone(), running.pod.name.clone());
        if running.is_finished {
            self.finished.insert(name);
        } else {
            self.finished.remove(&name);
            self.pods.push(running);
        }
        Ok(())
    }

    fn add_node(&mut self, json: &str) -> Result<(), FieldError> {
        #[derive(Deserialize)]
        struct NodeJson {
            #[serde(default)]
            metadata: Identity,
            status: Option<Status>,
        }
        #[derive(Deserialize)]
        struct Status {
            allocatable: Option<Resources>,
        }
        let node: NodeJson = parse(json)?;
        if let Some(allocatable) = node.status.and_then(|status| status.allocatable) {
            self.allocatable.insert(node.metadata.name, allocatable);
        }
        Ok(())
    }

    pub fn has_seen(&self, kind: ApiKind) -> bool {
        !self.unseen.iter().any(|unseen| unseen.hides(kind))
    }

    /// Puts the pods in order, and keeps only the last of a pod that several files hold.
    pub fn settle(&mut self) {
        self.pods.reverse();
        // A pod is large, so its key is sorted in its place.
        self.pods
            .sort_by_cached_key(|one| (one.pod.namespace.clone(), one.pod.name.clone()));
        self.pods.dedup_by(|a, b| a.pod.id() == b.pod.id());
        let finished = |pod: &Pod| self.finished.contains(&(pod.namespace.clone(), pod.name.clone()));
        self.pods.retain(|running| !finished(&running.pod));
    }

    /// `level` is the laxest mode that counts as enforced.
    pub fn forecaster<'a>(&'a self, snapshot: &'a Snapshot, level: Mode) -> Forecaster<'a> {
        Forecaster::new(snapshot, &self.workloads, &self.limit_ranges, level)
    }

    /// Those of a node or, going by its limits and taints, of a group's sample.
    pub fn accelerators_of<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a str> {
        let group = self.group_of(node).filter(|group| group.sample.name == node.name);
        let keys = group
            .into_iter()
            .flat_map(|group| &group.sample.taints)
            .map(|taint| (&*taint.key, Quantity::ONE));
        let amounts = if well_known::is_virtual(node) {
            None
        } else {
            group.map(|group| &group.limits).or(self.allocatable.get(&node.name))
        };
        let of_vendors = keys.filter(|(key, _)| {
            [
                "nvidia.com/gpu",
                "amd.com/gpu",
                "google.com/tpu",
                "aws.amazon.com/neuron",
            ]
            .contains(key)
        });
        well_known::accelerators(amounts.into_iter().flat_map(Resources::iter).chain(of_vendors))
    }

    pub fn group_of(&self, node: &Node) -> Option<&NodeGroup> {
        self.node_groups.get(node.labels.get(node_group::LABEL)?)
    }

    /// The groups that could make a node for the pod.
    pub fn groups_for<'a>(&'a self, pod: &Scheduling) -> impl Iterator<Item = &'a NodeGroup> {
        self.node_groups
            .values()
            .filter(|group| !group.is_at_limit && group.may_serve(pod))
    }

    /// The node without its cordon, and without the taints that pass or that no pod tolerates.
    pub fn settled(&self, node: &Node) -> Node {
        let of_startup = self.group_of(node).map_or(&[][..], |group| &group.startup_taints);
        let lasts = |taint: &Taint| {
            !well_known::is_passing(taint)
                && !well_known::is_of_fargate(taint)
                && !of_startup
                    .iter()
                    .any(|own| own.key == taint.key && own.effect == taint.effect)
        };
        let mut settled = Node {
            is_cordoned: false,
            ..node.clone()
        };
        settled.taints.retain(lasts);
        settled
    }

    pub fn has_local_data(&self, running: &RunningPod) -> bool {
        running.has_host_path || self.volumes.of(running).iter().any(|volume| volume.is_local)
    }

    /// The workloads that have no pod now, and can have one again.
    pub fn idle_workloads(&self) -> impl Iterator<Item = &Workload> {
        let busy: HashSet<_> = self.pods.iter().map(|running| &running.workload).collect();
        self.workloads
            .iter()
            .filter(move |(name, one)| one.is_on_top && !busy.contains(name))
            .map(|(_, one)| one)
    }

    pub fn pods_by_node(&self) -> HashMap<&str, Vec<&RunningPod>> {
        let mut by_node = HashMap::<_, Vec<_>>::default();
        for running in &self.pods {
            by_node.entry(running.pod.node_name.as_str()).or_default().push(running);
        }
        by_node
    }
}
