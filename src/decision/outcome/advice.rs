//! What is allowed, and probably not what the pod's author wants.

use super::closed_pools::{ClosedPools, MAX_NODE_SEARCH};
use crate::{
    api::Attraction,
    decision::{
        denial::{
            cause::{Obstacle, Unrequested},
            violation::Field,
        },
        inputs::{context::Context, effective::EffectivePolicy, named_nodes},
        steps::{choice::Choice, fence::Constraints, pinned},
    },
    matching::{Effect, Size, Taint, Toleration, TolerationDuration, tolerates},
    objects::{Container, Node, Pod, Scheduling, SpecPath, VISIBLE_DEVICES, defaults::NODE_FAILURES},
    snapshot::Snapshot,
    text::{Listing, listing},
};

/// Parts of the image names of NVIDIA's and others' agents, whose job it is to see every GPU.
const GPU_AGENTS: [&str; 10] = [
    "device-plugin",
    "dcgm",
    "gpu-exporter",
    "gpu_exporter",
    "gpu-feature-discovery",
    "gpu-operator",
    "container-toolkit",
    "driver-manager",
    "mig-manager",
    "dra-driver",
];

pub struct Advice {
    field: Field,
    concern: Concern,
}

#[derive(Debug, thiserror::Error)]
enum Concern {
    #[error("names node {0:?}, {1}, so the pod would stay Pending. {remedy}", remedy = .1.remedy())]
    NamesClosedNode(String, Obstacle),
    #[error(
        "allows only nodes of pools that the pod is not granted ({0}), so it would stay Pending. Remove that requirement, \
         or have such a pool granted to this namespace."
    )]
    SelectsClosedPools(Listing),
    #[error(
        "allows, of today's nodes, only those in pools that the pod is not granted ({0}), so it may stay Pending. Remove \
         that requirement, or have such a pool granted to this namespace."
    )]
    SelectsClosedNodes(Listing),
    #[error("allows only nodes of a pool that the pod is not granted, so it would stay Pending: {0}. {remedy}.", remedy = .0.remedy())]
    SelectsReservedPool(Unrequested),
    #[error(
        "allows, of today's nodes, only those in pools that the pod is not granted, so it may stay Pending: {0}. {remedy}.",
        remedy = .0.remedy()
    )]
    SelectsReservedNodes(Unrequested),
    #[error(
        "is {0:?}, which selects no node of the pod's pools ({1}), so the pod would stay Pending. Use another \
         class, or a pool that has such nodes."
    )]
    RuntimeElsewhere(String, Listing),
    #[error(
        "leaves the pod no node, since it keeps the affinity that Usher gave it when it was created. Opt in to the \
         pool in the pod's template, or have `attraction: None` set in its PlacementPolicy."
    )]
    UpdateLeavesNoNode,
    #[error(
        "asks for {0}, and gets none of the pools that are reserved for that, so the pod may stay Pending. Have \
         such a pool listed in a PlacementPolicy for this namespace, and do not rule it out."
    )]
    NoPoolForNeed(Listing),
    #[error("tolerates a cordon, so the pod can come back to a node that is being drained. Remove or narrow it.")]
    IgnoresCordon,
    #[error("tolerates {0} for ever, so the pod is never moved off a dead node. Give it tolerationSeconds.")]
    StaysOnDeadNode(&'static str),
    #[error(
        "sets {VISIBLE_DEVICES}, so the container may see GPUs that it does not request. Request a GPU, or set it \
         to \"void\"."
    )]
    SeesGpus,
    #[error(
        "is {0:?}, the default of PlacementPolicy {1:?}, and no such PriorityClass exists, so Kubernetes will deny \
         the pod. Create the class, or change the policy."
    )]
    MissingDefaultClass(String, String),
}

impl Advice {
    fn new(field: Field, concern: Concern) -> Self {
        Self { field, concern }
    }

    /// The reserved pool that the pod selects, and asks nothing of.
    pub fn unrequested(&self) -> Option<&Unrequested> {
        match &self.concern {
            Concern::SelectsReservedPool(unrequested) => Some(unrequested),
            _ => None,
        }
    }

    pub fn within(&self, spec_path: SpecPath<'_>) -> String {
        format!("{} {}", self.field.within(spec_path), self.concern)
    }
}

