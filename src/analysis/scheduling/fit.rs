//! Whether the scheduler would put a pod on a node, and if not, why.

use std::cmp::Reverse;

use super::reasons::{Misfit, NoPreemption, Note, UnmetTerm};
use crate::{
    forecast::{PodPriority, RunningPod, Volume},
    matching::{Effect, PreferredTerm, Quantity, Requirement, Taint, Term, duration_under, tolerates},
    objects::{Amounts, Node, Pod, Resources, Scheduling},
    snapshot::Snapshot,
    text::{Listing, as_texts, listing},
};

pub const NOT_MODELLED: &str =
    "inter-pod affinity, topology spread, unbound volumes, host ports, DRA devices and disruption budgets";
/// What is not modelled for any pod, however plain.
pub const NEVER_MODELLED: &str = "other pods' anti-affinity";

/// A pod that looks for a node.
pub struct Applicant<'a> {
    pub pod: &'a Pod,
    pub requests: &'a Resources,
    pub priority: PodPriority,
    pub volumes: Vec<&'a Volume>,
}

impl Applicant<'_> {
    /// What it takes of a node, the place for a pod included.
    pub fn uses(&self) -> impl Iterator<Item = (&str, Quantity)> {
        self.requests
            .iter()
            .filter(|(_, amount)| amount.is_positive())
            .chain([("pods", Quantity::ONE)])
    }

    pub fn volume_out_of_reach(&self, node: &Node) -> Option<&Volume> {
        self.volumes
            .iter()
            .copied()
            .find(|volume| !volume.is_reachable_from(node))
    }
}

#[derive(Default, serde::Serialize)]
pub struct NodeFit {
    pub name: String,
    pub fits: bool,
    /// Why it does not fit.
    #[serde(serialize_with = "as_texts")]
    pub reasons: Vec<Misfit>,
    #[serde(serialize_with = "as_texts")]
    pub notes: Vec<Note>,
    /// The pods that the scheduler would preempt there.
    pub preempts: Vec<String>,
}

