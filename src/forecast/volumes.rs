//! The persistent volumes that claims are bound to, as far as they tie a pod to nodes.

use foldhash::HashMap;
use serde::{Deserialize, de::IgnoredAny};

use super::running::RunningPod;
use crate::{
    matching::Term,
    objects::{FieldError, Identity, Node, parse},
};

#[derive(Default)]
pub struct Volumes {
    by_name: HashMap<String, Volume>,
    /// The volume's name, by the namespace and name of its claim.
    of_claim: HashMap<(String, String), String>,
}

pub struct Volume {
    pub name: String,
    /// Its data is on one node's disk.
    pub is_local: bool,
    required: Option<Vec<Term>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Json {
    metadata: Identity,
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    claim_ref: Option<Identity>,
    volume_name: Option<String>,
    local: Option<IgnoredAny>,
    host_path: Option<IgnoredAny>,
    node_affinity: Option<NodeAffinity>,
}

#[derive(Deserialize)]
struct Status {
    phase: Option<String>,
}

#[derive(Deserialize)]
struct NodeAffinity {
    required: Option<Required>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Required {
    node_selector_terms: Option<Vec<Term>>,
}

impl Volume {
    pub fn is_reachable_from(&self, node: &Node) -> bool {
        let is_met = |terms: &Vec<Term>| terms.iter().any(|term| term.matches(&node.name, &node.labels));
        self.required.as_ref().is_none_or(is_met)
    }
}

impl Volumes {
    /// Takes a PersistentVolume or a PersistentVolumeClaim: either can say that the two are bound.
    pub fn add(&mut self, json: &str) -> Result<(), FieldError> {
        let Json {
            metadata,
            spec: Some(spec),
            status,
        } = parse(json)?
        else {
            return Ok(());
        };
        if let Some(volume) = spec.volume_name {
            self.of_claim
                .insert((metadata.namespace_or("default").to_owned(), metadata.name), volume);
            return Ok(());
        }
        let required = spec
            .node_affinity
            .and_then(|affinity| affinity.required?.node_selector_terms);
        let is_local = spec.local.or(spec.host_path).is_some();
        let is_released = status.is_some_and(|status| status.phase.as_deref() == Some("Released"));
        if (is_local || required.is_some()) && !is_released {
            let name = metadata.name;
            self.of_claim.extend(
                spec.claim_ref
                    .map(|claim| ((claim.namespace, claim.name), name.clone())),
            );
            self.by_name.insert(
                name.clone(),
                Volume {
                    name,
                    is_local,
                    required,
                },
            );
        }
        Ok(())
    }

    pub fn of(&self, running: &RunningPod) -> Vec<&Volume> {
        let bound = |claim: &String| {
            self.by_name
                .get(self.of_claim.get(&(running.pod.namespace.clone(), claim.clone()))?)
        };
        running.volume_claims.iter().filter_map(bound).collect()
    }
}
