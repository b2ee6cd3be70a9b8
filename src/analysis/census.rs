//! Which nodes are in which pools, and which have only half of a pool's marks.

use std::collections::BTreeSet;

use crate::{matching::Taint, objects::Node, snapshot::Snapshot};

#[derive(Default)]
pub struct Members<'a> {
    pub nodes: Vec<&'a Node>,
    pub drifted: Vec<(&'a Node, Lacking)>,
    pub overlapping: BTreeSet<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lacking {
    Labels,
    Taints,
}

/// In the order of the rules' pools.
pub fn take(snapshot: &Snapshot) -> Vec<Members<'_>> {
    let pools = &snapshot.rules.pools;
    let mut census: Vec<_> = pools.iter().map(|_| Members::default()).collect();
    for node in snapshot.nodes_by_name() {
        let all = pools.iter();
        let marks: Vec<_> = all.map(|p| (p, p.selects(node), p.taints_are_on(node))).collect();
        let holders: Vec<_> = marks.iter().filter(|(_, labels, taints)| *labels && *taints).collect();
        // Two GPU pools share one taint, and neither's nodes are the other's drift.
        let is_explained = |taint: &Taint| {
            let mut held = holders.iter().flat_map(|holder| &holder.0.taints);
            held.any(|own| own.key == taint.key && own.effect == taint.effect)
        };
        for (&(pool, labels, taints), members) in marks.iter().zip(&mut census) {
            match (labels, taints) {
                (true, true) => {
                    members.nodes.push(node);
                    let names = holders.iter().map(|holder| holder.0.name.as_str());
                    members.overlapping.extend(names.filter(|name| *name != pool.name));
                }
                (true, false) => members.drifted.push((node, Lacking::Taints)),
                (false, true) if !pool.taints.iter().all(is_explained) => members.drifted.push((node, Lacking::Labels)),
                (false, _) => {}
            }
        }
    }
    census
}
