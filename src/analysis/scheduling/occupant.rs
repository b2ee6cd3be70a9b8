//! A pod that looks for a node, and one that has found it.

use std::borrow::Cow;

use crate::{
    forecast::{Demands, NextPod, PodPriority, RunningPod},
    matching::Labels,
    objects::{Node, Pod},
    snapshot::Snapshot,
};

#[derive(Clone, Copy)]
pub struct Applicant<'p> {
    pub pod: &'p Pod,
    pub demands: &'p Demands,
    pub priority: PodPriority,
}

/// A successor differs from its running pod in little or nothing, so it borrows what it can.
pub struct Occupant<'a> {
    /// Itself, or the pod whose place it takes.
    pub running: &'a RunningPod,
    pub labels: Cow<'a, Labels>,
    pub demands: Cow<'a, Demands>,
    pub priority: i32,
    pub is_terminating: bool,
    /// It is yet to be bound there. It holds room, and meets nobody's affinity.
    pub is_nominated: bool,
    /// `None` once it has left.
    pub node: Option<&'a Node>,
}

impl<'p> Applicant<'p> {
    pub fn of(next: &'p NextPod<'_>) -> Self {
        Self {
            pod: next.pod(),
            demands: &next.demands,
            priority: next.priority,
        }
    }

    pub fn of_stored(running: &'p RunningPod, snapshot: &Snapshot) -> Self {
        Self {
            pod: &running.pod,
            demands: &running.demands,
            priority: PodPriority::of(running, snapshot),
        }
    }
}

fn shared<'a, T: Clone + PartialEq>(old: &'a T, new: &T) -> Cow<'a, T> {
    if old == new {
        Cow::Borrowed(old)
    } else {
        Cow::Owned(new.clone())
    }
}

impl<'a> Occupant<'a> {
    pub fn in_place_of(running: &'a RunningPod, pod: Applicant<'_>) -> Self {
        Self {
            running,
            labels: shared(&running.pod.labels, &pod.pod.labels),
            demands: shared(&running.demands, pod.demands),
            priority: pod.priority.value,
            is_terminating: pod.pod.is_terminating,
            is_nominated: false,
            node: None,
        }
    }

    pub fn namespace(&self) -> &'a str {
        &self.running.pod.namespace
    }

    pub fn identity(&self) -> (&str, &Labels) {
        (self.namespace(), &self.labels)
    }
}
