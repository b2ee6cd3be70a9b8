//! What a pod demands of other pods' places: inter-pod affinity, anti-affinity and topology spread.

use k8s_openapi::api::core::v1::{PodAffinityTerm, TopologySpreadConstraint, WeightedPodAffinityTerm};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    matching::{Labels, Relation, Requirement, Selector},
    objects::{FieldError, parse, selector_of},
    snapshot::Snapshot,
};

/// Only what the scheduler requires. Preferences never keep a pod off a node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PeerRules {
    pub affinity: Vec<PodTerm>,
    pub anti_affinity: Vec<PodTerm>,
    pub spread: Vec<Spread>,
    /// Some term, required or preferred, names namespaces. A quota can be for such pods.
    pub names_namespaces: bool,
}

/// Some pods, and the node label whose values count as their places.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodTerm {
    /// `None` matches no pod.
    pub selector: Option<Selector>,
    pub namespaces: Vec<String>,
    pub namespace_selector: Option<Selector>,
    pub topology_key: String,
    /// Labels whose value must be the pod's own, with `In`, or another, with `NotIn`.
    own_keys: Vec<(String, Relation)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spread {
    pub term: PodTerm,
    pub max_skew: i32,
    pub min_domains: usize,
    pub honours_affinity: bool,
    pub honours_taints: bool,
}

#[derive(Default, Deserialize)]
struct AffinityJson {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Option<Vec<PodAffinityTerm>>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Option<Vec<WeightedPodAffinityTerm>>,
}

fn read<T: DeserializeOwned + Default>(field: &str, json: Option<&RawValue>) -> Result<T, FieldError> {
    let result = json.map_or(Ok(T::default()), |json| parse(json.get()));
    result.map_err(|error| FieldError::new(field, error.to_string()))
}

fn with(relation: &Relation, keys: Option<Vec<String>>) -> impl Iterator<Item = (String, Relation)> {
    keys.into_iter().flatten().map(move |key| (key, relation.clone()))
}

impl PeerRules {
    /// `None` if the pod has none.
    pub(super) fn read([affinity, anti_affinity, spread]: [Option<&RawValue>; 3]) -> Result<Option<Self>, FieldError> {
        let affinity: AffinityJson = read("spec.affinity.podAffinity", affinity)?;
        let anti_affinity: AffinityJson = read("spec.affinity.podAntiAffinity", anti_affinity)?;
        let spread: Vec<TopologySpreadConstraint> = read("spec.topologySpreadConstraints", spread)?;
        let names_namespaces = [&affinity, &anti_affinity]
            .into_iter()
            .flat_map(|one| {
                let preferred = one
                    .preferred
                    .iter()
                    .flatten()
                    .map(|weighted| &weighted.pod_affinity_term);
                one.required.iter().flatten().chain(preferred)
            })
            .any(|term| term.namespace_selector.is_some() || term.namespaces.iter().flatten().next().is_some());
        let rules = Self {
            affinity: affinity.required.into_iter().flatten().map(PodTerm::from).collect(),
            anti_affinity: anti_affinity
                .required
                .into_iter()
                .flatten()
                .map(PodTerm::from)
                .collect(),
            spread: spread
                .into_iter()
                .filter(|one| one.when_unsatisfiable == "DoNotSchedule")
                .map(Spread::from)
                .collect(),
            names_namespaces,
        };
        Ok((rules != Self::default()).then_some(rules))
    }

    /// Puts the pod's own values into the selectors, as the API server does. A stored pod has them there already.
    pub(super) fn merge_label_keys(&mut self, labels: &Labels) {
        let of_spread = self.spread.iter_mut().map(|spread| &mut spread.term);
        for term in self.affinity.iter_mut().chain(&mut self.anti_affinity).chain(of_spread) {
            let Some(Selector(requirements)) = &mut term.selector else {
                continue;
            };
            for (key, relation) in &term.own_keys {
                if let Some(value) = labels.get(key)
                    && !requirements
                        .iter()
                        .any(|known| known.key == key && known.operator == *relation)
                {
                    requirements.push(Requirement::new(key, relation.clone(), vec![value.into()]));
                }
            }
        }
    }
}

impl PodTerm {
    /// A term that names no namespace is for that of the pod that has it.
    pub fn is_for_own_namespace(&self) -> bool {
        self.namespaces.is_empty() && self.namespace_selector.is_none()
    }

    pub fn matches(&self, own_namespace: &str, (namespace, labels): (&str, &Labels), snapshot: &Snapshot) -> bool {
        let is_selected = |selector: &Selector| {
            selector.0.is_empty() || selector.matches(&snapshot.namespace_or_bare(namespace).namespace.labels)
        };
        let is_in_scope = || {
            (self.is_for_own_namespace() && namespace == own_namespace)
                || self.namespaces.iter().any(|named| named == namespace)
                || self.namespace_selector.as_ref().is_some_and(is_selected)
        };
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels)) && is_in_scope()
    }
}

impl From<PodAffinityTerm> for PodTerm {
    fn from(term: PodAffinityTerm) -> Self {
        Self {
            selector: term.label_selector.as_ref().map(selector_of),
            namespaces: term.namespaces.unwrap_or_default(),
            namespace_selector: term.namespace_selector.as_ref().map(selector_of),
            topology_key: term.topology_key,
            own_keys: with(&Relation::In, term.match_label_keys)
                .chain(with(&Relation::NotIn, term.mismatch_label_keys))
                .collect(),
        }
    }
}

impl From<TopologySpreadConstraint> for Spread {
    fn from(one: TopologySpreadConstraint) -> Self {
        Self {
            term: PodTerm {
                selector: one.label_selector.as_ref().map(selector_of),
                topology_key: one.topology_key,
                own_keys: with(&Relation::In, one.match_label_keys).collect(),
                ..PodTerm::default()
            },
            max_skew: one.max_skew,
            min_domains: one.min_domains.and_then(|count| count.try_into().ok()).unwrap_or(1),
            honours_affinity: one.node_affinity_policy.as_deref() != Some("Ignore"),
            honours_taints: one.node_taints_policy.as_deref() == Some("Honor"),
        }
    }
}
