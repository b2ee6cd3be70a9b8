//! The JSON Patch that turns a pod's scheduling into another.
//!
//! Each operation costs the API server about what a whole review costs Usher, so a list is written
//! whole. Its items carry their unknown fields along. `json_patch::diff` would need the whole pod, and
//! compares lists by position.

use json_patch::{
    AddOperation, Patch, PatchOperation, RemoveOperation,
    jsonptr::{Pointer, PointerBuf},
};
use serde_json::{Value, json};

use crate::objects::{Pod, PodCarrier, Scheduling};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn between(pod: &Pod, after: &Scheduling, carrier: PodCarrier) -> Patch {
    let (before, has) = (&pod.scheduling, pod.layout);
    let mut patch = Builder {
        root: Pointer::from_static(carrier.pointer()),
        operations: Vec::new(),
    };
    if !has.spec && before != after {
        patch.add(&["spec"], json!({}));
    }
    if before.tolerations != after.tolerations {
        patch.add(&["spec", "tolerations"], json!(after.tolerations));
    }
    if before.node_selector != after.node_selector {
        patch.add(&["spec", "nodeSelector"], json!(after.node_selector));
    }

    let mut affinity = Vec::new();
    if before.required != after.required {
        match (&before.required, &after.required) {
            (Some(_), Some(terms)) => patch.add(
                &["spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"],
                json!(terms),
            ),
            (_, terms) => affinity.push((
                REQUIRED,
                terms.as_ref().map(|terms| json!({"nodeSelectorTerms": terms})),
            )),
        }
    }
    if before.preferred != after.preferred {
        affinity.push((PREFERRED, Some(json!(after.preferred))));
    }
    patch.set_fields(
        &["spec", "affinity", "nodeAffinity"],
        [has.affinity, has.node_affinity],
        affinity,
    );

    // The API server denies a priority that does not match the class, and fills in a missing one.
    if before.priority_class != after.priority_class {
        patch.add(&["spec", "priorityClassName"], json!(after.priority_class));
        if has.priority {
            patch.remove(&["spec", "priority"]);
        }
        if has.preemption_policy {
            patch.remove(&["spec", "preemptionPolicy"]);
        }
    }

    let pairs = before.annotations.by_key().into_iter().zip(after.annotations.by_key());
    let changed = pairs
        .filter(|(old, new)| old != new)
        .map(|(_, (key, value))| (key, value.map(Value::from)));
    patch.set_fields(
        &["metadata", "annotations"],
        [has.metadata, has.annotations],
        changed.collect(),
    );
    Patch(patch.operations)
}

struct Builder {
    root: &'static Pointer,
    operations: Vec<PatchOperation>,
}

impl Builder {
    fn pointer(&self, path: &[&str]) -> PointerBuf {
        self.root.concat(&PointerBuf::from_tokens(path.iter().copied()))
    }

    /// In an object, `add` also replaces what is there, null included.
    fn add(&mut self, path: &[&str], value: Value) {
        let path = self.pointer(path);
        self.operations.push(PatchOperation::Add(AddOperation { path, value }));
    }

    fn remove(&mut self, path: &[&str]) {
        let path = self.pointer(path);
        self.operations.push(PatchOperation::Remove(RemoveOperation { path }));
    }

    /// Sets or removes fields of an object that, like its parent, may not be there yet.
    fn set_fields(&mut self, path: &[&str], [has_parent, has_object]: [bool; 2], fields: Vec<(&str, Option<Value>)>) {
        if has_object || fields.is_empty() {
            for (name, value) in fields {
                let field = [path, &[name]].concat();
                match value {
                    Some(value) => self.add(&field, value),
                    None => self.remove(&field),
                }
            }
            return;
        }
        let object: Value = fields
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect();
        match path {
            [parent @ .., name] if !has_parent => self.add(parent, Value::from_iter([(*name, object)])),
            _ => self.add(path, object),
        }
    }
}