/// A pod that is denied gets none, so that its author reads what matters.
pub fn for_new_pod(
    effective: &EffectivePolicy<'_>,
    choice: &Choice<'_>,
    constraints: &Constraints<'_>,
    pod: &Scheduling,
    is_allowed: bool,
) -> Vec<Advice> {
    let mut all = Vec::new();
    if is_allowed {
        let stranded = closed_node(effective, constraints, pod).or_else(|| runtime_elsewhere(effective, choice, pod));
        all.extend(stranded.or_else(|| only_closed_pools(effective, pod)));
        all.extend(unserved_needs(effective, choice));
        all.extend(missing_default_class(effective, pod));
        all.extend(sticky_tolerations(effective, &pod.tolerations));
        all.extend(visible_devices(effective));
    }
    all
}

/// A queue manager narrows a gated pod's selector when it lets the pod go.
pub fn for_update(context: &Context<'_>, old: &Pod, new: &Pod) -> Option<Advice> {
    let (before, after) = (&old.scheduling, &new.scheduling);
    let field = if before.node_selector == after.node_selector {
        Field::NodeAffinity
    } else {
        Field::NodeSelector
    };
    let is_narrowed = field == Field::NodeSelector || before.required != after.required;
    let is_stranded = || {
        selects_a_node(context.snapshot, after) == Some(false) && selects_a_node(context.snapshot, before) == Some(true)
    };
    (is_narrowed && before.required.is_some() && before.annotations.added.is_some() && is_stranded())
        .then(|| Advice::new(field, Concern::UpdateLeavesNoNode))
}

/// `None` if finding out would take too long.
fn selects_a_node(snapshot: &Snapshot, pod: &Scheduling) -> Option<bool> {
    let mut nodes = snapshot
        .nodes
        .values()
        .filter(|node| node.labels.includes(&pod.node_selector));
    let mut tried = nodes.by_ref().take(MAX_NODE_SEARCH / (1 + pod.size()));
    let is_found = tried.any(|node| pod.selects(&node.name, &node.labels));
    (is_found || nodes.next().is_none()).then_some(is_found)
}

fn closed_node(effective: &EffectivePolicy<'_>, constraints: &Constraints<'_>, pod: &Scheduling) -> Option<Advice> {
    let named = named_nodes::all(effective.context, effective.pod, pod);
    let obstacle_at = |node: &&Node| pinned::obstacle(effective, pod, constraints, node);
    if named.len() * pod.size() > MAX_NODE_SEARCH || named.iter().any(|node| obstacle_at(node).is_none()) {
        return None;
    }
    let obstacle = obstacle_at(named.first()?)?;
    let is_by_selector = pod.node_selector.contains_key(Node::HOSTNAME_LABEL);
    let field = if is_by_selector {
        Field::NodeSelector
    } else {
        Field::NodeAffinity
    };
    Some(Advice::new(
        field,
        Concern::NamesClosedNode(named[0].name.clone(), obstacle),
    ))
}

fn only_closed_pools(effective: &EffectivePolicy<'_>, pod: &Scheduling) -> Option<Advice> {
    if !effective.pod.node_name.is_empty() {
        return None;
    }
    let ClosedPools { pools, is_by_nodes } = ClosedPools::of(effective, pod)?;
    // A node may have a pool's labels and lack its taints.
    let mut nodes = effective
        .context
        .snapshot
        .nodes
        .values()
        .take(MAX_NODE_SEARCH / (1 + pod.size()));
    let is_open = |node: &Node| {
        node.taints
            .iter()
            .all(|taint| !taint.is_blocking() || tolerates(&pod.tolerations, taint))
    };
    if nodes.any(|node| pod.selects(&node.name, &node.labels) && is_open(node)) {
        return None;
    }
    let names = listing(pools.iter().map(|pool| &pool.name));
    let concern = match pools.iter().find_map(|pool| effective.unrequested(pool)) {
        Some(unrequested) if is_by_nodes => Concern::SelectsReservedNodes(unrequested),
        Some(unrequested) => Concern::SelectsReservedPool(unrequested),
        None if is_by_nodes => Concern::SelectsClosedNodes(names),
        None => Concern::SelectsClosedPools(names),
    };
    Some(Advice::new(ClosedPools::field_at_fault(effective, pod), concern))
}

