//! Whether a node's taints, labels and cordon leave it open to a pod, and if not, why.

use super::reasons::{Misfit, Note, UnmetTerm};
use crate::{
    matching::{Effect, PreferredTerm, Requirement, Taint, Term, duration_under, tolerates},
    objects::{Node, Pod, Scheduling},
    text::listing,
};

pub const NOT_MODELLED: &str = "DRA devices, unbound volumes and other schedulers, for which a fit is unknown";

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
pub fn leanings(pod: &Scheduling, node: &Node) -> Vec<Note> {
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
