//! Finds the labels that set some nodes apart from the others.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    analysis::inventory::well_known,
    matching::{Relation, Requirement, Taint},
    objects::Node,
};

pub fn is_generated(requirement: &Requirement) -> bool {
    requirement.values.iter().any(|value| well_known::is_generated(value))
        && !well_known::is_chosen_at_launch(&requirement.key)
        && !well_known::appears_after_boot(&requirement.key)
}

/// The best label whose values on these nodes occur on none of the others.
pub fn distinguishing<'a>(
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
    candidates.min_by_key(|requirement @ Requirement { key, values, .. }| {
        let mirrors_a_taint = taints.iter().any(|taint| taint.key == *key);
        let is_plain = values.iter().all(|name| {
            !name
                .trim_start_matches(char::is_alphanumeric)
                .contains(|c: char| c.is_ascii_digit() || c.is_uppercase())
        });
        // No group without GPUs comes to share their instance type.
        let names_the_gpu =
            key == well_known::INSTANCE_TYPE && taints.iter().any(|taint| well_known::is_accelerator(&taint.key));
        let rank = match (well_known::is_declared_by_provider(key), is_generated(requirement)) {
            (true, false) if is_plain => 0,
            (false, false) if mirrors_a_taint => 1,
            (true, false) => 2,
            (false, false) if names_the_gpu || !well_known::is_by_chance(key) => 3,
            (true, true) => 4,
            (false, false) => 5,
            (false, true) => 6,
        };
        (
            well_known::appears_after_boot(key),
            rank,
            values.len(),
            key.contains("kubernetes.io/"),
        )
    })
}

pub fn selector(requirements: &[Requirement]) -> Value {
    let mut selector = Value::Null;
    let (single, several): (Vec<_>, Vec<_>) = requirements.iter().partition(|one| one.values.len() == 1);
    for one in single {
        selector["matchLabels"][one.key.as_str()] = json!(one.values[0]);
    }
    if !several.is_empty() {
        selector["matchExpressions"] = json!(several);
    }
    selector
}
