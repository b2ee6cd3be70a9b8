//! The labels and resources that a patch sets. Whether they matter depends on the pools and policies.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::matching::Labels;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edits {
    /// A label that is removed has no value.
    labels: BTreeSet<(String, Option<String>)>,
    resources: BTreeSet<String>,
}

impl Edits {
    /// Of a merge patch or a JSON Patch.
    pub fn of_patch(patch: &Value) -> Self {
        let mut edits = Self::default();
        edits.read(patch);
        edits
    }

    pub fn of_labels(labels: &Value) -> Self {
        Self::of_patch(&json!({"labels": labels}))
    }

    fn read(&mut self, part: &Value) {
        if let (Some(_), Some(path)) = (part["op"].as_str(), part["path"].as_str()) {
            let as_merged = |inner, step: &str| json!({step.replace("~1", "/"): inner});
            return self.read(&path.rsplit('/').take(2).fold(part["value"].clone(), as_merged));
        }
        part.as_array().into_iter().flatten().for_each(|item| self.read(item));
        for (name, field) in part.as_object().into_iter().flatten() {
            let entries = field.as_object().into_iter().flatten();
            match &**name {
                "labels" | "podLabels" => self
                    .labels
                    .extend(entries.map(|(key, value)| (key.clone(), value.as_str().map(str::to_owned)))),
                "limits" | "requests" => self.resources.extend(entries.map(|(name, _)| name.clone())),
                _ => self.read(field),
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.labels.extend(other.labels.iter().cloned());
        self.resources.extend(other.resources.iter().cloned());
    }

    /// The keys of the labels that would differ from these.
    pub fn changed_keys<'a>(&'a self, now: &'a Labels) -> impl Iterator<Item = &'a str> {
        let changed = self
            .labels
            .iter()
            .filter(|(key, value)| now.get(key) != value.as_deref());
        changed.map(|(key, _)| key.as_str())
    }

    pub fn resources(&self) -> impl Iterator<Item = &str> {
        self.resources.iter().map(String::as_str)
    }
}
