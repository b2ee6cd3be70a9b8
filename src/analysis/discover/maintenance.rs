//! The taints that are on nodes only for a while, though no project that Usher knows has set them.

use std::collections::{BTreeMap, BTreeSet};

use super::split;
use crate::{
    analysis::inventory::{objects::Inventory, well_known},
    matching::{Taint, TolerationSet},
    objects::Node,
    snapshot::Snapshot,
};

/// Those that no workload names, and that say so or are only on cordoned nodes whose labels do not echo them.
pub fn taints(snapshot: &Snapshot, inventory: &Inventory) -> BTreeSet<Taint> {
    let mut carriers = BTreeMap::<&Taint, Vec<&Node>>::new();
    for node in snapshot
        .nodes
        .values()
        .map(AsRef::as_ref)
        .chain(inventory.node_groups.values().map(|group| &group.sample))
    {
        for taint in node
            .taints
            .iter()
            .filter(|taint| taint.is_blocking() && !well_known::is_passing(taint))
        {
            carriers.entry(taint).or_default().push(node);
        }
    }
    carriers.retain(|taint, nodes| {
        let is_echoed = |node: &Node| {
            node.labels
                .iter()
                .any(|(key, value)| key == taint.key || (!value.is_empty() && value == taint.value))
        };
        // A pool may be a team's that is called so.
        let is_named_so = |node: &&Node| {
            node.labels.get(&taint.key) == Some(&taint.value)
                && !well_known::says_state(taint)
                && !well_known::says_maintenance(&Taint::bare(&taint.key, taint.effect.clone()))
        };
        (well_known::says_maintenance(taint) && !nodes.iter().any(is_named_so))
            || (!well_known::is_accelerator(&taint.key)
                && nodes.iter().all(|node| node.is_cordoned && !is_echoed(node)))
    });
    let all = split::users(snapshot, inventory).flat_map(|user| &user.pod.scheduling.tolerations);
    let keys: BTreeSet<_> = carriers.keys().map(|taint| &taint.key).collect();
    let named: TolerationSet<'_> = all.filter(|toleration| keys.contains(&toleration.key)).collect();
    carriers
        .keys()
        .filter(|taint| !named.opens(taint))
        .map(|&taint| taint.clone())
        .collect()
}
