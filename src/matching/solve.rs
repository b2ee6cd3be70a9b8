//! Labels that meet given requirements. Only the four operators of a label selector are solved for.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
};

use foldhash::HashSet;

use super::{Labels, Relation, Requirement, Selector};

/// As few labels as will do. `unnamed` is a value that no requirement names.
pub fn labels_meeting(requirements: &[Requirement], unnamed: &str) -> Option<Labels> {
    let mut labels = Vec::new();
    for (key, of_key) in by_key(requirements) {
        let listed = of_key
            .iter()
            .find(|one| one.operator == Relation::In)
            .into_iter()
            .flat_map(|one| &one.values);
        let mut values = [None]
            .into_iter()
            .chain(listed.map(|value| Some(value.as_str())))
            .chain([Some(unnamed)]);
        let value = values.find(|&value| of_key.iter().all(|one| one.accepts(value)))?;
        labels.extend(value.map(|value| (key, value)));
    }
    Some(labels.into_iter().collect())
}

/// Labels for each combination of the selectors that can match together, starting with no open label.
/// The keys that are not open stay as in `own`. `None` if there are more than `limit`.
pub fn telling_labels(
    selectors: &[&Selector],
    own: &Labels,
    is_open: impl Fn(&str) -> bool,
    unnamed: &str,
    limit: usize,
) -> Option<Vec<Labels>> {
    let may_accept = |one: &Requirement| is_open(&one.key) || one.accepts(own.get(&one.key));
    let possible: Vec<_> = selectors
        .iter()
        .map(|selector| selector.0.iter().all(may_accept))
        .collect();
    let fixed: Labels = own.iter().filter(|(key, _)| !is_open(key)).collect();
    let mut found = vec![(fixed, possible)];
    let requirements = selectors.iter().flat_map(|selector| &selector.0);
    for (key, of_key) in by_key(requirements.filter(|one| is_open(&one.key))) {
        let named: BTreeSet<_> = of_key
            .iter()
            .flat_map(|one| &one.values)
            .map(|value| Some(value.as_str()))
            .collect();
        let (before, mut known) = (mem::take(&mut found), HashSet::default());
        for value in [None].into_iter().chain(named).chain([Some(unnamed)]) {
            let accepts = |selector: &&Selector| selector.0.iter().all(|one| one.key != key || one.accepts(value));
            let accepting: Vec<_> = selectors.iter().map(accepts).collect();
            for (labels, matching) in &before {
                let matching: Vec<_> = matching.iter().zip(&accepting).map(|(a, b)| a & b).collect();
                if known.insert(matching.clone()) {
                    found.push((labels.iter().chain(value.map(|value| (key, value))).collect(), matching));
                }
            }
            if found.len() > limit {
                return None;
            }
        }
    }
    Some(found.into_iter().map(|(labels, _)| labels).collect())
}

fn by_key<'a>(requirements: impl IntoIterator<Item = &'a Requirement>) -> BTreeMap<&'a str, Vec<&'a Requirement>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for requirement in requirements {
        all.entry(requirement.key.as_str()).or_default().push(requirement);
    }
    all
}
