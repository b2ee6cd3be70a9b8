//! What kustomize does to a file's objects on their way to a cluster.

use std::{collections::BTreeSet, path::Path, rc::Rc};

use serde_json::Value;

use crate::{
    objects::{Applied, Edits, mentions_placement},
    source::files::text::{json_of_yaml, text_of},
};

/// One way in which a file comes into a cluster, or one step of it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    /// It replaces the objects' own.
    pub namespace: Option<String>,
    /// For the objects that name none.
    pub default_namespace: Option<String>,
    /// A patch may know an object by a longer name.
    pub(super) renames: bool,
    pub(super) patches: BTreeSet<Rc<Patch>>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Patch {
    /// Empty if it may be any, as is the name.
    kind: String,
    name: String,
    pub changes_placement: bool,
    edits: Edits,
}

impl Build {
    pub(super) fn of_applied(applied: &Applied) -> Self {
        let patches = applied.patches.iter().flat_map(|entry| Patch::of_entry(entry, None));
        Self {
            namespace: applied.namespace.clone(),
            default_namespace: applied.default_namespace.clone(),
            renames: false,
            patches: patches.chain(applied.labels.iter().map(Patch::of_labels)).collect(),
        }
    }

    /// Adds a step that comes earlier. The last namespace that is set decides.
    pub(super) fn include(&mut self, inner: &Self) {
        self.namespace = self.namespace.take().or(inner.namespace.clone());
        self.renames |= inner.renames;
        self.patches.extend(inner.patches.iter().cloned());
    }

    pub fn namespace_for(&self, own: &str) -> Option<&str> {
        self.namespace
            .as_deref()
            .or(self.default_namespace.as_deref().filter(|_| own.is_empty()))
    }

    fn patches_of(&self, kind: &str, name: &str) -> impl Iterator<Item = &Rc<Patch>> {
        let is_named =
            move |patch: &Patch| ["", name].contains(&&*patch.name) || (self.renames && patch.name.contains(name));
        let all = self.patches.iter();
        all.filter(move |patch| ["", kind].contains(&&*patch.kind) && is_named(patch))
    }

    /// Whether a patch may change where this object's pods run, whatever the pools and policies.
    pub fn changes_placement_of(&self, kind: &str, name: &str) -> bool {
        self.patches_of(kind, name).any(|patch| patch.changes_placement)
    }

    pub fn add_edits_of(&self, kind: &str, name: &str, edits: &mut Edits) {
        self.patches_of(kind, name).for_each(|patch| edits.add(&patch.edits));
    }
}

impl Patch {
    pub fn of_labels(labels: &Value) -> Rc<Self> {
        Rc::new(Self {
            edits: Edits::of_labels(labels),
            ..Self::default()
        })
    }

    /// Those in one entry of `patches`. A plain string is a patch, or the name of its file in the folder.
    pub fn of_entry(entry: &Value, folder: Option<&Path>) -> Vec<Rc<Self>> {
        let Some(written) = entry.as_str().or(entry["patch"].as_str()).or(entry["path"].as_str()) else {
            return Vec::new();
        };
        let file = folder.map(|folder| folder.join(written)).filter(|file| file.is_file());
        let text = file.and_then(|file| text_of(&file));
        let documents = text.as_deref().unwrap_or(written).split("\n---");
        documents
            .map(|text| Self::of_document(text, entry.get("target")).into())
            .collect()
    }

    fn of_document(text: &str, target: Option<&Value>) -> Self {
        let own: Option<Value> = json_of_yaml(text).and_then(|json| serde_json::from_str(&json).ok());
        let own = own.unwrap_or_default();
        let target = target.unwrap_or(&own);
        // A target may be a regular expression.
        let plain = |value: &Value| {
            let is_plain = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || c == '-');
            value.as_str().filter(is_plain).unwrap_or_default().to_owned()
        };
        Self {
            kind: plain(&target["kind"]),
            name: plain(target.get("name").unwrap_or(&target["metadata"]["name"])),
            changes_placement: mentions_placement(&own.to_string()),
            edits: Edits::of_patch(&own),
        }
    }
}
