//! Whether the scheduler would put a pod on a node, and if not, why.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    matching::{Effect, Quantity, Requirement, Taint, duration_under, tolerates},
    objects::{Node, Pod, Resources, RunningPod, Scheduling},
    snapshot::Snapshot,
    text::listing,
};

pub const NOT_MODELLED: &str =
    "inter-pod affinity, topology spread, volumes, host ports, DRA devices and disruption budgets";

#[derive(serde::Serialize)]
pub struct NodeFit {
    pub name: String,
    pub fits: bool,
    /// Why it does not fit.
    pub reasons: Vec<String>,
    pub notes: Vec<String>,
    /// The pods that the scheduler would preempt there.
    pub preempts: Vec<String>,
}

impl NodeFit {
    pub fn of(
        pod: &RunningPod,
        node: &Node,
        allocatable: Option<&Resources>,
        neighbours: &[&RunningPod],
        snapshot: &Snapshot,
    ) -> Self {
        let (mut reasons, mut notes, mut preempts) = (obstacles(&pod.pod, node), Vec::new(), Vec::new());
        if reasons.is_empty() {
            notes = leanings(&pod.pod.scheduling, node);
            let stay = duration_under(&pod.pod.scheduling.tolerations, &node.taints).seconds();
            notes.extend(stay.map(|seconds| format!("evicted after {seconds}s by a NoExecute taint")));
            match room(pod, allocatable, neighbours, snapshot) {
                Room::Free => {}
                Room::Unknown => notes.push("room unknown: the node reports nothing allocatable".to_owned()),
                Room::Short(lacking, why) => reasons.push(format!("insufficient {}, and {why}", listing(lacking))),
                Room::AfterPreempting(lacking, victims) => {
                    preempts = victims
                        .iter()
                        .map(|victim| format!("{}/{}", victim.pod.namespace, victim.pod.name))
                        .collect();
                    notes.push(format!(
                        "insufficient {} until it preempts {}",
                        listing(lacking),
                        listing(&preempts)
                    ));
                }
            }
        }
        Self {
            name: node.name.clone(),
            fits: reasons.is_empty(),
            reasons,
            notes,
            preempts,
        }
    }
}

/// The scheduler treats a cordon as this taint, whether or not the controller has added it yet.
fn is_shut_by_cordon(scheduling: &Scheduling, node: &Node) -> bool {
    node.is_cordoned
        && !tolerates(
            &scheduling.tolerations,
            &Taint::bare(Taint::UNSCHEDULABLE, Effect::NoSchedule),
        )
}

/// Whether taints, selectors, affinity and cordons leave the node open.
pub fn is_open(scheduling: &Scheduling, node: &Node) -> bool {
    scheduling.selects(&node.name, &node.labels)
        && node
            .taints
            .iter()
            .all(|taint| !taint.is_blocking() || tolerates(&scheduling.tolerations, taint))
        && !is_shut_by_cordon(scheduling, node)
}

/// Every rule that shuts the node. A pod that names its node meets only the kubelet's rules.
pub fn obstacles(pod: &Pod, node: &Node) -> Vec<String> {
    let (scheduling, is_pinned) = (&pod.scheduling, !pod.node_name.is_empty());
    if is_pinned && pod.node_name != node.name {
        return vec!["spec.nodeName names another node".to_owned()];
    }
    let mut reasons = Vec::new();
    if !is_pinned && is_shut_by_cordon(scheduling, node) {
        reasons.push("cordoned".to_owned());
    }
    let counts = |taint: &&Taint| match taint.effect {
        Effect::NoSchedule => !(is_pinned || (node.is_cordoned && taint.key == Taint::UNSCHEDULABLE)),
        _ => taint.is_blocking(),
    };
    let untolerated = node
        .taints
        .iter()
        .filter(counts)
        .filter(|taint| !tolerates(&scheduling.tolerations, taint));
    reasons.extend(untolerated.map(|taint| format!("taint {taint} is not tolerated")));

    let unmet = scheduling
        .node_selector
        .iter()
        .filter(|(key, value)| node.labels.get(key) != Some(value));
    reasons.extend(unmet.map(|(key, value)| format!("nodeSelector needs {}", Requirement::equals(key, value))));

    if let Some(terms) = scheduling
        .required
        .as_ref()
        .filter(|terms| !terms.iter().any(|term| term.matches(&node.name, &node.labels)))
    {
        let needs = terms
            .iter()
            .enumerate()
            .map(|(index, term)| match term.first_unmet(&node.name, &node.labels) {
                Some(requirement) => format!("term {index} needs {requirement}"),
                None => format!("term {index} is empty"),
            });
        reasons.push(format!("affinity {}", listing(needs)));
    }
    reasons
}

