//! What kustomize does to a file's objects on their way to a cluster.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;

use super::text::{json_of_yaml, text_of};
use crate::objects::mentions_placement;

/// A kind and a name. Each is empty if it may be any.
pub(super) type Target = (String, String);

/// One way in which a file comes into a cluster.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    /// It replaces the objects' own.
    pub namespace: Option<String>,
    /// For the objects that name none.
    pub default_namespace: Option<String>,
    pub(super) patched: BTreeSet<Target>,
}

impl Build {
    pub fn namespace_for(&self, own: &str) -> Option<&str> {
        self.namespace
            .as_deref()
            .or(self.default_namespace.as_deref().filter(|_| own.is_empty()))
    }

    /// Whether a patch may change where this object's pods run.
    pub fn patches(&self, kind: &str, name: &str) -> bool {
        self.patched
            .iter()
            .any(|target| ["", kind].contains(&&*target.0) && ["", name].contains(&&*target.1))
    }
}

/// What one entry of `patches` applies to, if it bears on placement. A plain string is a patch, or the name of its file.
pub(super) fn target_of(entry: &Value, folder: &Path) -> Option<Target> {
    let written = entry.as_str().or(entry["patch"].as_str()).or(entry["path"].as_str())?;
    let text = Some(folder.join(written))
        .filter(|file| file.is_file())
        .and_then(|file| text_of(&file))
        .unwrap_or_else(|| written.to_owned());
    if !mentions_placement(&text) {
        return None;
    }
    let own = || {
        json_of_yaml(&text)
            .filter(|_| !text.contains("\n---"))
            .and_then(|json| serde_json::from_str(&json).ok())
    };
    let target = entry.get("target").cloned().or_else(own).unwrap_or_default();
    // A target may be a regular expression.
    let plain = |value: &Value| {
        value
            .as_str()
            .filter(|text| text.chars().all(|c| c.is_alphanumeric() || c == '-'))
            .unwrap_or_default()
            .to_owned()
    };
    Some((
        plain(&target["kind"]),
        plain(target.get("name").unwrap_or(&target["metadata"]["name"])),
    ))
}
