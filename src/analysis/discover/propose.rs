//! Makes the proposal, and tries it on the running pods.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{policies, pools, proposal::Proposal};
use crate::{
    analysis::{
        audit,
        finding::{Finding, Problem},
        inventory::Inventory,
    },
    snapshot::{Kind, Snapshot, Store},
    text::listing,
};

pub fn propose(mut store: Store, inventory: &Inventory) -> Proposal {
    let today = store.snapshot();
    let mut proposal = Proposal::default();
    if !today.rules.pools.is_empty() || !today.rules.policies.is_empty() {
        let caution =
            "The cluster has pools or policies already. Applying this replaces those of the same names, mode included.";
        proposal.comments.push(caution.to_owned());
    }
    let mut found = pools::of_tainted_nodes(&today, inventory, &mut proposal);
    policies::of_namespaces(&today, inventory, &mut found, &mut proposal);

    // The rest is not guessed: the proposal is tried on the running pods.
    let mut agents = BTreeMap::<_, BTreeSet<_>>::new();
    for Finding { subject, .. } in harm(&proposal.laid_over(&mut store), inventory) {
        if subject.kind == "DaemonSet" {
            agents.entry(subject.namespace).or_default().insert(subject.name);
        }
    }
    for (namespace, daemon_sets) in agents {
        proposal.add(
            Kind::Policy,
            &format!("{namespace}-node-agents"),
            json!({"match": {"namespaces": [namespace], "daemonSets": "Only"}, "exempt": true}),
            format!("Node agents that reach beyond one team's nodes: {}. Whoever can create a DaemonSet here can run on any node.", listing(daemon_sets)),
        );
    }
    for Finding { subject, problem, .. } in harm(&proposal.laid_over(&mut store), inventory) {
        let comment = format!("In Enforce mode, {subject}: [{}] {problem}", problem.code());
        proposal.comments.push(comment);
    }
    proposal.resources.sort_by_key(|proposed| proposed.kind);
    proposal
}

fn harm(snapshot: &Snapshot, inventory: &Inventory) -> Vec<Finding> {
    let mut findings = audit::of_pods(snapshot, inventory, |_| true);
    findings.retain(|found| !matches!(found.problem, Problem::PlacedOtherwise(_) | Problem::NoGpuOnGpuNode(_)));
    findings
}
