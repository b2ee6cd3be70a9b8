//! A Karpenter NodePool: the nodes that can be made, whether or not there are any.

use serde::Deserialize;

use super::well_known;
use crate::{
    matching::{Labels, Relation, Requirement, Taint, Term, affinity::is_satisfiable, tolerates, wire::nullable},
    objects::{FieldError, Identity, Node, Resources, Scheduling, parse},
};

pub const LABEL: &str = "karpenter.sh/nodepool";

pub struct NodeGroup {
    pub name: String,
    /// What every node of the group has, under a name that no node can have.
    pub sample: Node,
    /// The values that a node may be made with.
    requirements: Vec<Requirement>,
    /// A new node loses these by itself, so no pod needs to tolerate them.
    pub startup_taints: Vec<Taint>,
    pub limits: Resources,
    pub is_at_limit: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodePool {
    metadata: Identity,
    spec: Spec,
    #[serde(deserialize_with = "nullable")]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    template: Template,
    limits: Resources,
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
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    resources: Resources,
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
        let is_reached = |(name, limit)| status.resources.get(name).unwrap_or_default() >= limit;
        let is_at_limit = spec.limits.iter().any(is_reached);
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
            is_at_limit,
            limits: spec.limits,
        })
    }

    /// Whether it can make a node that the pod tolerates and selects. Instance sizes are not known.
    pub fn may_serve(&self, pod: &Scheduling) -> bool {
        let mut blocking = self.sample.taints.iter().filter(|taint| taint.is_blocking());
        let anywhere = [Term::of(vec![Requirement::new(LABEL, Relation::Exists, Vec::new())])];
        blocking.all(|taint| tolerates(&pod.tolerations, taint))
            && pod
                .required
                .as_deref()
                .unwrap_or(&anywhere)
                .iter()
                .any(|term| self.may_meet(&pod.node_selector, term))
    }

    fn may_meet(&self, selector: &Labels, term: &Term) -> bool {
        let mut all = term.expressions.clone();
        for key in selector
            .keys()
            .chain(term.expressions.iter().map(|one| one.key.as_str()))
        {
            let declared = self.requirements.iter().filter(|own| own.key == key);
            match self.sample.labels.get(key) {
                Some(value) => all.push(Requirement::equals(key, value)),
                None if declared.clone().next().is_some() => all.extend(declared.cloned()),
                None if well_known::is_chosen_at_launch(key) => {}
                None => all.push(Requirement::new(key, Relation::DoesNotExist, Vec::new())),
            }
        }
        !term.is_empty() && term.named_node().is_none() && is_satisfiable(selector, &Term::of(all))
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
