//! The persistent volumes that claims are bound to.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, de::IgnoredAny};

use super::demands::Demands;
use crate::{
    matching::{Labels, Relation, Requirement, Term},
    objects::{ApiKind, FieldError, Identity, Node, parse},
};

#[derive(Default)]
pub struct Volumes {
    by_name: HashMap<String, Volume>,
    /// The volume's name, by the namespace and name of its claim.
    of_claim: HashMap<(String, String), String>,
    /// These claims are being deleted, and go with the last pod that uses them.
    going: HashSet<(String, String)>,
}

pub struct Volume {
    pub name: String,
    /// Its data is on one node's disk.
    pub is_local: bool,
    pub sharing: Sharing,
    pub csi_driver: Option<String>,
    pub required: Option<Vec<Term>>,
    /// Older volumes say by labels where they are.
    zones: Vec<Requirement>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    OnePod,
    OneNode,
    Any,
}

/// Each stable label, and the one that it took the place of.
const ZONE_LABELS: [(&str, &str); 2] = [
    ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"),
    (
        "topology.kubernetes.io/region",
        "failure-domain.beta.kubernetes.io/region",
    ),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Json {
    metadata: Metadata,
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    deletion_timestamp: Option<IgnoredAny>,
    name: String,
    namespace: Option<String>,
    labels: Labels,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    claim_ref: Option<Identity>,
    volume_name: Option<String>,
    access_modes: Option<Vec<String>>,
    csi: Option<Csi>,
    local: Option<IgnoredAny>,
    host_path: Option<IgnoredAny>,
    node_affinity: Option<NodeAffinity>,
}

#[derive(Deserialize)]
struct Csi {
    driver: Option<String>,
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
        self.required.as_ref().is_none_or(is_met) && (self.zones.is_empty() || self.is_in_zone_of(&node.labels))
    }

    /// The scheduler takes a node with no such label to be in a cluster of one zone.
    fn is_in_zone_of(&self, node: &Labels) -> bool {
        let stable_of = |key: &str| node.get(ZONE_LABELS.iter().find(|(_, old)| *old == key)?.0);
        !ZONE_LABELS
            .iter()
            .any(|(stable, old)| node.contains_key(stable) || node.contains_key(old))
            || self
                .zones
                .iter()
                .all(|zone| zone.accepts(node.get(&zone.key).or(stable_of(&zone.key))))
    }
}

impl Volumes {
    /// Takes a PersistentVolume or a PersistentVolumeClaim: either can say that the two are bound.
    pub fn add(&mut self, kind: ApiKind, json: &str) -> Result<(), FieldError> {
        let Json {
            metadata:
                Metadata {
                    name,
                    namespace,
                    labels,
                    deletion_timestamp,
                },
            spec: Some(spec),
            status,
        } = parse(json)?
        else {
            return Ok(());
        };
        if kind == ApiKind::VOLUME_CLAIM {
            let claim = (namespace.unwrap_or("default".to_owned()), name);
            if deletion_timestamp.is_some() {
                self.going.insert(claim.clone());
            }
            self.of_claim.extend(spec.volume_name.map(|volume| (claim, volume)));
            return Ok(());
        }
        if status.is_some_and(|status| matches!(status.phase.as_deref(), Some("Released" | "Failed"))) {
            return Ok(());
        }
        let zones = labels
            .iter()
            .filter(|(key, _)| ZONE_LABELS.iter().any(|(stable, old)| key == stable || key == old));
        let modes = spec.access_modes.unwrap_or_default();
        let sharing = match modes.as_slice() {
            [only] if only == "ReadWriteOncePod" => Sharing::OnePod,
            [only] if only == "ReadWriteOnce" => Sharing::OneNode,
            _ => Sharing::Any,
        };
        self.of_claim.extend(
            spec.claim_ref
                .map(|claim| ((claim.namespace, claim.name), name.clone())),
        );
        self.by_name.insert(
            name.clone(),
            Volume {
                name,
                is_local: spec.local.or(spec.host_path).is_some(),
                sharing,
                csi_driver: spec.csi.and_then(|csi| csi.driver),
                required: spec
                    .node_affinity
                    .and_then(|affinity| affinity.required?.node_selector_terms),
                zones: zones
                    .map(|(key, values)| {
                        Requirement::new(key, Relation::In, values.split("__").map(Into::into).collect())
                    })
                    .collect(),
            },
        );
        Ok(())
    }

    /// `None` if the claim is not bound, or its volume is not in the state.
    pub fn bound_to(&self, namespace: &str, claim: &str) -> Option<&Volume> {
        self.by_name
            .get(self.of_claim.get(&(namespace.to_owned(), claim.to_owned()))?)
    }

    pub fn is_going(&self, namespace: &str, claim: &str) -> bool {
        !self.going.is_empty() && self.going.contains(&(namespace.to_owned(), claim.to_owned()))
    }

    pub fn of(&self, namespace: &str, demands: &Demands) -> Vec<&Volume> {
        demands
            .claims
            .iter()
            .filter_map(|claim| self.bound_to(namespace, claim))
            .collect()
    }
}
