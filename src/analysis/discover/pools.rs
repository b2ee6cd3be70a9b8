//! Finds the pools: groups of nodes with the same lasting taints, and a label that sets each apart.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::proposal::Proposal;
use crate::{
    analysis::inventory::{objects::Inventory, well_known},
    matching::{Relation, Requirement, Taint, Toleration, tolerates},
    objects::Node,
    snapshot::{Kind, Snapshot},
    text::listing,
};

#[derive(Default)]
pub struct Found<'a> {
    pub name: String,
    pub taints: Vec<Taint>,
    /// The nodes that it was found on.
    pub nodes: BTreeSet<&'a str>,
    /// The resources that it is reserved for.
    pub resources: BTreeSet<String>,
    /// Its nodes can be taken away at any time, so its pods may need others.
    pub is_spot: bool,
    /// It has NodePools, and no node now.
    pub is_at_zero: bool,
}

impl Found<'_> {
    pub fn is_reserved(&self) -> bool {
        !self.resources.is_empty()
    }

    pub fn is_tolerated_by(&self, tolerations: &[Toleration]) -> bool {
        !self.taints.is_empty() && self.taints.iter().all(|taint| tolerates(tolerations, taint))
    }
}

pub fn blocking_taints(node: &Node) -> Vec<Taint> {
    let mut taints = node.taints.clone();
    taints.retain(Taint::is_blocking);
    taints.sort();
    taints
}

pub fn of_tainted_nodes<'a>(snapshot: &'a Snapshot, inventory: &Inventory, proposal: &mut Proposal) -> Vec<Found<'a>> {
    let mut groups = BTreeMap::<_, Vec<&Node>>::new();
    for node in snapshot.nodes_by_name() {
        groups.entry(blocking_taints(node)).or_default().push(node);
    }
    let mut taints_by_label = HashMap::<_, Vec<&Vec<Taint>>>::default();
    for (taints, nodes) in &groups {
        for label in nodes
            .iter()
            .flat_map(|node| node.labels.iter())
            .collect::<BTreeSet<_>>()
        {
            taints_by_label.entry(label).or_default().push(taints);
        }
    }
    let mut found = Vec::new();
    for (taints, nodes) in &groups {
        let names = |nodes: &[&Node]| listing(nodes.iter().map(|node| &node.name));
        if taints.is_empty() {
            let mut with_gpus = nodes.clone();
            with_gpus.retain(|node| inventory.accelerators_of(node).next().is_some());
            if !with_gpus.is_empty() {
                proposal.comments.push(format!("These nodes have GPUs and no taint, so any pod can land on them: {}. Taint them, and run discover again.", names(&with_gpus)));
            }
            continue;
        }
        // Nodes that carry these taints and more may share the label: their pool is nested in this one.
        let label = |with_nested: bool| {
            let is_outside = |other: &&Vec<Taint>| {
                *other != taints && (with_nested || !taints.iter().all(|own| other.contains(own)))
            };
            distinguishing_label(taints, nodes, |label| taints_by_label[&label].iter().any(is_outside))
        };
        let Some(requirement) = label(true).or_else(|| label(false)) else {
            proposal.comments.push(format!(
                "No label sets apart the nodes tainted {}, so they get no pool: {}. Label them, and run discover again.",
                listing(taints),
                names(nodes)
            ));
            continue;
        };
        let mut spec = json!({"mode": "Warn", "taints": taints, "nodeSelector": selector(&requirement)});
        let resources = accelerators(inventory, nodes);
        if !resources.is_empty() {
            spec["reservedFor"] = json!({"resources": resources});
        }
        let mut comment = format!("Nodes: {}.", names(nodes));
        if well_known::appears_after_boot(&requirement.key) {
            comment += " Its label appears only after boot, so the pool cannot grow from zero.";
        }
        let name = proposal.add(Kind::Pool, &name_for(taints, &requirement), spec, comment);
        let is_on_spot = |node: &&Node| node.labels.iter().any(|(key, value)| well_known::says_spot(key, value));
        found.push(Found {
            name,
            taints: taints.clone(),
            resources: resources.into_iter().map(str::to_owned).collect(),
            is_spot: taints
                .iter()
                .any(|taint| well_known::says_spot(&taint.key, &taint.value))
                || nodes.iter().all(is_on_spot),
            is_at_zero: nodes.iter().all(|node| {
                inventory
                    .group_of(node)
                    .is_some_and(|group| group.sample.name == node.name)
            }),
            nodes: nodes.iter().map(|node| node.name.as_str()).collect(),
        });
    }
    found
}

fn accelerators<'a>(inventory: &'a Inventory, nodes: &[&'a Node]) -> BTreeSet<&'a str> {
    let found = nodes.iter().flat_map(|node| inventory.accelerators_of(node));
    // A node's MIG layout can be changed at any time.
    let general = |name: &'a str| {
        name.strip_prefix("nvidia.com/mig-")
            .map_or(name, |_| "nvidia.com/mig-*")
    };
    found.map(general).collect()
}

/// The best label whose values on these nodes occur on none of the others.
fn distinguishing_label<'a>(
    taints: &[Taint],
    nodes: &[&'a Node],
    is_on_others: impl Fn((&'a str, &'a str)) -> bool,
) -> Option<Requirement> {
    let candidates = nodes.first()?.labels.keys().filter_map(|key| {
        let values: BTreeSet<_> = nodes.iter().map(|node| node.labels.get(key)).collect::<Option<_>>()?;
        // A label with another value on each node names nodes, not a pool.
        let is_per_node = values.len() > 1 && values.len() == nodes.len() && !well_known::is_declared_by_provider(key);
        if well_known::is_incidental(key) || is_per_node || values.iter().any(|value| is_on_others((key, value))) {
            return None;
        }
        let values = values.into_iter().map(Into::into).collect();
        Some(Requirement::new(key, Relation::In, values))
    });
    candidates.min_by_key(|Requirement { key, values, .. }| {
        let mirrors_a_taint = taints.iter().any(|taint| taint.key == *key);
        let is_built_in = key.contains("kubernetes.io/");
        (
            well_known::appears_after_boot(key),
            !well_known::is_declared_by_provider(key),
            !mirrors_a_taint,
            values.len(),
            is_built_in,
        )
    })
}

fn selector(requirement: &Requirement) -> Value {
    match requirement.values.as_slice() {
        [value] => json!({"matchLabels": {requirement.key.as_str(): value}}),
        _ => json!({"matchExpressions": [requirement]}),
    }
}

fn name_for(taints: &[Taint], requirement: &Requirement) -> String {
    let says_something = |value: &str| !["", "true", "yes", "present", "1"].contains(&value);
    let mut words = Vec::new();
    for Taint { key, value, .. } in taints {
        let last_of_key = key.rsplit('/').next().unwrap_or_default();
        words.push(if says_something(value) { value } else { last_of_key });
    }
    words.dedup();
    match requirement.values.as_slice() {
        [pool] if well_known::is_declared_by_provider(&requirement.key) => pool.to_string(),
        [value] if says_something(value) && taints.iter().all(|taint| taint.value != words[0]) => {
            let taints = words.join("-");
            if value.contains(&taints) {
                value.to_string()
            } else {
                format!("{taints}-{value}")
            }
        }
        _ => words.join("-"),
    }
}
