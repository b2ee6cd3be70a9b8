//! The algebra of required node affinity: and, not, implies, satisfiable.
//!
//! An affinity is an OR of terms, and a term an AND of requirements.

use super::{
    labels::Labels,
    node_set::NodeSet,
    proof::{Branch, Fit, OwnTerm, Proof},
    selector::{Requirement, Term},
    size::Size,
};

/// The most terms that narrowing may produce.
pub const MAX_TERMS: usize = 256;
/// The most that narrowing may add, copies included.
pub const MAX_ADDED_BYTES: usize = 256 * 1024;

/// What a node must meet: any one of these sets.
pub type AnyOf<'a> = Vec<&'a NodeSet>;

/// What one of the pod's terms becomes: a copy for each list, with that list's requirements added.
pub type Copies<'a> = Vec<Vec<&'a Requirement>>;

#[derive(Debug, PartialEq, Eq)]
pub enum Impossible {
    /// The condition with this index provably leaves no node.
    Contradiction(usize),
    TooManyTerms,
    TooManyBytes,
    TooManyComparisons,
}

/// Whether some node could meet both the term and the `nodeSelector`.
pub fn is_satisfiable(node_selector: &Labels, term: &Term) -> bool {
    OwnTerm::if_satisfiable(node_selector, Some(term)).is_some()
}

impl NodeSet {
    pub fn is_satisfiable(&self) -> bool {
        is_satisfiable(&Labels::default(), &Term::of(self.selector.0.clone()))
    }
}

/// Works out the pod's own affinity AND each condition, term by term. `terms` is `None` for a pod
/// with no required affinity, which counts as one term that allows every node. The result has an
/// entry for each term, or is `None` where the pod already sees to every condition.
pub fn narrow<'a>(
    node_selector: &Labels,
    terms: Option<&[Term]>,
    conditions: &[AnyOf<'a>],
) -> Result<Option<Vec<Copies<'a>>>, Impossible> {
    if conditions.is_empty() {
        return Ok(None);
    }
    let mut narrowed = Vec::new();
    let [mut any_alive, mut any_changed] = [false; 2];
    let mut last_fatal = 0;
    // Every term keeps a place, so too many are known to be so at the first change.
    let (mut count, mut bytes) = (terms.map_or(1, <[_]>::len), 0);
    let proof = Proof::new(node_selector, terms, 4 * conditions.len().pow(2));
    let mut last_hits = vec![0; conditions.len()];
    for term in each_of(terms) {
        // A dead term stays as it is: adding to an empty one would bring it to life.
        let mut copies = vec![Vec::new()];
        if let Some(own) = OwnTerm::if_satisfiable(node_selector, term) {
            let fatal;
            (copies, fatal) = narrow_term(Branch::new(&proof, &own), conditions, &mut last_hits)?;
            any_alive |= fatal.is_none();
            last_fatal = last_fatal.max(fatal.unwrap_or(0));
        }
        any_changed |= copies.iter().any(|added| !added.is_empty());
        count += copies.len() - 1;
        if any_alive && any_changed && count > MAX_TERMS {
            return Err(Impossible::TooManyTerms);
        }
        if copies.len() > 1 {
            bytes += (copies.len() - 1) * term.map_or(0, Size::size);
        }
        bytes += copies.iter().flatten().map(|added| added.size()).sum::<usize>();
        if any_alive && bytes > MAX_ADDED_BYTES {
            return Err(Impossible::TooManyBytes);
        }
        narrowed.push(copies);
    }
    if any_alive {
        Ok(any_changed.then_some(narrowed))
    } else {
        Err(Impossible::Contradiction(last_fatal))
    }
}

/// A pod with no required affinity has one term that allows every node, given as `None`.
fn each_of(terms: Option<&[Term]>) -> impl Iterator<Item = Option<&Term>> {
    let unconstrained = terms.is_none().then_some(None);
    terms.into_iter().flatten().map(Some).chain(unconstrained)
}

