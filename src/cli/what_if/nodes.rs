//! The nodes that a question is about.

use anyhow::{Context, ensure};

use crate::{matching::Selector, objects::Node, snapshot::Snapshot};

pub fn named_or_selected<'a>(
    snapshot: &'a Snapshot,
    names: &[String],
    selector: Option<&Selector>,
) -> anyhow::Result<Vec<&'a Node>> {
    if let Some(selector) = selector {
        let mut nodes = snapshot.nodes_by_name();
        nodes.retain(|node| selector.matches(&node.labels));
        ensure!(
            !nodes.is_empty(),
            "no node matches {selector}; see `kubectl get nodes --show-labels`"
        );
        return Ok(nodes);
    }
    let names: std::collections::BTreeSet<_> = names
        .iter()
        .map(|name| name.strip_prefix("node/").unwrap_or(name))
        .collect();
    let find = |name| {
        snapshot
            .nodes
            .get(name)
            .map(AsRef::as_ref)
            .with_context(|| format!("there is no node {name:?}; see `kubectl get nodes`"))
    };
    names.into_iter().map(find).collect()
}
