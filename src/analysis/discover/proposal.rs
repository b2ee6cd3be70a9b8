//! The proposed resources, with their comments.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{
    api,
    snapshot::{Kind, Object, Snapshot, Store},
};

#[derive(Default)]
pub struct Proposal {
    /// What the reader should know before applying it.
    pub comments: Vec<String>,
    pub resources: Vec<Proposed>,
    /// Each name that is taken, with the last number that was put after it.
    taken: HashMap<(Kind, String), usize>,
}

pub struct Proposed {
    pub kind: Kind,
    pub name: String,
    pub spec: Value,
    pub comment: String,
}

impl Proposed {
    pub fn manifest(&self) -> Value {
        json!({"apiVersion": api::API_VERSION, "kind": self.kind.name(), "metadata": {"name": self.name, "labels": {api::PROPOSED_LABEL: "true"}}, "spec": self.spec})
    }
}

impl Proposal {
    /// Adds a resource under a valid name that is like the wanted one and not taken, and returns it.
    pub(super) fn add(&mut self, kind: Kind, wanted: &str, spec: Value, comment: String) -> String {
        let words = wanted.split(|c: char| !c.is_ascii_alphanumeric());
        let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let short = format!("{joined:.200}").to_ascii_lowercase();
        let base = match short.trim_end_matches('-') {
            "" => "pool",
            base => base,
        };
        let mut name = base.to_owned();
        while self.taken.contains_key(&(kind, name.clone())) {
            let number = self.taken.entry((kind, base.to_owned())).or_default();
            *number += 1;
            name = format!("{base}-{number}");
        }
        self.taken.insert((kind, name.clone()), 1);
        self.resources.push(Proposed {
            kind,
            name: name.clone(),
            spec,
            comment,
        });
        name
    }

    pub(super) fn remove_pools(&mut self, names: &BTreeSet<&str>) {
        self.resources
            .retain(|proposed| proposed.kind != Kind::Pool || !names.contains(&*proposed.name));
    }

    /// Also drops, with a comment, whatever the API server would reject.
    pub(super) fn laid_over(&mut self, store: &mut Store) -> Snapshot {
        self.resources.retain(|proposed @ Proposed { kind, name, .. }| {
            let object = kind.read(&proposed.manifest().to_string());
            if let Some(error) = object.as_ref().map_or_else(Some, Object::error) {
                let comment = format!(
                    "{} {name:?} is left out, and must be written by hand: {error}.",
                    kind.name()
                );
                self.comments.push(comment);
                return false;
            }
            object.map(|object| store.insert(name.clone(), object)).is_ok()
        });
        store.snapshot()
    }
}
