//! The runtime class and the scheduler that a pool requires, or that a pod has.

use std::fmt;

use crate::{objects::Scheduling, text::listing};

/// An empty name is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requires {
    pub runtime_class: String,
    pub scheduler: String,
}

impl Requires {
    pub fn of(pod: &Scheduling) -> Self {
        Self {
            runtime_class: pod.runtime_class.clone(),
            scheduler: pod.scheduler.clone(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runtime_class.is_empty() && self.scheduler.is_empty()
    }

    fn pairs<'a>(&'a self, other: &'a Self) -> [(&'a str, &'a str); 2] {
        [
            (&self.runtime_class, &other.runtime_class),
            (&self.scheduler, &other.scheduler),
        ]
    }

    /// Whether one pod can have both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.pairs(other)
            .iter()
            .all(|(own, theirs)| own.is_empty() || theirs.is_empty() || own == theirs)
    }

    pub fn is_met_by(&self, pod: &Self) -> bool {
        self.pairs(pod)
            .iter()
            .all(|(own, theirs)| own.is_empty() || own == theirs)
    }

    /// Those of its values that the pod has.
    pub fn shared_with(&self, pod: &Self) -> Self {
        let [runtime_class, scheduler] = self
            .pairs(pod)
            .map(|(own, theirs)| if own == theirs { own } else { "" }.to_owned());
        Self {
            runtime_class,
            scheduler,
        }
    }

    /// Takes on the values that it lacks.
    pub fn fill_in(&mut self, other: &Self) {
        for (own, theirs) in [
            (&mut self.runtime_class, &other.runtime_class),
            (&mut self.scheduler, &other.scheduler),
        ] {
            if own.is_empty() {
                own.clone_from(theirs);
            }
        }
    }
}

impl fmt::Display for Requires {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = [
            ("runtimeClassName", &self.runtime_class),
            ("schedulerName", &self.scheduler),
        ]
        .into_iter()
        .filter(|(_, name)| !name.is_empty());
        listing(named.map(|(field, name)| format!("{field} {}", name.escape_debug())))
            .joined_by(" and ")
            .fmt(f)
    }
}
