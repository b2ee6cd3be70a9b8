//! Proposes pools and policies that describe a cluster as it is.

mod policies;
mod pools;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Inventory, audit};
use crate::{
    api,
    decision::listing,
    snapshot::{Kind, Snapshot, Store},
};

#[derive(Default)]
pub struct Proposal {
    /// What the reader should know before applying it.
    pub comments: Vec<String>,
    pub resources: Vec<Proposed>,
}

pub struct Proposed {
    pub kind: Kind,
    pub name: String,
    pub spec: Value,
    pub comment: String,
}

impl Proposed {
    pub fn manifest(&self) -> Value {
        json!({"apiVersion": api::API_VERSION, "kind": self.kind.name(), "metadata": {"name": self.name}, "spec": self.spec})
    }
}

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
            finding.subject, finding.code, finding.message
        ));
    }
    proposal.resources.sort_by_key(|proposed| proposed.kind);
    proposal
}

fn is_harmful(finding: &audit::Finding) -> bool {
    ![audit::PLACED_OTHERWISE, audit::NO_GPU_ON_GPU_NODE].contains(&finding.code)
}

impl Proposal {
    /// Adds a resource under a valid name that is like the wanted one and not taken, and returns it.
    fn add(&mut self, kind: Kind, wanted: &str, spec: Value, comment: String) -> String {
        let words: Vec<_> = wanted
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let base = words
            .join("-")
            .to_ascii_lowercase()
            .chars()
            .take(200)
            .collect::<String>();
        let base = Some(base.trim_end_matches('-'))
            .filter(|base| !base.is_empty())
            .unwrap_or("pool");
        let mut name = base.to_owned();
        for number in 2.. {
            if !self
                .resources
                .iter()
                .any(|other| other.kind == kind && other.name == name)
            {
                break;
            }
            name = format!("{base}-{number}");
        }
        self.resources.push(Proposed {
            kind,
            name: name.clone(),
            spec,
            comment,
        });
        name
    }

    /// Also drops, with a comment, whatever the API server would refuse.
    fn laid_over(&mut self, store: &mut Store) -> Snapshot {
        self.resources.retain(|proposed| {
            let object = proposed.kind.read(&proposed.manifest().to_string());
            match object.and_then(|object| object.error().cloned().map_or(Ok(object), Err)) {
                Ok(object) => {
                    store.insert(proposed.name.clone(), object);
                    true
                }
                Err(error) => {
                    self.comments.push(format!(
                        "{} {:?} is left out, and must be written by hand: {error}.",
                        proposed.kind.name(),
                        proposed.name
                    ));
                    false
                }
            }
        });
        store.snapshot()
    }
}