/// What makes the scheduler like an open node more or less.
fn leanings(scheduling: &Scheduling, node: &Node) -> Vec<String> {
    let met = scheduling
        .preferred
        .iter()
        .filter(|term| term.preference.matches(&node.name, &node.labels));
    let weight: i64 = met.map(|term| i64::from(term.weight)).sum();
    let discouraging = node
        .taints
        .iter()
        .filter(|taint| taint.effect == Effect::PreferNoSchedule && !tolerates(&scheduling.tolerations, taint));
    let preferred = (weight > 0).then(|| format!("preferred with weight {weight}"));
    preferred
        .into_iter()
        .chain(discouraging.map(|taint| format!("avoided for taint {taint}")))
        .collect()
}

#[derive(Clone, Copy, Debug)]
pub struct Priority {
    pub value: i32,
    pub may_preempt: bool,
}

impl Priority {
    /// What the pod says of itself or, where the API server has not filled that in, its class.
    pub fn of(running: &RunningPod, snapshot: &Snapshot) -> Self {
        let name = running.pod.scheduling.priority_class.as_str();
        let class = snapshot.priority_classes.get(name);
        let built_in = match name {
            "system-node-critical" => 2_000_001_000,
            "system-cluster-critical" => 2_000_000_000,
            _ => 0,
        };
        let policy = running
            .preemption_policy
            .as_ref()
            .or_else(|| class?.preemption_policy.as_ref());
        Self {
            value: running.priority.or(class.map(|class| class.value)).unwrap_or(built_in),
            may_preempt: policy.is_none_or(|policy| policy != "Never"),
        }
    }
}

enum Room<'a> {
    /// The node reports nothing allocatable, as in a file written by hand.
    Unknown,
    Free,
    /// Too little of these resources, until those pods are preempted.
    AfterPreempting(Vec<&'a str>, Vec<&'a RunningPod>),
    /// Too little of these, and why preempting is no way out.
    Short(Vec<&'a str>, &'static str),
}

/// Whether the pod's requests fit beside its neighbours, and else whom the scheduler would preempt.
fn room<'a>(
    pod: &'a RunningPod,
    allocatable: Option<&Resources>,
    neighbours: &[&'a RunningPod],
    snapshot: &Snapshot,
) -> Room<'a> {
    let Some(allocatable) = allocatable else {
        return Room::Unknown;
    };
    let uses = |of: &'a RunningPod| of.requests.iter().chain([("pods", Quantity::ONE)]);
    // What would be left of each resource that the pod asks for, once it is on the node.
    let asked = uses(pod).filter(|(_, amount)| amount.is_positive());
    let empty: BTreeMap<_, _> = asked
        .map(|(name, amount)| (name, allocatable.get(name).unwrap_or_default() - amount))
        .collect();
    let beside = |mut left: BTreeMap<&'a str, Quantity>, others: &[&'a RunningPod]| {
        for (name, amount) in others.iter().flat_map(|other| uses(other)) {
            left.entry(name).and_modify(|left| *left = *left - amount);
        }
        left
    };
    let short = |left: &BTreeMap<&'a str, Quantity>| -> Vec<_> {
        left.iter()
            .filter(|(_, left)| **left < Quantity::default())
            .map(|(name, _)| *name)
            .collect()
    };

    let lacking = short(&beside(empty.clone(), neighbours));
    if lacking.is_empty() {
        return Room::Free;
    }
    let (own, priority_of) = (Priority::of(pod, snapshot), |other: &RunningPod| {
        Priority::of(other, snapshot).value
    });
    let (mut lower, others): (Vec<_>, Vec<_>) = neighbours.iter().partition(|other| priority_of(other) < own.value);
    let mut left = beside(empty, &others);
    if !pod.pod.node_name.is_empty() {
        return Room::Short(lacking, "a pod that names its node preempts nothing");
    } else if !own.may_preempt {
        return Room::Short(lacking, "its preemptionPolicy is Never");
    } else if !short(&left).is_empty() {
        return Room::Short(lacking, "preempting lower priorities frees too little");
    }
    // The scheduler removes all lower pods, then takes back each that still fits, most important first.
    lower.sort_by_key(|other: &&RunningPod| (Reverse(priority_of(other)), other.started.is_none(), &other.started));
    lower.retain(|&other| {
        let with_it = beside(left.clone(), &[other]);
        let is_victim = !short(&with_it).is_empty();
        if !is_victim {
            left = with_it;
        }
        is_victim
    });
    Room::AfterPreempting(lacking, lower)
}
