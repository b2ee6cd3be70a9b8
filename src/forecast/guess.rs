//! Why any verdict on a manifest would be a guess.

use super::{manifest::Manifest, preview::turns_on_kind_of_workload};
use crate::{
    decision::{Context, Role},
    matching::Labels,
    objects::{Edits, Home, Namespace, Pod, has_variable},
    snapshot::{Need, Snapshot},
};

#[derive(Debug, thiserror::Error)]
pub enum Guess {
    #[error("the object does not say which namespace its pods run in; name one with -n")]
    NoNamespace,
    #[error("the object does not say which namespace its pods run in; check the manifests that are made of it")]
    OtherNamespace,
    #[error("it is allowed only if a DaemonSet is made of it; check the manifests that are made of it")]
    KindOfWorkload,
    #[error("its namespace or placement holds a variable; check the manifests that are made of it")]
    Variable,
    #[error("a policy goes by its pods' label {0:?}, which is set later; check the manifests that are made of it")]
    PodLabel(String),
    #[error(
        "a policy goes by its namespace's label {0:?}, which is set later; check the manifests that are made of it"
    )]
    NamespaceLabel(String),
    #[error(
        "a patch sets its request for {0:?}, which a pool is reserved for; check the manifests that are made of it"
    )]
    Request(String),
}

/// Where a manifest's pods run.
pub struct Destination<'a> {
    pub namespace: &'a str,
    /// The user gave the namespace, so it holds for any object that names none.
    pub is_given: bool,
    /// What is still to be done to the Namespace.
    pub edits: &'a Edits,
}

impl Guess {
    pub fn about(manifest: &Manifest, destination: &Destination<'_>, snapshot: &Snapshot) -> Option<Self> {
        if manifest.found().is_some_and(|spec| spec.setting.home == Home::Unknown) {
            if manifest.names_namespace() {
                return Some(Self::OtherNamespace);
            } else if !destination.is_given {
                return Some(Self::NoNamespace);
            }
        }
        if has_variable(destination.namespace) || has_variable_placement(&manifest.pod) {
            return Some(Self::Variable);
        }
        let namespace = &snapshot.namespace_or_bare(destination.namespace).namespace;
        let context = Context::new(snapshot, destination.namespace, Role::Ordinary);
        Self::of_labels(manifest, namespace, destination.edits, snapshot)
            .or_else(|| {
                let is_reserved = |name: &&str| snapshot.rules.pools.reservation(Need::of_resource(name)).is_some();
                Some(Self::Request(manifest.edits.resources().find(is_reserved)?.to_owned()))
            })
            .or_else(|| {
                turns_on_kind_of_workload(&context, &manifest.pod, manifest.found()?).then_some(Self::KindOfWorkload)
            })
    }

    fn of_labels(
        manifest: &Manifest,
        namespace: &Namespace,
        of_namespace: &Edits,
        snapshot: &Snapshot,
    ) -> Option<Self> {
        let policies = &snapshot.rules.policies;
        let decides = |key: &&str| policies.label_keys_of(namespace).any(|used| used == *key);
        if let Some(key) = unsettled_keys(&namespace.labels, of_namespace).find(decides) {
            return Some(Self::NamespaceLabel(key.to_owned()));
        }
        let selects = |key: &&str| {
            let mut selectors = policies.of(namespace).filter_map(|policy| policy.pod_selector());
            selectors.any(|selector| selector.0.iter().any(|one| one.key == *key))
        };
        let key = unsettled_keys(&manifest.pod.labels, &manifest.edits).find(selects)?;
        Some(Self::PodLabel(key.to_owned()))
    }
}

fn unsettled_keys<'a>(labels: &'a Labels, edits: &'a Edits) -> impl Iterator<Item = &'a str> {
    let with_variable = labels.iter().filter(|(_, value)| has_variable(value));
    with_variable.map(|(key, _)| key).chain(edits.changed_keys(labels))
}

/// Kubernetes takes none in these fields, so a tool such as Flux is to fill it in.
fn has_variable_placement(pod: &Pod) -> bool {
    let own = &pod.scheduling;
    let of_tolerations = own.tolerations.iter().flat_map(|one| [&*one.key, &*one.value]);
    let of_selector = own.node_selector.iter().flat_map(<[&str; 2]>::from);
    let requirements = own.required.iter().flatten().flat_map(|term| &term.expressions);
    let of_terms = requirements.flat_map(|one| one.values.iter().chain([&one.key]).map(|text| &**text));
    let names = [&own.priority_class, &own.runtime_class, &own.scheduler, &pod.node_name].map(|name| &**name);
    of_tolerations
        .chain(of_selector)
        .chain(of_terms)
        .chain(names)
        .any(has_variable)
}
