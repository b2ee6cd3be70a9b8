//! Says in words how placing changed a pod.

use std::collections::HashSet;

use super::listing;
use crate::{
    matching::{Requirement, Term},
    objects::Scheduling,
};

/// Phrases that can follow "would". Usher's annotations, and the order of lists, do not count.
pub fn describe_changes(before: &Scheduling, after: &Scheduling) -> Vec<String> {
    let mut changes = Vec::new();
    if before.tolerations != after.tolerations {
        let (old, new): (HashSet<_>, HashSet<_>) =
            (before.tolerations.iter().collect(), after.tolerations.iter().collect());
        let gained = after.tolerations.iter().filter(|toleration| !old.contains(toleration));
        let lost = before.tolerations.iter().filter(|toleration| !new.contains(toleration));
        changes.extend(gained.map(|toleration| format!("add the toleration {toleration}")));
        changes.extend(lost.map(|toleration| format!("remove the toleration {toleration}")));
    }
    if before.node_selector != after.node_selector {
        let labels = after
            .node_selector
            .iter()
            .map(|(key, value)| Requirement::equals(key, value));
        changes.push(format!("select nodes with {}", listing(labels)));
    }
    if before.required != after.required {
        changes.push(after.required.as_ref().map_or_else(
            || "lift the required node affinity".to_owned(),
            |terms| format!("require nodes with {}", alternatives(terms.iter())),
        ));
    }
    if before.preferred != after.preferred {
        changes.push(format!(
            "prefer nodes with {}",
            alternatives(after.preferred.iter().map(|term| &term.preference))
        ));
    }
    if before.priority_class != after.priority_class {
        changes.push(format!("set the priority class {:?}", after.priority_class));
    }
    changes
}

fn alternatives<'a>(terms: impl Iterator<Item = &'a Term>) -> String {
    let spelled = terms.map(|term| format!("[{}]", listing(term.expressions.iter().chain(&term.fields))));
    listing(spelled).replace("], [", "] or [")
}