impl NodeFit {
    pub fn of(
        pod: &Applicant<'_>,
        node: &Node,
        allocatable: Option<&Resources>,
        neighbours: &[&RunningPod],
        snapshot: &Snapshot,
    ) -> Self {
        let mut fit = Self {
            name: node.name.clone(),
            reasons: obstacles(pod.pod, node),
            ..Self::default()
        };
        fit.reasons.extend(
            pod.volume_out_of_reach(node)
                .map(|volume| Misfit::Volume(volume.name.clone())),
        );
        if !fit.reasons.is_empty() {
            return fit;
        }
        fit.notes = leanings(&pod.pod.scheduling, node);
        let Some(allocatable) = allocatable else {
            fit.notes.push(Note::RoomUnknown);
            return Self { fits: true, ..fit };
        };
        match room(pod, allocatable, neighbours, snapshot) {
            Room::Free => {}
            Room::Short(lacking, why) => fit.reasons.push(Misfit::Insufficient(lacking, why)),
            Room::AfterPreempting(lacking, victims) => {
                for RunningPod { pod, .. } in victims {
                    fit.preempts.push(format!("{}/{}", pod.namespace, pod.name));
                }
                let victims = listing(&fit.preempts);
                fit.notes.push(Note::Preempts { lacking, victims });
            }
        }
        fit.fits = fit.reasons.is_empty();
        fit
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
pub fn obstacles(pod: &Pod, node: &Node) -> Vec<Misfit> {
    let scheduling = &pod.scheduling;
    let is_pinned = !pod.node_name.is_empty();
    if is_pinned && pod.node_name != node.name {
        return vec![Misfit::NamesOtherNode];
    }
    let mut reasons = Vec::new();
    if !is_pinned && is_shut_by_cordon(scheduling, node) {
        reasons.push(Misfit::Cordoned);
    }
    for taint in &node.taints {
        let counts = match taint.effect {
            Effect::NoSchedule => !(is_pinned || (node.is_cordoned && taint.key == Taint::UNSCHEDULABLE)),
            _ => taint.is_blocking(),
        };
        if counts && !tolerates(&scheduling.tolerations, taint) {
            reasons.push(Misfit::Taint(taint.clone()));
        }
    }
    for (key, value) in scheduling.node_selector.iter() {
        if node.labels.get(key) != Some(value) {
            reasons.push(Misfit::NodeSelector(Requirement::equals(key, value)));
        }
    }
    if let Some(terms) = &scheduling.required
        && !terms.iter().any(|term| term.matches(&node.name, &node.labels))
    {
        let need = |(index, term): (_, &Term)| match term.first_unmet(&node.name, &node.labels) {
            Some(requirement) => UnmetTerm::Needs(index, requirement.clone()),
            None => UnmetTerm::Empty(index),
        };
        reasons.push(Misfit::Affinity(listing(terms.iter().enumerate().map(need))));
    }
    reasons
}

pub fn preferred_weight(pod: &Scheduling, node: &Node) -> i64 {
    let is_met = |term: &&PreferredTerm| term.preference.matches(&node.name, &node.labels);
    pod.preferred
        .iter()
        .filter(is_met)
        .map(|term| i64::from(term.weight))
        .sum()
}

/// What makes an open node a better or worse place for the pod.
fn leanings(pod: &Scheduling, node: &Node) -> Vec<Note> {
    let mut notes = Vec::new();
    let weight = preferred_weight(pod, node);
    if weight > 0 {
        notes.push(Note::Preferred(weight));
    }
    for taint in &node.taints {
        if taint.effect == Effect::PreferNoSchedule && !tolerates(&pod.tolerations, taint) {
            notes.push(Note::Avoided(taint.clone()));
        }
    }
    if let Some(seconds) = duration_under(&pod.tolerations, &node.taints).seconds() {
        notes.push(Note::EvictedAfter(seconds));
    }
    notes
}

pub enum Room<'a> {
    Free,
    /// Too little of these resources, until those pods are preempted.
    AfterPreempting(Listing, Vec<&'a RunningPod>),
    /// Too little of these, and why preempting is no way out.
    Short(Listing, NoPreemption),
}

/// Whether the pod's requests fit beside its neighbours, and else whom the scheduler would preempt.
pub fn room<'a>(
    pod: &Applicant<'_>,
    allocatable: &Resources,
    neighbours: &[&'a RunningPod],
    snapshot: &Snapshot,
) -> Room<'a> {
    // What would be left of each resource that the pod asks for, once it is on the node.
    let empty: Amounts<'_> = pod
        .uses()
        .map(|(name, amount)| (name, allocatable.get(name).unwrap_or_default() - amount))
        .collect();
    let lacking = short(&beside(empty.clone(), neighbours));
    if lacking.is_empty() {
        return Room::Free;
    }
    let lacking = listing(lacking);
    let own = pod.priority;
    let priority_of = |other: &RunningPod| PodPriority::of(other, snapshot).value;
    let (mut lower, others): (Vec<_>, Vec<_>) = neighbours.iter().partition(|other| priority_of(other) < own.value);
    let mut left = beside(empty, &others);
    if !pod.pod.node_name.is_empty() {
        return Room::Short(lacking, NoPreemption::NamesNode);
    } else if !own.may_preempt {
        return Room::Short(lacking, NoPreemption::Never);
    } else if !short(&left).is_empty() {
        return Room::Short(lacking, NoPreemption::FreesTooLittle);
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

fn beside<'n>(mut left: Amounts<'n>, others: &[&RunningPod]) -> Amounts<'n> {
    for (name, amount) in others.iter().flat_map(|other| other.uses()) {
        if let Some(left) = left.get_mut(name) {
            *left = *left - amount;
        }
    }
    left
}

fn short<'n>(left: &Amounts<'n>) -> Vec<&'n str> {
    left.iter()
        .filter(|(_, left)| **left < Quantity::default())
        .map(|(name, _)| *name)
        .collect()
}
