//! What one affinity term allows and guarantees, at a bounded cost.
//!
//! Everything is proved from requirements on one label key at a time, and no node is consulted.

use std::cell::Cell;

use super::{
    label_values::LabelValues,
    labels::Labels,
    node_set::NodeSet,
    selector::{Requirement, Term},
    size::Size,
    work,
};

/// The comparisons that any pod may take: a few milliseconds. Larger input earns more.
const COMPARISONS: usize = 500_000;
/// The most cases that one proof of implication looks at. Giving up only adds a redundant
/// requirement, so it errs on the narrow side.
const PROOF_STEPS: usize = 256;

/// What one of the pod's terms leaves of each label that it names, sorted by key.
pub struct OwnTerm<'pod>(Box<[(&'pod str, LabelValues<'pod>)]>);

impl<'pod> OwnTerm<'pod> {
    pub fn if_satisfiable(node_selector: &'pod Labels, term: Option<&'pod Term>) -> Option<Self> {
        let Some(term) = term else {
            return Some(Self(Box::default()));
        };
        if term.is_empty() || LabelValues::left_by(None, &Vec::from_iter(&term.fields)).is_empty() {
            return None;
        }
        let mut sorted: Vec<_> = term.expressions.iter().collect();
        sorted.sort_unstable_by_key(|requirement| &requirement.key);
        let mut labels = Vec::with_capacity(sorted.len());
        for same_key in sorted.chunk_by(|a, b| a.key == b.key) {
            let key = same_key[0].key.as_str();
            let values = LabelValues::left_by(node_selector.get(key), same_key);
            if values.is_empty() {
                return None;
            }
            labels.push((key, values));
        }
        Some(Self(labels.into()))
    }

    fn values_of(&self, key: &str) -> Option<&LabelValues<'pod>> {
        let position = self.0.binary_search_by_key(&key, |&(own, _)| own).ok()?;
        Some(&self.0[position].1)
    }
}

/// What all branches of one pod share.
pub struct Proof<'pod> {
    node_selector: &'pod Labels,
    /// Terms, requirements, values and pools multiply, and a tenant chooses three of them.
    comparisons_left: Cell<usize>,
}

impl<'pod> Proof<'pod> {
    pub fn new(node_selector: &'pod Labels, terms: Option<&[Term]>, extra: usize) -> Self {
        Self {
            node_selector,
            comparisons_left: Cell::new(COMPARISONS + 2 * terms.map_or(0, Size::size) + extra),
        }
    }

    pub fn spend(&self, comparisons: usize) {
        work::count(comparisons);
        self.comparisons_left.update(|left| left.saturating_sub(comparisons));
    }

    pub fn is_given_up(&self) -> bool {
        self.comparisons_left.get() == 0
    }
}

/// How a branch stands to some sets, taken together.
pub enum Fit {
    Within,
    /// The positions of the sets with which it may share a node, in order.
    Overlaps(Vec<usize>),
}

/// One of the pod's terms, with the requirements added to it so far.
#[derive(Clone)]
pub struct Branch<'pod, 'a> {
    pub proof: &'pod Proof<'pod>,
    own: &'pod OwnTerm<'pod>,
    pub added: Vec<&'a Requirement>,
}

impl<'pod, 'a> Branch<'pod, 'a> {
    pub fn new(proof: &'pod Proof<'pod>, own: &'pod OwnTerm<'pod>) -> Self {
        Self {
            proof,
            own,
            added: Vec::new(),
        }
    }

    pub fn overlaps(&self, set: &NodeSet) -> bool {
        self.admits(&set.selector.0)
    }

    pub fn lies_within(&self, set: &NodeSet) -> bool {
        set.pairs().all(|(_, negation)| self.guarantees(negation))
    }

    /// Whether these further requirements leave it satisfiable. A proof that is given up proves nothing.
    fn admits(&self, further: &[Requirement]) -> bool {
        /// What any test costs, in comparisons.
        const OVERHEAD: usize = 32;
        self.proof.is_given_up()
            || further.iter().all(|Requirement { key, .. }| {
                let all = self.added.iter().copied().chain(further);
                let of_key: Vec<_> = all.filter(|other| other.key == *key).collect();
                let by_selector;
                let own = if let Some(by_term) = self.own.values_of(key) {
                    by_term
                } else {
                    by_selector = LabelValues::left_by(self.proof.node_selector.get(key), &[]);
                    &by_selector
                };
                let scanned = self.added.len() + further.len();
                self.proof.spend(OVERHEAD + scanned + own.cost(&of_key));
                own.meet(&of_key)
            })
    }

    fn guarantees(&self, negation: &Requirement) -> bool {
        !self.admits(std::slice::from_ref(negation))
    }

    /// Adds those of the set's requirements that do not hold already.
    pub fn and(&self, set: &'a NodeSet) -> Self {
        let mut narrower = self.clone();
        let needed = set.pairs().filter(|(_, negation)| !self.guarantees(negation));
        narrower.added.extend(needed.map(|(requirement, _)| requirement));
        narrower
    }

    /// A placed pod's terms follow the order of the sets, so the search starts where the last one ended.
    pub fn fit(&mut self, sets: &[&'a NodeSet], last_hit: &mut usize) -> Fit {
        let mut overlapping = Vec::new();
        for position in (*last_hit..sets.len()).chain(0..*last_hit) {
            if self.overlaps(sets[position]) {
                if self.lies_within(sets[position]) {
                    *last_hit = position;
                    return Fit::Within;
                }
                overlapping.push(position);
            }
        }
        if overlapping.len() > 1 && !self.may_escape(sets, &mut { PROOF_STEPS }) {
            return Fit::Within;
        }
        overlapping.sort_unstable();
        Fit::Overlaps(overlapping)
    }

    /// Whether a node could meet this branch and miss all of these sets. A pod with `pool In [a, b]`
    /// lies within neither `pool=a` nor `pool=b`. Yet missing both takes `pool!=a` and `pool!=b`, which
    /// contradict it, so it needs no patch. Each step tries one way to miss one set.
    fn may_escape(&mut self, sets: &[&'a NodeSet], steps: &mut usize) -> bool {
        let Some((set, rest)) = sets.split_first() else {
            return true;
        };
        set.pairs().any(|(requirement, negation)| {
            if *steps == 0 {
                return true;
            }
            *steps -= 1;
            if self.guarantees(negation) {
                return false;
            }
            // Adding what holds already would only make each later step slower.
            let known = self.added.len();
            if !self.guarantees(requirement) {
                self.added.push(negation);
            }
            let escapes = self.may_escape(rest, steps);
            self.added.truncate(known);
            escapes
        })
    }
}
