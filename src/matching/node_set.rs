//! The nodes that a label selector picks.

use super::selector::{Requirement, Selector};

/// A label selector made ready for proofs.
#[derive(Clone, Debug, Default)]
pub struct NodeSet {
    pub selector: Selector,
    /// One set for each way to miss the selector; empty in those sets themselves.
    outside: Vec<NodeSet>,
    negations: Vec<Requirement>,
}

impl NodeSet {
    /// The selector must hold only the four operators of a label selector.
    pub fn new(selector: Selector) -> Self {
        let negations: Vec<_> = selector.0.iter().filter_map(Requirement::negated).collect();
        let outside = selector.0.iter().zip(&negations).map(|(requirement, negation)| Self {
            selector: Selector(vec![negation.clone()]),
            outside: Vec::new(),
            negations: vec![requirement.clone()],
        });
        Self {
            outside: outside.collect(),
            selector,
            negations,
        }
    }

    /// Sets that together are everything but this one.
    pub fn complement(&self) -> impl Iterator<Item = &Self> {
        self.outside.iter()
    }

    /// Each requirement with its negation.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&Requirement, &Requirement)> {
        self.selector.0.iter().zip(&self.negations)
    }
}
