//! The values that requirements leave for one label.

use compact_str::CompactString;
use foldhash::HashSet;

use super::selector::{Relation, Requirement};

/// How many comparisons it is worth to put one value in a set.
const HASHING: usize = 6;

/// A pod's requirements are summed up once, so that holding them against a pool costs only the pool's size.
pub struct LabelValues<'a> {
    listed: Listed<'a>,
    above: Option<i64>,
    below: Option<i64>,
    may_be_absent: bool,
}

enum Listed<'a> {
    /// Those out of range are gone already.
    Only(HashSet<&'a str>),
    AllBut(HashSet<&'a str>),
}

impl<'a> LabelValues<'a> {
    /// `fixed` is the value that a `nodeSelector` demands.
    pub fn left_by(fixed: Option<&'a str>, requirements: &[&'a Requirement]) -> Self {
        let all_accept = |value| requirements.iter().filter(|r| is_known(r)).all(|r| r.accepts(value));
        let with = |operator: Relation| requirements.iter().copied().filter(move |r| r.operator == operator);
        let above = with(Relation::Gt).filter_map(Requirement::bound).max();
        let below = with(Relation::Lt).filter_map(Requirement::bound).min();
        let excluded = with(Relation::NotIn).flat_map(|list| texts(&list.values));
        let listed = if fixed.is_some() || with(Relation::DoesNotExist).next().is_some() {
            let left = if all_accept(fixed) { fixed } else { None };
            Listed::Only(left.into_iter().collect())
        } else if let Some(shortest) = shortest_list(requirements) {
            let mut left: HashSet<_> = texts(shortest).collect();
            for list in with(Relation::In).filter(|list| !std::ptr::eq(list.values.as_slice(), shortest)) {
                left = texts(&list.values).filter(|value| left.contains(value)).collect();
            }
            for value in excluded {
                left.remove(value);
            }
            left.retain(|value| is_between(above, value, below));
            Listed::Only(left)
        } else {
            Listed::AllBut(excluded.collect())
        };
        Self {
            listed,
            above,
            below,
            may_be_absent: fixed.is_none() && all_accept(None),
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.may_be_absent && !self.may_be_present()
    }

    /// Whether one of them, or the label's absence, also meets these requirements of a label selector.
    pub fn meet(&self, further: &[&Requirement]) -> bool {
        let all_accept = |value| further.iter().all(|requirement| requirement.accepts(value));
        if self.may_be_absent && all_accept(None) {
            return true;
        } else if further.iter().any(|r| r.operator == Relation::DoesNotExist) {
            return false;
        }
        // Nearly every list is short, and needs no set.
        match (&self.listed, shortest_list(further)) {
            (_, Some(theirs)) if theirs.len() <= HASHING => {
                texts(theirs).any(|value| self.contains(value) && all_accept(Some(value)))
            }
            (Listed::Only(own), _) if own.len() <= HASHING => own.iter().any(|value| all_accept(Some(value))),
            _ => self.share_a_value_with(&LabelValues::left_by(None, further)),
        }
    }

    fn share_a_value_with(&self, other: &LabelValues<'_>) -> bool {
        match (&self.listed, &other.listed) {
            (_, Listed::Only(theirs)) => theirs.iter().any(|value| self.contains(value)),
            (Listed::Only(own), _) => own.iter().any(|value| other.contains(value)),
            _ => self.may_be_present(),
        }
    }

    fn may_be_present(&self) -> bool {
        match (&self.listed, self.above.zip(self.below)) {
            (Listed::Only(values), _) => !values.is_empty(),
            // `NotIn` cannot exhaust a range, since "7", "07" and "007" are all seven.
            (Listed::AllBut(_), range) => range.is_none_or(|(above, below)| i128::from(above) + 1 < below.into()),
        }
    }

    fn contains(&self, value: &str) -> bool {
        match &self.listed {
            Listed::Only(values) => values.contains(value),
            Listed::AllBut(values) => !values.contains(value) && is_between(self.above, value, self.below),
        }
    }

    /// At most about how many comparisons [`Self::meet`] makes.
    pub fn cost(&self, further: &[&Requirement]) -> usize {
        let own = match &self.listed {
            Listed::Only(values) => Some(values.len()),
            Listed::AllBut(_) => None,
        };
        let shortest = own.into_iter().chain(shortest_list(further).map(<[_]>::len)).min();
        let passes = shortest.map_or(1, |length| length.min(HASHING));
        further.iter().map(|one| 2 + passes * one.values.len()).sum()
    }
}

fn texts(values: &[CompactString]) -> impl Iterator<Item = &str> {
    values.iter().map(CompactString::as_str)
}

fn is_between(above: Option<i64>, value: &str, below: Option<i64>) -> bool {
    let number = || value.parse::<i64>().ok();
    above.is_none_or(|above| number().is_some_and(|number| number > above))
        && below.is_none_or(|below| number().is_some_and(|number| number < below))
}

fn shortest_list<'a>(requirements: &[&'a Requirement]) -> Option<&'a [CompactString]> {
    let lists = requirements.iter().filter(|list| list.operator == Relation::In);
    lists.map(|list| &*list.values).min_by_key(|values| values.len())
}

/// An operator from a later Kubernetes proves nothing.
fn is_known(requirement: &Requirement) -> bool {
    !matches!(requirement.operator, Relation::Unset | Relation::Other(_))
}

#[test]
fn agrees_with_trying_every_value() {
    let requirement = |operator: &str, values: &str| {
        Requirement::new(
            "k",
            operator.into(),
            values.split_whitespace().map(Into::into).collect(),
        )
    };
    let all = [
        requirement("In", "1 x"),
        requirement("In", "1 3"),
        requirement("In", "0 1 2 3 x a b c"),
        requirement("In", "3 4 a b c d e x"),
        requirement("NotIn", "1"),
        requirement("NotIn", "0 2 3 4 a b c d e x"),
        requirement("Exists", ""),
        requirement("DoesNotExist", ""),
        requirement("Gt", "1"),
        requirement("Lt", "2"),
        requirement("Lt", "3"),
    ];
    let of_selectors = 8;
    let values = "-1 0 1 2 02 3 4 5 a b c d e x y".split(' ').map(Some).chain([None]);
    let subset = |bits: usize| -> Vec<_> { (0..all.len()).filter(|i| bits >> i & 1 == 1).map(|i| &all[i]).collect() };
    let mut random = fastrand::Rng::with_seed(12);
    for own in (0..1 << all.len()).map(subset) {
        for fixed in [None, None, None, Some("1"), Some("x")] {
            let further = subset(random.usize(..1 << of_selectors) & random.usize(..));
            let left = LabelValues::left_by(fixed, &own);
            let possible = values.clone().filter(|&value| fixed.is_none() || value == fixed);
            let mut possible = possible.filter(|&value| own.iter().all(|r| r.accepts(value)));
            assert_eq!(left.is_empty(), possible.clone().next().is_none(), "{fixed:?} {own:?}");
            let expected = possible.any(|value| further.iter().all(|r| r.accepts(value)));
            assert_eq!(left.meet(&further), expected, "{fixed:?} {own:?} {further:?}");
        }
    }
}
