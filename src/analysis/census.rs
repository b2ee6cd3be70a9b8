//! Which nodes are in which pools, and which have only half of a pool's marks.

use std::collections::BTreeSet;

use crate::{
    matching::Taint,
    objects::Node,
    snapshot::{Pool, Snapshot},
};

pub struct Census<'a> {
    /// In the order of the rules' pools.
    pub pools: Vec<Members<'a>>,
}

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

impl<'a> Census<'a> {
    pub fn take(snapshot: &'a Snapshot) -> Self {
        let all = &snapshot.rules.pools;
        let mut pools: Vec<_> = all.iter().map(|_| Members::default()).collect();
        for node in snapshot.nodes_by_name() {
            let marks = all.iter().map(|pool| (pool.selects(node), pool.taints_are_on(node)));
            let marked: Vec<_> = marks
                .enumerate()
                .filter(|&(index, (labels, taints))| labels || (taints && !all[index].taints.is_empty()))
                .collect();
            let holders: Vec<&Pool> = marked
                .iter()
                .filter(|(_, marks)| *marks == (true, true))
                .map(|&(index, _)| &*all[index])
                .collect();
            for (index, marks) in marked {
                let (pool, members) = (&all[index], &mut pools[index]);
                // Two GPU pools share one taint, and neither's nodes are the other's drift.
                let is_explained = |taint: &Taint| {
                    holders
                        .iter()
                        .flat_map(|holder| &holder.taints)
                        .any(|own| (&own.key, &own.effect) == (&taint.key, &taint.effect))
                };
                match marks {
                    (true, true) => {
                        members.nodes.push(node);
                        members.overlapping.extend(
                            holders
                                .iter()
                                .map(|holder| holder.name.as_str())
                                .filter(|name| *name != pool.name),
                        );
                    }
                    (true, false) => members.drifted.push((node, Lacking::Taints)),
                    _ if pool.taints.iter().all(is_explained) => {}
                    _ => members.drifted.push((node, Lacking::Labels)),
                }
            }
        }
        Self { pools }
    }
}
