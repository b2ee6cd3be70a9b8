//! Finds the pod specs in an object of any kind, by their shape.

use std::collections::BTreeMap;

use memchr::memmem;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::text::printable;

/// These describe, patch or count pods, or have tolerations that are not a pod's.
const GROUPS_WITHOUT_PODS: [&str; 9] = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "gatekeeper.sh",
    "kube-usher.io",
    "kueue.x-k8s.io",
    "kyverno.io",
    "metrics.k8s.io",
    "node.k8s.io",
    "resource.k8s.io",
];
/// A schema's defaults and examples are no pod spec, nor is what a controller reports.
const NOT_SEARCHED: [&str; 5] = ["openAPIV3Schema", "status", "metadata", "containers", "initContainers"];
const MAX_DEPTH: usize = 120;

type Fields<'a> = BTreeMap<String, &'a RawValue>;

pub struct FoundSpec {
    /// Such as `spec.tasks[0].template.spec`.
    pub path: String,
    /// It has tolerations and no containers, so some controller makes the rest of the pod.
    pub is_loose: bool,
    /// A pod with this spec.
    pub pod_json: String,
}

#[derive(Default)]
pub struct Search {
    pub found: Vec<FoundSpec>,
    /// Some part of the object was too deep or too large to search.
    pub is_cut_short: bool,
    bytes_left: usize,
}

impl Search {
    /// Each level of nesting reads its text again, which `max_bytes` bounds.
    pub fn of(group: &str, json: &str, max_bytes: usize) -> Self {
        let mut search = Self {
            bytes_left: max_bytes,
            ..Self::default()
        };
        let is_within = |parent: &&str| {
            group
                .strip_suffix(parent)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        if !GROUPS_WITHOUT_PODS.iter().any(is_within) {
            search.visit(json, "", None, 0);
        }
        search
    }

    fn visit(&mut self, json: &str, path: &str, metadata: Option<&RawValue>, depth: usize) {
        let mentions = |word: &&str| memmem::find(json.as_bytes(), word.as_bytes()).is_some();
        if !["containers", "tolerations", "\\u"].iter().any(mentions) {
            return;
        }
        if depth > MAX_DEPTH || json.len() > self.bytes_left {
            self.is_cut_short = true;
            return;
        }
        self.bytes_left -= json.len();
        if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
            for (index, item) in items.iter().enumerate() {
                self.visit(item.get(), &format!("{path}[{index}]"), None, depth + 1);
            }
        } else if let Ok(fields) = serde_json::from_str::<Fields<'_>>(json) {
            self.found.extend(spec_in(&fields, json, path, metadata));
            for (name, value) in fields.iter().filter(|(name, _)| !NOT_SEARCHED.contains(&name.as_str())) {
                let dot = if path.is_empty() { "" } else { "." };
                // The object's own labels are not its pods'.
                let beside = if name == "spec" && depth > 0 {
                    fields.get("metadata").copied()
                } else {
                    None
                };
                self.visit(
                    value.get(),
                    &format!("{path}{dot}{}", printable(&format!("{name:.253}"))),
                    beside,
                    depth + 1,
                );
            }
        }
    }
}

fn spec_in(fields: &Fields<'_>, json: &str, path: &str, metadata: Option<&RawValue>) -> Option<FoundSpec> {
    #[derive(Deserialize)]
    struct Container {
        name: Option<IgnoredAny>,
        image: Option<IgnoredAny>,
    }
    let list = |name: &str| {
        fields
            .get(name)
            .and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list.get()).ok())
    };
    let objects = |name| {
        list(name)
            .into_iter()
            .flatten()
            .filter(|item| item.get().starts_with('{'))
    };
    let is_container = |item: &RawValue| {
        serde_json::from_str::<Container>(item.get()).is_ok_and(|one| one.name.or(one.image).is_some())
    };
    let is_loose = !objects("containers").any(is_container);
    let spec = if is_loose {
        objects("tolerations").next()?;
        &loose_spec(fields)
    } else {
        json
    };
    let metadata = metadata.map(RawValue::get).filter(|text| text.starts_with('{'));
    Some(FoundSpec {
        path: path.to_owned(),
        is_loose,
        pod_json: format!(r#"{{"metadata":{},"spec":{spec}}}"#, metadata.unwrap_or("{}")),
    })
}

/// The neighbours of loose tolerations count only where they look like a pod's.
fn loose_spec(fields: &Fields<'_>) -> String {
    let is_pods = |(name, value): &(&String, &&RawValue)| match name.as_str() {
        "tolerations" => true,
        "nodeSelector" => serde_json::from_str::<BTreeMap<String, String>>(value.get()).is_ok(),
        "affinity" => value.get().starts_with('{'),
        "priorityClassName" | "runtimeClassName" => value.get().starts_with('"'),
        _ => false,
    };
    serde_json::to_string(&fields.iter().filter(is_pods).collect::<BTreeMap<_, _>>()).unwrap_or_default()
}
