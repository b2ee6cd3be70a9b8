//! Whether requirements on one label key contradict each other.

use std::collections::BTreeSet;

use super::selector::{Relation, Requirement};

/// Whether some value of a label, or its absence, meets all these requirements on it. `fixed` is
/// the value that a `nodeSelector` demands. Time grows with the size of the input, not its square.
pub fn some_value_meets<'a>(
    fixed: Option<&'a str>,
    requirements: impl Iterator<Item = &'a Requirement> + Clone,
) -> bool {
    if fixed.is_some() {
        return requirements.filter(|r| is_known(r)).all(|r| r.accepts(fixed));
    }
    let with = |operator: Relation| requirements.clone().filter(move |r| r.operator == operator);
    let values = |requirement: &'a Requirement| requirement.values.iter().map(compact_str::CompactString::as_str);

    if with(Relation::DoesNotExist).next().is_some() {
        return requirements.filter(|r| is_known(r)).all(|r| r.accepts(None));
    }
    let above = with(Relation::Gt).filter_map(Requirement::bound).max();
    let below = with(Relation::Lt).filter_map(Requirement::bound).min();

    let mut lists = with(Relation::In);
    let Some(first) = lists.next() else {
        // `NotIn` cannot exhaust a range, since "7", "07" and "007" are all seven.
        return above
            .zip(below)
            .is_none_or(|(above, below)| i128::from(above) + 1 < below.into());
    };
    let is_in_range = |value: &str| {
        let number = || value.parse::<i64>().ok();
        above.is_none_or(|above| number().is_some_and(|number| number > above))
            && below.is_none_or(|below| number().is_some_and(|number| number < below))
    };
    // Nearly every list has one value, and needs no set.
    if let [only] = first.values.as_slice() {
        return is_in_range(only) && lists.chain(with(Relation::NotIn)).all(|list| list.accepts(Some(only)));
    }
    let mut left: BTreeSet<_> = values(first).collect();
    for list in lists {
        left = values(list).filter(|value| left.contains(value)).collect();
    }
    for excluded in with(Relation::NotIn).flat_map(values) {
        left.remove(excluded);
    }
    left.into_iter().any(is_in_range)
}

/// An operator from a later Kubernetes proves nothing.
fn is_known(requirement: &Requirement) -> bool {
    !matches!(requirement.operator, Relation::Unset | Relation::Other(_))
}
