//! A Karpenter NodePool: the nodes that can be made, whether or not there are any.

use std::collections::BTreeSet;

use compact_str::CompactString;
use serde::Deserialize;

use super::well_known;
use crate::{
    forecast::Volume,
    matching::{
        Labels, Relation, Requirement, Selector, Taint, Term, affinity::is_satisfiable, tolerates, wire::nullable,
    },
    objects::{FieldError, Node, Resources, Scheduling, parse},
};

pub const LABEL: &str = "karpenter.sh/nodepool";

/// Stands for the value that Karpenter takes from the pod.
pub const ANY_VALUE: &str = "*";
const MAX_WAYS: usize = 256;

pub struct NodeGroup {
    pub name: String,
    /// What every node of the group has, under a name that no node can have.
    pub sample: Node,
    /// The values that a node may be made with.
    requirements: Vec<Requirement>,
    /// A new node loses these by itself, so no pod needs to tolerate them.
    pub startup_taints: Vec<Taint>,
    pub limits: Resources,
    used: Resources,
    /// It has no fixed size, is not being deleted, and is not known to be unready.
    is_growing: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodePool {
    metadata: Metadata,
    spec: Spec,
    #[serde(deserialize_with = "nullable")]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    template: Template,
    limits: Resources,
    replicas: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    deletion_timestamp: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    #[serde(deserialize_with = "nullable")]
    metadata: TemplateMetadata,
    spec: TemplateSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TemplateMetadata {
    labels: Labels,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TemplateSpec {
    taints: Option<Vec<Taint>>,
    startup_taints: Option<Vec<Taint>>,
    requirements: Option<Vec<Requirement>>,
    node_class_ref: Option<NodeClass>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeClass {
    group: String,
    kind: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    resources: Resources,
    conditions: Option<Vec<Condition>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
}

/// The node that a pod needs.
pub struct NodeWish<'p> {
    pub scheduling: &'p Scheduling,
    pub requests: &'p Resources,
    pub volumes: &'p [&'p Volume],
    /// What its own and other pods' affinity and spread ask of the node's labels.
    pub of_peers: &'p [Requirement],
}

impl NodeGroup {
    pub fn read(json: &str) -> Result<Self, FieldError> {
        let NodePool { metadata, spec, status } = parse(json)?;
        let (mut labels, of_nodes) = (spec.template.metadata.labels, spec.template.spec);
        let requirements: Vec<_> = of_nodes
            .requirements
            .into_iter()
            .flatten()
            .map(as_kubernetes_spells_it)
            .collect();
        let fixed = requirements
            .iter()
            .filter(|one| one.operator == Relation::In && one.values.len() == 1);
        labels.extend(
            fixed
                .map(|one| (one.key.as_str(), one.values[0].as_str()))
                .chain([(LABEL, &*metadata.name)]),
        );
        if let Some(NodeClass { group, kind, name }) = of_nodes.node_class_ref.filter(|class| !class.group.is_empty()) {
            labels.extend([(&*format!("{group}/{}", kind.to_lowercase()), &*name)]);
        }
        // A manifest has no conditions.
        let is_ready = status
            .conditions
            .is_none_or(|all| all.iter().any(|one| one.r#type == "Ready" && one.status == "True"));
        Ok(Self {
            sample: Node {
                name: format!("NodePool/{}", metadata.name),
                labels,
                taints: of_nodes.taints.unwrap_or_default(),
                is_cordoned: false,
            },
            name: metadata.name,
            requirements,
            startup_taints: of_nodes.startup_taints.unwrap_or_default(),
            used: status.resources,
            is_growing: is_ready && spec.replicas.is_none() && metadata.deletion_timestamp.is_none(),
            limits: spec.limits,
        })
    }

    /// Whether Karpenter would make a node of it for the pod. Instance sizes are not known.
    pub fn may_serve(&self, wish: &NodeWish<'_>) -> bool {
        let pod = wish.scheduling;
        let is_within = |(name, limit)| {
            let used = self.used.get(name).unwrap_or_default();
            used < limit && used + wish.requests.get(name).unwrap_or_default() <= limit
        };
        self.is_growing
            && self.limits.iter().all(is_within)
            && !is_ignored(pod)
            && self.suits(pod, wish.volumes, wish.of_peers)
    }

    /// Whether it can have a node that the pod tolerates and selects, and that reaches its volumes.
    pub fn suits(&self, pod: &Scheduling, volumes: &[&Volume], of_peers: &[Requirement]) -> bool {
        if self
            .sample
            .taints
            .iter()
            .any(|taint| taint.is_blocking() && !tolerates(&pod.tolerations, taint))
        {
            return false;
        }
        let of_selector = pod
            .node_selector
            .iter()
            .map(|(key, value)| Requirement::equals(key, value));
        let mut ways = vec![of_selector.chain(of_peers.iter().cloned()).collect::<Vec<_>>()];
        for terms in pod
            .required
            .iter()
            .chain(volumes.iter().filter_map(|volume| volume.required.as_ref()))
        {
            let usable = terms.iter().filter(|term| !term.is_empty() && term.fields.is_empty());
            let extended = usable.flat_map(|term| ways.iter().map(|way| [&way[..], &term.expressions].concat()));
            ways = extended.filter(|way| self.may_meet(way)).take(MAX_WAYS).collect();
        }
        ways.iter().any(|way| self.may_meet(way))
    }

    /// Samples of the nodes that it can make for this selector: one for each value that a requirement leaves.
    pub fn samples_for(&self, selector: &Selector) -> Vec<Node> {
        let mut samples = vec![self.sample.clone()];
        for Requirement { key, values, .. } in selector
            .0
            .iter()
            .filter(|one| !one.accepts(None) && !self.sample.labels.contains_key(&one.key))
        {
            let declared: Vec<_> = self.requirements.iter().filter(|own| own.key == key).collect();
            let listed = declared
                .iter()
                .flat_map(|own| &own.values)
                .chain(values)
                .map(CompactString::as_str);
            let is_possible =
                |value: &&str| !declared.is_empty() && declared.iter().all(|own| own.accepts(Some(value)));
            let possible: BTreeSet<_> = listed.chain([ANY_VALUE]).filter(is_possible).collect();
            let labelled = |sample: &Node, value| {
                let mut node = sample.clone();
                node.labels.extend([(key.as_str(), value)]);
                node
            };
            samples = possible
                .iter()
                .flat_map(|value| samples.iter().map(|sample| labelled(sample, *value)))
                .take(MAX_WAYS)
                .collect();
        }
        samples
    }

    fn may_meet(&self, wanted: &[Requirement]) -> bool {
        let stable = |one: &Requirement| Requirement {
            key: well_known::as_karpenter_reads(&one.key).into(),
            ..one.clone()
        };
        let mut all: Vec<_> = wanted.iter().map(stable).collect();
        for key in wanted.iter().map(|one| well_known::as_karpenter_reads(&one.key)) {
            let declared = self.requirements.iter().map(stable).filter(|own| own.key == key);
            match self.sample.labels.get(key) {
                Some(value) => all.push(Requirement::equals(key, value)),
                None if declared.clone().next().is_some() => all.extend(declared),
                None if well_known::is_chosen_at_launch(key) => {}
                None => all.push(Requirement::new(key, Relation::DoesNotExist, Vec::new())),
            }
        }
        all.is_empty() || is_satisfiable(&Labels::default(), &Term::of(all))
    }
}

/// Karpenter also has `Gte` and `Lte`.
fn as_kubernetes_spells_it(requirement: Requirement) -> Requirement {
    let (operator, shift) = match requirement.operator.to_string().as_str() {
        "Gte" => (Relation::Gt, -1),
        "Lte" => (Relation::Lt, 1),
        _ => return requirement,
    };
    let bounds = requirement.values.iter().filter_map(|value| value.parse::<i64>().ok());
    Requirement::new(
        &requirement.key,
        operator,
        bounds
            .map(|bound| bound.saturating_add(shift).to_string().into())
            .collect(),
    )
}

/// Karpenter passes over a pod that picks nodes by their names, or by its own internal labels.
fn is_ignored(pod: &Scheduling) -> bool {
    let mut terms = pod
        .required
        .iter()
        .flatten()
        .chain(pod.preferred.iter().map(|term| &term.preference));
    pod.node_selector.keys().any(well_known::is_restricted_by_karpenter)
        || terms.any(|term| {
            !term.fields.is_empty()
                || term
                    .expressions
                    .iter()
                    .any(|one| well_known::is_restricted_by_karpenter(&one.key))
        })
}
