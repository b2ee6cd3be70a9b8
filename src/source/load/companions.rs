//! The claims, namespaces and classes among checked files, which would be applied together with the workloads.

use std::{collections::BTreeMap, mem};

use super::{decoded::Decoded, state::add_companions};
use crate::{
    analysis::check::notice::{Gap, Notice},
    matching::Labels,
    objects::{Edits, FieldError, Namespace},
    place::Place,
    snapshot::{Kind, Object, Snapshot},
    source::files::{Build, Document},
};

#[derive(Default)]
pub struct Companions {
    objects: Vec<Decoded>,
    namespaces: Vec<(Namespace, Place)>,
    /// What is still to be done to each namespace.
    pub(super) namespace_edits: BTreeMap<String, Edits>,
}

impl Companions {
    /// A workload cannot bring its own rules or nodes.
    pub(super) fn takes(kind: Kind) -> bool {
        !kind.is_rule() && kind != Kind::Node
    }

    pub(super) fn add(&mut self, kind: Kind, document: &Document<'_>, build: &Build) -> Result<(), FieldError> {
        let mut decoded = Decoded::of(kind, &document.json)?;
        if kind == Kind::Namespace {
            let own_name = decoded.metadata.name.clone();
            if let Some(name) = &build.namespace {
                decoded = Decoded::of(kind, &document.renamed(name)?.json)?;
            }
            if let Object::Namespace(namespace) = &decoded.object {
                self.namespaces
                    .push((namespace.clone(), document.locator()("metadata.labels")));
            }
            let edits = self.namespace_edits.entry(decoded.metadata.name.clone()).or_default();
            build.add_edits_of_namespace(&own_name, edits);
        } else if let Some(namespace) = build.namespace_for(&decoded.metadata.namespace) {
            namespace.clone_into(&mut decoded.metadata.namespace);
        }
        self.objects.push(decoded);
        Ok(())
    }

    pub(super) fn namespace_names(&self) -> impl Iterator<Item = &str> {
        self.namespaces.iter().map(|(one, _)| one.name.as_str())
    }

    /// `of_repository` has those from outside the files. The files' own take their place.
    pub(super) fn join(&mut self, of_repository: Self, snapshot: &mut Snapshot, default_namespace: &str) {
        let is_lacking = |name: &String| !snapshot.namespaces.contains_key(name);
        self.objects.splice(..0, of_repository.objects);
        self.namespaces.extend(
            of_repository
                .namespaces
                .into_iter()
                .filter(|(one, _)| is_lacking(&one.name)),
        );
        for (name, edits) in of_repository
            .namespace_edits
            .into_iter()
            .filter(|(name, _)| is_lacking(name))
        {
            self.namespace_edits.entry(name).or_default().add(&edits);
        }
        // Overlays for several clusters may each have their own.
        let mut first = BTreeMap::new();
        for (one, _) in self.namespaces.iter().filter(|(one, _)| is_lacking(&one.name)) {
            let first: &Labels = first.entry(&one.name).or_insert(&one.labels);
            let differing = first
                .keys()
                .chain(one.labels.keys())
                .filter(|key| first.get(key) != one.labels.get(key));
            let values = differing.flat_map(|key| {
                [first, &one.labels].map(|labels| (key.to_owned(), labels.get(key).map(str::to_owned)))
            });
            self.namespace_edits
                .entry(one.name.clone())
                .or_default()
                .labels
                .extend(values);
        }
        add_companions(snapshot, mem::take(&mut self.objects), default_namespace);
    }

    /// The state's labels count, so a file that would change a namespace's policies is a gap.
    pub(super) fn gaps(&self, snapshot: &Snapshot) -> impl Iterator<Item = Notice> {
        self.namespaces.iter().filter_map(|(written, place)| {
            let stored = &snapshot.namespace_or_bare(&written.name).namespace;
            let differs = |key: &&str| written.labels.get(key).is_some_and(|value| stored.labels.get(key) != Some(value));
            let both = [written, stored].into_iter();
            let key = both.flat_map(|one| snapshot.rules.policies.label_keys_of(one)).find(differs)?;
            let message = format!(
                "a policy goes by the label {key:?}, which differs in the state's namespace {:?}; its workloads are checked by the state's labels",
                written.name
            );
            Some(Gap::NotChecked.at(Some(place.clone()), message))
        })
    }
}