/// The copies of one term, and the index of the condition that kills it, if one does.
fn narrow_term<'a>(
    own: Branch<'_, 'a>,
    conditions: &[AnyOf<'a>],
    last_hits: &mut [usize],
) -> Result<(Copies<'a>, Option<usize>), Impossible> {
    let proof = own.proof;
    let mut branches = vec![own];
    for (index, condition) in conditions.iter().enumerate() {
        let mut next: Vec<Branch<'_, 'a>> = Vec::new();
        for branch in &mut branches {
            let Fit::Overlaps(positions) = branch.fit(condition, &mut last_hits[index]) else {
                next.push(branch.clone());
                continue;
            };
            for position in positions {
                let narrower = branch.and(condition[position]);
                proof.spend(next.len());
                // Branches share their start, so they differ soonest at the end.
                let differs = |other: &Branch<'_, '_>| other.added.iter().rev().ne(narrower.added.iter().rev());
                if next.iter().all(differs) {
                    next.push(narrower);
                }
                if proof.is_given_up() {
                    return Err(Impossible::TooManyComparisons);
                } else if next.len() > MAX_TERMS {
                    return Err(Impossible::TooManyTerms);
                }
            }
        }
        if next.is_empty() {
            // The term keeps its place, made unsatisfiable, so that it can be taken back later.
            let mut dead = branches.swap_remove(0);
            dead.added
                .extend(condition.first().into_iter().flat_map(|set| &set.selector.0));
            return Ok((vec![dead.added], Some(index)));
        }
        branches = next;
    }
    Ok((branches.into_iter().map(|branch| branch.added).collect(), None))
}

/// The nodes that a pod's selector and required affinity allow, for comparing with many sets.
pub struct Allowed<'pod> {
    proof: Proof<'pod>,
    /// The terms that some node could meet.
    alive: Vec<OwnTerm<'pod>>,
}

impl<'pod> Allowed<'pod> {
    pub fn by(node_selector: &'pod Labels, terms: Option<&'pod [Term]>) -> Self {
        let alive = each_of(terms).filter_map(|term| OwnTerm::if_satisfiable(node_selector, term));
        Self {
            proof: Proof::new(node_selector, terms, 0),
            alive: alive.collect(),
        }
    }

    pub fn lies_within(&self, set: &NodeSet) -> bool {
        let is_within = |own| Branch::new(&self.proof, own).lies_within(set);
        !self.alive.is_empty() && self.alive.iter().all(is_within)
    }

    pub fn may_overlap(&self, set: &NodeSet) -> bool {
        let mut branches = self.alive.iter().map(|own| Branch::new(&self.proof, own));
        branches.any(|branch| branch.overlaps(set))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matching::{Relation, Selector};

    fn requirement(key: &str, operator: &str, values: &[&str]) -> Requirement {
        Requirement::new(
            key,
            Relation::from(operator),
            values.iter().map(|&v| v.into()).collect(),
        )
    }

    fn set(key: &str, value: &str) -> NodeSet {
        NodeSet::new(Selector(vec![Requirement::equals(key, value)]))
    }

    #[test]
    fn a_term_that_spans_the_regions_needs_nothing_more() {
        let (a, b) = (set("pool", "a"), set("pool", "b"));
        let own = [Term::of(vec![requirement("pool", "In", &["a", "b"])])];
        assert_eq!(narrow(&Labels::default(), Some(&own), &[vec![&a, &b]]), Ok(None));
    }

    #[test]
    fn only_empty_terms_are_a_contradiction() {
        let (a, own) = (set("pool", "a"), [Term::default()]);
        let result = narrow(&Labels::default(), Some(&own), &[vec![&a]]);
        assert_eq!(result, Err(Impossible::Contradiction(0)));
    }

    #[test]
    fn the_term_limit_is_exact() {
        let a = set("pool", "a");
        let count = |terms| {
            let own = vec![Term::of(vec![Requirement::equals("zone", "east")]); terms];
            narrow(&Labels::default(), Some(&own), &[vec![&a]]).map(|n| n.map(|terms| terms.len()))
        };
        assert_eq!(count(MAX_TERMS), Ok(Some(MAX_TERMS)));
        assert_eq!(count(MAX_TERMS + 1), Err(Impossible::TooManyTerms));
    }
}
