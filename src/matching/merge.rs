//! Joins selectors that differ only in the values of one label: `pool=a` or `pool=b` is `pool in (a,b)`.

use std::{cmp::Reverse, collections::BTreeSet};

use foldhash::HashMap;

use super::{
    node_set::NodeSet,
    selector::{Relation, Requirement, Selector},
};

/// The union of the sets at these positions.
pub struct Merged {
    pub set: NodeSet,
    pub members: Vec<usize>,
}

struct Group {
    /// Sorted by key.
    requirements: Vec<Requirement>,
    members: Vec<usize>,
}

/// A key whose values may differ, and all other requirements.
type Shape<'a> = (&'a str, Vec<&'a Requirement>);

/// Sets that hold the same nodes together as these do.
pub fn merge<'a>(sets: impl IntoIterator<Item = &'a NodeSet>) -> Vec<Merged> {
    let mut groups = Vec::new();
    for (position, set) in sets.into_iter().enumerate() {
        let mut requirements = set.selector.0.clone();
        requirements.sort_by(|a, b| a.key.cmp(&b.key));
        groups.push(Group {
            requirements,
            members: vec![position],
        });
    }
    // A grid of teams and zones takes one round for each of the two labels.
    while let Some(fewer) = merge_once(&groups) {
        groups = fewer;
    }
    let merged = |Group { requirements, members }| Merged {
        set: NodeSet::new(Selector(requirements)),
        members,
    };
    groups.into_iter().map(merged).collect()
}

fn merge_once(groups: &[Group]) -> Option<Vec<Group>> {
    let mut sharers = HashMap::<Shape<'_>, usize>::default();
    for (_, shape) in groups.iter().flat_map(Group::shapes) {
        *sharers.entry(shape).or_default() += 1;
    }
    // Each group, with the position of its list that is joined.
    let mut alike: Vec<Vec<(&Group, Option<usize>)>> = Vec::new();
    let mut positions = HashMap::default();
    for group in groups {
        let (list, shape) = group.shapes().min_by_key(|(_, shape)| Reverse(sharers[shape])).unzip();
        let position = shape.map_or(alike.len(), |shape| *positions.entry(shape).or_insert(alike.len()));
        if position == alike.len() {
            alike.push(Vec::new());
        }
        alike[position].push((group, list));
    }
    (alike.len() < groups.len()).then(|| alike.iter().map(|alike| join(alike)).collect())
}

fn join(alike: &[(&Group, Option<usize>)]) -> Group {
    let (first, list) = alike[0];
    let mut requirements = first.requirements.clone();
    if let Some(list) = list {
        let lists = alike
            .iter()
            .filter_map(|&(group, list)| Some(&group.requirements[list?]));
        let values: BTreeSet<_> = lists.flat_map(|list| &list.values).collect();
        requirements[list].values = values.into_iter().cloned().collect();
    }
    let members = alike.iter().flat_map(|(group, _)| &group.members).copied().collect();
    Group { requirements, members }
}

impl Group {
    /// One for each list of values, with its position.
    fn shapes(&self) -> impl Iterator<Item = (usize, Shape<'_>)> {
        let all = &self.requirements;
        let lists = (0..all.len()).filter(|&at| all[at].operator == Relation::In);
        lists.map(|at| (at, (&*all[at].key, all[..at].iter().chain(&all[at + 1..]).collect())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matching::Labels;

    fn set(text: &str) -> NodeSet {
        NodeSet::new(text.parse().unwrap())
    }

    #[test]
    fn a_grid_becomes_one_set() {
        let sets = ["t=a,z=1", "z=2,t=a", "t=b,z=1", "t=b,z=2", "!t"].map(set);
        let merged: Vec<_> = merge(&sets).iter().map(|one| one.set.selector.to_string()).collect();
        assert_eq!(merged, ["t In (a,b),z In (1,2)", "!t"]);
    }

    #[test]
    fn each_merged_set_holds_exactly_the_nodes_of_its_members() {
        let parts = [
            "a=1",
            "a=2",
            "a in (2,3)",
            "a!=1",
            "!a",
            "b=1",
            "b=2",
            "b=3",
            "b!=2",
            "b",
        ];
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..500 {
            let mut selector = || {
                let count = random.usize(1..=3);
                set(&random.choose_multiple(parts, count).join(","))
            };
            let sets = [(); 8].map(|()| selector());
            let merged = merge(&sets);
            assert_eq!(merged.iter().map(|one| one.members.len()).sum::<usize>(), sets.len());
            for node in 0..16 {
                let values = [("a", node % 4), ("b", node / 4)].into_iter();
                let labels: Labels = values
                    .filter_map(|(key, at)| Some((key, *["1", "2", "3"].get(at)?)))
                    .collect();
                for Merged { set, members } in &merged {
                    let is_in_a_member = members.iter().any(|&member| sets[member].selector.matches(&labels));
                    assert_eq!(set.selector.matches(&labels), is_in_a_member, "{sets:?}");
                }
            }
        }
    }
}
