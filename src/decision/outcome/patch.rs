//! The JSON Patch that turns a pod's scheduling into another.
//!
//! Operations cost the API server time, so a list is appended to or else written whole, with its items'
//! unknown fields. `json_patch::diff` would need the whole pod, and compares lists by position.

use json_patch::{
    AddOperation, Patch, PatchOperation, RemoveOperation,
    jsonptr::{Pointer, PointerBuf},
};
use serde_json::{Map, Value, json};

use crate::{
    api::SEEN_LABEL,
    matching::Labels,
    objects::{Layout, Pod, PodCarrier, Scheduling},
    snapshot::Snapshot,
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// With `classes`, the fields that must match a class follow it. The API server fills them in only after the first round of webhooks.
pub fn between(pod: &Pod, after: &Scheduling, carrier: PodCarrier, classes: Option<&Snapshot>) -> Patch {
    let (before, has) = (&pod.scheduling, pod.layout);
    let mut patch = Builder {
        root: Pointer::from_static(carrier.pointer()),
        operations: Vec::new(),
    };
    if !has.spec && before != after {
        patch.add(&["spec"], json!({}));
    }
    patch.list(&["spec", "tolerations"], &before.tolerations, &after.tolerations);
    if before.node_selector != after.node_selector {
        patch.add(&["spec", "nodeSelector"], json!(after.node_selector));
    }

    patch.node_affinity(before, after, has);

    if before.priority_class != after.priority_class {
        patch.add(&["spec", "priorityClassName"], json!(after.priority_class));
        match classes.map(|snapshot| snapshot.priority_classes.get(&after.priority_class)) {
            None => {}
            Some(None) => {
                for (field, is_there) in [("priority", has.priority), ("preemptionPolicy", has.preemption_policy)] {
                    if is_there {
                        patch.remove(&["spec", field]);
                    }
                }
            }
            Some(Some(class)) => {
                let policy = class.preemption_policy.as_deref().unwrap_or("PreemptLowerPriority");
                patch.add(&["spec", "priority"], class.value.into());
                patch.add(&["spec", "preemptionPolicy"], policy.into());
            }
        }
    }

    if before.runtime_class != after.runtime_class {
        patch.runtime_class(
            &after.runtime_class,
            has,
            classes.filter(|_| carrier == PodCarrier::Pod),
        );
    }
    if before.scheduler != after.scheduler {
        let name = if after.scheduler.is_empty() {
            Scheduling::DEFAULT_SCHEDULER
        } else {
            &after.scheduler
        };
        patch.add(&["spec", "schedulerName"], name.into());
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

/// Sets the label that tells the API server that Usher has answered. `labels` is `None` with no metadata.
pub fn label_as_seen(Patch(operations): &mut Patch, labels: Option<&Labels>, value: String) {
    let has_metadata = labels.is_some() || operations.iter().any(|operation| operation.path() == "/metadata");
    let has_labels = labels.is_some_and(|labels| !labels.is_empty());
    let mut patch = Builder {
        root: Pointer::root(),
        operations: Vec::new(),
    };
    let label = vec![(SEEN_LABEL, Some(value.into()))];
    patch.set_fields(&["metadata", "labels"], [has_metadata, has_labels], label);
    operations.append(&mut patch.operations);
}

struct Builder {
    root: &'static Pointer,
    operations: Vec<PatchOperation>,
}

impl Builder {
    fn at(&self, path: &[&str]) -> PointerBuf {
        self.root.concat(&PointerBuf::from_tokens(path.iter().copied()))
    }

    /// In an object, `add` also replaces what is there, null included.
    fn add(&mut self, path: &[&str], value: Value) {
        let path = self.at(path);
        self.operations.push(PatchOperation::Add(AddOperation { path, value }));
    }

    fn remove(&mut self, path: &[&str]) {
        let path = self.at(path);
        self.operations.push(PatchOperation::Remove(RemoveOperation { path }));
    }

    fn list<T: PartialEq + serde::Serialize>(&mut self, path: &[&str], old: &[T], new: &[T]) {
        let appended = match new.strip_prefix(old) {
            // The list may be absent from the JSON if it is empty, and then nothing can be appended.
            Some(appended) if !old.is_empty() || new.is_empty() => appended,
            _ => return self.add(path, json!(new)),
        };
        for item in appended {
            self.add(&[path, &["-"]].concat(), json!(item));
        }
    }

    fn runtime_class(&mut self, name: &str, has: Layout, classes: Option<&Snapshot>) {
        let mut fields = vec![("runtimeClassName", (!name.is_empty()).then(|| name.into()))];
        if let Some(snapshot) = classes {
            let amounts = snapshot
                .runtime_classes
                .get(name)
                .into_iter()
                .flat_map(|class| class.overhead.iter());
            let overhead: Map<_, _> = amounts
                .map(|(resource, amount)| (resource.to_owned(), amount.to_string().into()))
                .collect();
            if has.overhead || !overhead.is_empty() {
                fields.push(("overhead", (!overhead.is_empty()).then(|| overhead.into())));
            }
        }
        self.set_fields(&["spec"], [true, true], fields);
    }

    fn node_affinity(&mut self, before: &Scheduling, after: &Scheduling, has: Layout) {
        let at = ["spec", "affinity", "nodeAffinity"];
        let is_bare = |pod: &Scheduling| pod.required.is_none() && pod.preferred.is_empty();
        // What the API server added must leave no trace, not even an empty object.
        let was_placed = before.annotations.placed_by.is_some() && !is_bare(before);
        if was_placed && is_bare(after) && !has.unknown_node_affinity {
            return self.remove(if has.other_affinity { &at } else { &at[..2] });
        }
        let within = |names: &[&'static str]| [&at, names].concat();
        let mut fields = Vec::new();
        match (&before.required, &after.required) {
            (None, None) => {}
            (Some(old), Some(new)) => self.list(&within(&[REQUIRED, "nodeSelectorTerms"]), old, new),
            (None, Some(new)) => fields.push((REQUIRED, Some(json!({"nodeSelectorTerms": new})))),
            (Some(_), None) => fields.push((REQUIRED, None)),
        }
        if has.node_affinity {
            self.list(&within(&[PREFERRED]), &before.preferred, &after.preferred);
        } else if !after.preferred.is_empty() {
            fields.push((PREFERRED, Some(json!(after.preferred))));
        }
        self.set_fields(&at, [has.affinity, has.node_affinity], fields);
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
