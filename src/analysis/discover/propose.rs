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
    snapshot::{Kind, Store},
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
    let findings = audit::of_pods(&proposal.laid_over(&mut store), inventory, |_| true);
    let mut agents = BTreeMap::<_, BTreeSet<_>>::new();
    for finding in findings
        .iter()
        .filter(|finding| finding.subject.kind == "DaemonSet" && is_harmful(finding))
    {
        agents
            .entry(&finding.subject.namespace)
            .or_default()
            .insert(&finding.subject.name);
    }
    for (namespace, daemon_sets) in agents {
        proposal.add(
            Kind::Policy,
            &format!("{namespace}-node-agents"),
            json!({"match": {"namespaces": [namespace], "daemonSets": "Only"}, "exempt": true}),
            format!("Node agents that reach beyond one team's nodes: {}. Whoever can create a DaemonSet here can run on any node.", listing(daemon_sets)),
        );
    }
    for finding in audit::of_pods(&proposal.laid_over(&mut store), inventory, |_| true)
        .iter()
        .filter(|finding| is_harmful(finding))
    {
        proposal.comments.push(format!(
            "In Enforce mode, {}: [{}] {}",
            finding.subject,
            finding.problem.code(),
            finding.problem
        ));
    }
    proposal.resources.sort_by_key(|proposed| proposed.kind);
    proposal
}

fn is_harmful(finding: &Finding) -> bool {
    !matches!(
        finding.problem,
        Problem::PlacedOtherwise(_) | Problem::NoGpuOnGpuNode(_)
    )
}
