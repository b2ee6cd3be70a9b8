//! Makes the proposal, and tries it on the running pods and the workloads.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{maintenance, policies, pools, proposal::Proposal};
use crate::{
    analysis::{
        audit::{self, Finding, Problem},
        inventory::{objects::Inventory, well_known},
        scheduling::reasons::Misfit,
    },
    progress::Progress,
    snapshot::{Kind, Object, Snapshot, Store},
    text::listing,
};

pub fn propose(mut store: Store, inventory: &Inventory, progress: &dyn Progress) -> Proposal {
    let mut today = store.snapshot();
    let mut proposal = Proposal::default();
    if !today.rules.pools.is_empty() || !today.rules.policies.is_empty() {
        let caution =
            "The cluster has pools or policies already. Applying this replaces those of the same names, mode included.";
        proposal.comments.push(caution.to_owned());
    }
    let on_fargate = today
        .nodes
        .values()
        .filter(|node| node.taints.iter().any(well_known::is_of_fargate))
        .count();
    if on_fargate > 0 {
        proposal.comments.push(format!(
            "Fargate nodes get no pool: its profiles pick their pods, which tolerate nothing. There are {on_fargate}."
        ));
    }
    let for_a_while = maintenance::taints(&today, inventory);
    if !for_a_while.is_empty() {
        proposal.comments.push(format!(
            "These taints are taken for maintenance, and make no pool: {}.",
            listing(&for_a_while)
        ));
    }
    // From here on each NodePool counts as a node, and no node has a taint that passes.
    let samples = inventory.node_groups.values().map(|group| &group.sample);
    for mut node in today
        .nodes
        .values()
        .map(AsRef::as_ref)
        .chain(samples)
        .map(|node| inventory.settled(node))
        .collect::<Vec<_>>()
    {
        node.taints.retain(|taint| !for_a_while.contains(taint));
        today.insert(node.name.clone(), Object::Node(node));
    }
    let mut found = pools::of_tainted_nodes(&today, inventory, &mut proposal);
    policies::of_namespaces(&today, inventory, &mut found, &mut proposal);

    // The rest is not guessed: the proposal is tried on the running pods.
    let mut agents = BTreeMap::<_, BTreeSet<_>>::new();
    let mut findings = harm(&proposal.laid_over(&mut store), inventory, |_| true, progress);
    for Finding { subject, .. } in findings.iter().filter(|found| needs_exemption(found)) {
        agents
            .entry(subject.namespace.clone())
            .or_default()
            .insert(subject.name.clone());
    }
    let mut replaces_policy = false;
    for (namespace, daemon_sets) in &agents {
        let name = proposal.add(
            Kind::Policy,
            &format!("{namespace}-node-agents"),
            json!({"match": {"namespaces": [namespace], "daemonSets": "Only"}, "exempt": true}),
            format!("Node agents that reach beyond one team's nodes: {}. Whoever can create a DaemonSet here can run on any node.", listing(daemon_sets)),
        );
        replaces_policy |= today.rules.policies.iter().any(|policy| policy.name == name);
    }
    // An exemption changes only its own namespace, unless it replaces a policy of the same name.
    let is_changed = |namespace: &str| replaces_policy || agents.contains_key(namespace);
    findings.retain(|found| !is_changed(&found.subject.namespace));
    findings.extend(harm(&proposal.laid_over(&mut store), inventory, is_changed, progress));
    findings.sort_by(|a, b| a.subject.cmp(&b.subject));
    for Finding { subject, problem, .. } in findings {
        let comment = format!("In Enforce mode, {subject}: [{}] {problem}", problem.code());
        proposal.comments.push(comment);
    }
    // A pool cannot be deleted while a policy lists it, and `kubectl delete` goes by the order of the file.
    proposal.resources.sort_by_key(|proposed| proposed.kind == Kind::Pool);
    proposal
}

/// An exemption gives no toleration, so it is no help on a node that was tainted after the pod came.
fn needs_exemption(found: &Finding) -> bool {
    let is_taint = |obstacle: &Misfit| matches!(obstacle, Misfit::Taint(_));
    found.subject.kind == "DaemonSet"
        && !matches!(&found.problem, Problem::CannotReturn { obstacles, .. } if obstacles.iter().any(is_taint))
}

fn harm(
    snapshot: &Snapshot,
    inventory: &Inventory,
    is_wanted: impl Fn(&str) -> bool,
    progress: &dyn Progress,
) -> Vec<Finding> {
    let mut findings = audit::of_workloads(snapshot, inventory, is_wanted, progress);
    findings.retain(|found| !matches!(found.problem, Problem::PlacedOtherwise(_) | Problem::NoGpuOnGpuNode(_)));
    findings
}
