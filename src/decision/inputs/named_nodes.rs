//! The nodes that a pod names, by their name or their hostname.

use foldhash::HashSet;

use super::context::{Context, Role};
use crate::{
    matching::{Relation, Requirement, Term, affinity::Allowed},
    objects::{Node, Pod, Scheduling},
    snapshot::Pool,
};

/// Further names are not looked at.
const MAX_NAMES: usize = 256;

/// The node in `spec.nodeName`, or the one that the DaemonSet controller pinned its pod to.
pub fn pinned_to<'a>(role: Role, pod: &'a Pod, scheduling: &'a Scheduling) -> Option<&'a str> {
    match (role, scheduling.required.as_deref()) {
        (Role::DaemonTemplate, _) => None,
        _ if !pod.node_name.is_empty() => Some(&pod.node_name),
        (Role::Daemon, Some([only])) if only.expressions.is_empty() => only.named_node(),
        _ => None,
    }
}

/// Those that exist. There are none if the pod can also go to a node that it does not name.
pub fn all<'a>(context: &Context<'a>, pod: &Pod, scheduling: &Scheduling) -> Vec<&'a Node> {
    let snapshot = context.snapshot;
    let by_name = |name: &str| snapshot.nodes.get(name).map(AsRef::as_ref);
    if let Some(name) = pinned_to(context.role, pod, scheduling) {
        return Vec::from_iter(by_name(name));
    }
    if let Some(hostname) = scheduling.node_selector.get(Node::HOSTNAME_LABEL) {
        return Vec::from_iter(snapshot.node_with_hostname(hostname));
    }
    let terms = scheduling.required.iter().flatten().filter(|term| !term.is_empty());
    let lists: Option<Vec<_>> = terms.map(list_of_names).collect();
    let names = lists
        .into_iter()
        .flatten()
        .flat_map(|list| list.values.iter().map(move |value| (list, value)));
    let node = |(list, value): (&Requirement, &compact_str::CompactString)| match list.key.as_str() {
        Node::HOSTNAME_LABEL => snapshot.node_with_hostname(value),
        _ => by_name(value),
    };
    names.take(MAX_NAMES).filter_map(node).collect()
}

fn list_of_names(term: &Term) -> Option<&Requirement> {
    let hostnames = term.expressions.iter().filter(|list| list.key == Node::HOSTNAME_LABEL);
    term.fields
        .iter()
        .chain(hostnames)
        .find(|list| list.operator == Relation::In)
}

/// Whether the pod's own selector, affinity and named nodes leave it one of these pools.
pub fn leave_one_of<'p>(
    context: &Context<'_>,
    pod: &Pod,
    own: &Scheduling,
    mut pools: impl Iterator<Item = &'p Pool>,
) -> bool {
    let named = all(context, pod, own);
    let allowed = Allowed::by(&own.node_selector, own.required.as_deref());
    // The controller pins a pod to any node that its template fits, so the template's choice must stand.
    let mut of_template = HashSet::default();
    if context.role == Role::Daemon
        && let Some(names) = &own.annotations.pools
    {
        of_template.extend(names.split(',').take(MAX_NAMES));
    }
    pools.any(|pool| {
        allowed.may_overlap(&pool.nodes)
            && (named.is_empty() || named.iter().any(|node| pool.selects(node)) || of_template.contains(&*pool.name))
    })
}