/// A pool with no nodes may yet get the right ones, so it is given the benefit of the doubt.
fn runtime_elsewhere(effective: &EffectivePolicy<'_>, choice: &Choice<'_>, pod: &Scheduling) -> Option<Advice> {
    let snapshot = effective.context.snapshot;
    let class = effective.context.runtime_class(effective.pod)?;
    if class.node_selector.is_empty()
        || choice.entries.is_empty()
        || choice.attraction != Attraction::Required
        || selects_a_node(snapshot, pod)?
    {
        return None;
    }
    let mut without = pod.clone();
    without
        .node_selector
        .retain(|key, _| !class.node_selector.contains_key(key));
    let pools = listing(choice.pools().map(|pool| &pool.name));
    let concern = Concern::RuntimeElsewhere(effective.pod.scheduling.runtime_class.clone(), pools);
    selects_a_node(snapshot, &without)?.then(|| Advice::new(Field::RuntimeClass, concern))
}

fn unserved_needs(effective: &EffectivePolicy<'_>, choice: &Choice<'_>) -> Option<Advice> {
    let lenient = effective.needs.lenient.iter();
    let mut unserved = lenient
        .filter(|need| !choice.pools().any(|pool| need.is_served_by(pool)))
        .peekable();
    unserved.peek()?;
    Some(Advice::new(Field::Spec, Concern::NoPoolForNeed(listing(unserved))))
}

fn missing_default_class(effective: &EffectivePolicy<'_>, pod: &Scheduling) -> Option<Advice> {
    let (class, policy) = effective.settings.limits.default_priority?;
    let concern = || Concern::MissingDefaultClass(class.to_owned(), policy.name.clone());
    (pod.priority_class == class && !effective.context.snapshot.has_priority_class(class))
        .then(|| Advice::new(Field::PriorityClass, concern()))
}

/// A DaemonSet's pod or a pinned one has no other node to go to. What a policy injects is meant.
fn sticky_tolerations(effective: &EffectivePolicy<'_>, tolerations: &[Toleration]) -> Vec<Advice> {
    if effective.context.role.is_daemon() || !effective.pod.node_name.is_empty() {
        return Vec::new();
    }
    let first_own_match = |key, effect| {
        let taint = Taint::bare(key, effect);
        let index = tolerations.iter().position(|own| own.tolerates(&taint))?;
        (!effective.entitlements.injected.contains(&tolerations[index])).then_some(index)
    };
    let of_cordon =
        first_own_match(Taint::UNSCHEDULABLE, Effect::NoSchedule).map(|index| (index, Concern::IgnoresCordon));
    let of_failures = NODE_FAILURES.into_iter().filter_map(|key| {
        let index = first_own_match(key, Effect::NoExecute)?;
        (tolerations[index].duration() == TolerationDuration::ForEver).then_some((index, Concern::StaysOnDeadNode(key)))
    });
    let mut all: Vec<_> = of_failures.chain(of_cordon).collect();
    all.dedup_by_key(|(index, _)| *index);
    all.into_iter()
        .map(|(index, concern)| Advice::new(Field::Toleration(index), concern))
        .collect()
}

/// Of each list of containers, only the first.
fn visible_devices<'a>(effective: &'a EffectivePolicy<'_>) -> impl Iterator<Item = Advice> + 'a {
    let sees_gpus = |container: &Container| {
        let mut asked = container.resources.iter().filter(|(_, amount)| amount.is_positive());
        container.image_that_sees_gpus.as_ref().is_some_and(|image| {
            let is_agent = effective.context.role.is_daemon() && GPU_AGENTS.iter().any(|agent| image.contains(agent));
            !is_agent && container.resources.claims.is_none() && !asked.any(|(name, _)| name.contains("nvidia.com"))
        })
    };
    let lists = [
        ("containers", &effective.pod.containers),
        ("initContainers", &effective.pod.init_containers),
    ];
    lists.into_iter().filter_map(move |(list, containers)| {
        let index = containers.iter().position(sees_gpus)?;
        Some(Advice::new(Field::Environment(list, index), Concern::SeesGpus))
    })
}
