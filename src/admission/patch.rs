//! The narrowest JSON Patch that turns a pod's scheduling into another.
//!
//! Whatever does not change is not mentioned, so fields that Usher does not know survive.

use std::collections::HashMap;

use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation};
use serde::Serialize;
use serde_json::{Value, json};

use super::pointer::Path;
use crate::{
    matching::{Labels, Term, Toleration},
    objects::{Notes, Pod, Scheduling},
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// `pointer` is where the pod or template is in its object.
pub fn between(pod: &Pod, after: &Scheduling, pointer: &str) -> Patch {
    let mut patch = Builder(Vec::with_capacity(8));
    if pod.scheduling != *after {
        let root = Path::Root(pointer);
        let spec = root.key("spec");
        if !pod.layout.spec {
            patch.add(spec, json!({}));
        }
        patch.tolerations(&spec.key("tolerations"), &pod.scheduling.tolerations, &after.tolerations);
        patch.labels(&spec.key("nodeSelector"), &pod.scheduling.node_selector, &after.node_selector);
        patch.affinity(&spec, pod, after);
        patch.priority(&spec, pod, &after.priority_class);
        patch.notes(&root.key("metadata"), pod, &after.notes);
    }
    Patch(patch.0)
}

struct Builder(Vec<PatchOperation>);

impl Builder {
    /// In an object, `add` also replaces what is there, null included.
    fn add(&mut self, path: Path<'_>, value: impl Serialize) {
        let value = serde_json::to_value(value).unwrap_or(Value::Null);
        self.0.push(PatchOperation::Add(AddOperation { path: path.to_pointer(), value }));
    }

    fn remove(&mut self, path: Path<'_>) {
        self.0.push(PatchOperation::Remove(RemoveOperation { path: path.to_pointer() }));
    }

    fn set<T: Serialize + PartialEq>(&mut self, parent: &Path<'_>, key: &str, before: Option<&T>, after: Option<&T>) {
        match after {
            _ if before == after => {}
            Some(value) => self.add(parent.key(key), value),
            None => self.remove(parent.key(key)),
        }
    }

    /// Walks both lists at once. An old item that `becomes` the next new one is handed to `edit`; one
    /// that becomes a later one waits while the new ones before it are added; any other is removed.
    fn list<T: Serialize + PartialEq>(
        &mut self,
        path: &Path<'_>,
        (before, after): (&[T], &[T]),
        becomes: impl Fn(&T, &T) -> bool,
        mut becomes_later: impl FnMut(&T, usize) -> bool,
        edit: impl Fn(&mut Self, &Path<'_>, &T, &T),
    ) {
        if before.is_empty() && !after.is_empty() {
            return self.add(*path, after);
        }
        let mut old = before.iter().peekable();
        let mut index = 0;
        loop {
            let at = || path.item(index);
            match (old.peek(), after.get(index)) {
                (None, None) => return,
                (None, Some(new)) => self.add(path.key("-"), new),
                (Some(item), Some(new)) if becomes(item, new) => {
                    if *item != new {
                        edit(self, &at(), item, new);
                    }
                    old.next();
                }
                (Some(item), Some(new)) if becomes_later(item, index) => self.add(at(), new),
                (Some(_), _) => {
                    self.remove(at());
                    old.next();
                    continue;
                }
            }
            index += 1;
        }
    }

    /// For lists whose items are only ever added and removed.
    fn plain_list<T: Serialize + Eq + std::hash::Hash>(&mut self, path: &Path<'_>, before: &[T], after: &[T]) {
        let mut last = None;
        let occurs_later = |item: &T, index| {
            let last: &HashMap<_, _> = last.get_or_insert_with(|| after.iter().zip(0..).collect());
            last.get(item).is_some_and(|&last: &usize| last > index)
        };
        self.list(path, (before, after), T::eq, occurs_later, |_, _, _, _| {});
    }

    fn tolerations(&mut self, path: &Path<'_>, before: &[Toleration], after: &[Toleration]) {
        let mut last = None;
        let occurs_later = |item: &Toleration, index| {
            let untimed = |toleration: &Toleration| Toleration { seconds: None, ..toleration.clone() };
            let last: &HashMap<_, _> = last.get_or_insert_with(|| after.iter().map(untimed).zip(0..).collect());
            last.get(&untimed(item)).is_some_and(|&last: &usize| last > index)
        };
        let differs_only_in_seconds =
            |a: &Toleration, b: &Toleration| a.identity() == b.identity() && a.unknown == b.unknown;
        self.list(path, (before, after), differs_only_in_seconds, occurs_later, |patch, at, old, new| {
            patch.set(at, "tolerationSeconds", old.seconds.as_ref(), new.seconds.as_ref());
        });
    }

    fn labels(&mut self, path: &Path<'_>, before: &Labels, after: &Labels) {
        if before.is_empty() && !after.is_empty() {
            return self.add(*path, after);
        }
        for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
            self.set(path, key, before.get(key), after.get(key));
        }
    }

    fn affinity(&mut self, spec: &Path<'_>, pod: &Pod, after: &Scheduling) {
        let before = &pod.scheduling;
        if before.required == after.required && before.preferred == after.preferred {
            return;
        }
        let affinity = spec.key("affinity");
        let node_affinity = affinity.key("nodeAffinity");
        if !pod.layout.affinity {
            self.add(affinity, json!({"nodeAffinity": {}}));
        } else if !pod.layout.node_affinity {
            self.add(node_affinity, json!({}));
        }
        let required = node_affinity.key(REQUIRED);
        match (&before.required, &after.required) {
            (Some(before), Some(after)) => {
                self.terms(&required.key("nodeSelectorTerms"), before, after);
            }
            (None, Some(terms)) => self.add(required, json!({"nodeSelectorTerms": terms})),
            (Some(_), None) => self.remove(required),
            (None, None) => {}
        }
        self.plain_list(&node_affinity.key(PREFERRED), &before.preferred, &after.preferred);
    }

    fn terms(&mut self, path: &Path<'_>, before: &[Term], after: &[Term]) {
        let grows_into = |old: &Term, new: &Term| {
            new.expressions.starts_with(&old.expressions) && old.fields == new.fields && old.unknown == new.unknown
        };
        // Terms are many only where Usher adds none, and there each grows into its own place or goes.
        let grows_later = |old: &Term, index: usize| {
            after.len() > before.len() && after[index..].iter().any(|new| grows_into(old, new))
        };
        self.list(path, (before, after), grows_into, grows_later, |patch, at, old, new| {
            patch.plain_list(&at.key("matchExpressions"), &old.expressions, &new.expressions);
        });
    }

    /// The API server refuses a priority that does not match the class, and fills in a missing one.
    fn priority(&mut self, spec: &Path<'_>, pod: &Pod, class: &str) {
        if pod.scheduling.priority_class != class {
            self.add(spec.key("priorityClassName"), class);
            for (key, is_there) in
                [("priority", pod.layout.priority), ("preemptionPolicy", pod.layout.preemption_policy)]
            {
                if is_there {
                    self.remove(spec.key(key));
                }
            }
        }
    }

    fn notes(&mut self, metadata: &Path<'_>, pod: &Pod, after: &Notes) {
        let before = &pod.scheduling.notes;
        if before == after {
            return;
        }
        let annotations = metadata.key("annotations");
        if !pod.layout.metadata {
            self.add(*metadata, json!({"annotations": {}}));
        } else if !pod.layout.annotations {
            self.add(annotations, json!({}));
        }
        self.set(&annotations, "kube-usher.io/added", before.added.as_ref(), after.added.as_ref());
        self.set(&annotations, "kube-usher.io/policies", before.policies.as_ref(), after.policies.as_ref());
        self.set(&annotations, "kube-usher.io/pools", before.pools.as_ref(), after.pools.as_ref());
    }
}
