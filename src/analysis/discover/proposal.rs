//! The proposed resources, with their comments.

use serde_json::{Value, json};

use crate::{
    api,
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

impl Proposal {
    /// Adds a resource under a valid name that is like the wanted one and not taken, and returns it.
    pub(super) fn add(&mut self, kind: Kind, wanted: &str, spec: Value, comment: String) -> String {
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
    pub(super) fn laid_over(&mut self, store: &mut Store) -> Snapshot {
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
