//! The JSON Patch that turns a pod's scheduling into another.
//!
//! It mentions only what changes, so fields that Usher does not know survive. Each operation costs the
//! API server about what a whole review costs Usher, so there are few.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::{Value, json};

use super::{append, pointer::Path};
use crate::{
    matching::{Labels, PreferredTerm, Toleration},
    objects::{Pod, Scheduling, UsherAnnotations},
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// The patch as JSON, or `None` if nothing changes. `pointer` is where the pod or template is in its object.
pub fn between(pod: &Pod, after: &Scheduling, pointer: &'static str) -> Option<Vec<u8>> {
    if pod.scheduling == *after {
        return None;
    }
    let mut patch = Builder(Vec::with_capacity(1024));
    let root = Path::Root(pointer);
    let spec = root.field("spec");
    if !pod.layout.spec {
        patch.add(spec, json!({}));
    }
    patch.tolerations(
        &spec.field("tolerations"),
        &pod.scheduling.tolerations,
        &after.tolerations,
    );
    patch.labels(
        &spec.field("nodeSelector"),
        &pod.scheduling.node_selector,
        &after.node_selector,
    );
    patch.affinity(&spec, pod, after);
    patch.priority(&spec, pod, &after.priority_class);
    patch.notes(&root.field("metadata"), pod, &after.annotations);
    patch.finish()
}

/// The JSON of the operations so far.
struct Builder(Vec<u8>);

impl Builder {
    /// In an object, `add` also replaces what is there, null included.
    fn add(&mut self, path: Path<'_>, value: impl Serialize) {
        self.begin(br#"{"op":"add","path":""#, path);
        self.0.extend(br#"","value":"#);
        append(&mut self.0, &value);
        self.0.push(b'}');
    }

    /// Adds a field, together with its parent where that is not there yet.
    fn add_within(&mut self, parent: Path<'_>, is_there: bool, name: &'static str, value: impl Serialize) {
        if is_there {
            self.add(parent.field(name), value)
        } else {
            self.add(parent, BTreeMap::from([(name, value)]))
        }
    }

    fn remove(&mut self, path: Path<'_>) {
        self.begin(br#"{"op":"remove","path":""#, path);
        self.0.extend(br#""}"#);
    }

    fn begin(&mut self, head: &[u8], path: Path<'_>) {
        self.0.push(if self.0.is_empty() { b'[' } else { b',' });
        self.0.extend(head);
        path.write_to(&mut self.0);
    }

    fn finish(mut self) -> Option<Vec<u8>> {
        (!self.0.is_empty()).then(|| {
            self.0.push(b']');
            self.0
        })
    }

    fn set<T: Serialize + PartialEq + ?Sized>(&mut self, path: Path<'_>, before: Option<&T>, after: Option<&T>) {
        match after {
            _ if before == after => {}
            Some(value) => self.add(path, value),
            None => self.remove(path),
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
                (None, Some(new)) => self.add(path.field("-"), new),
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

    fn preferred(&mut self, path: &Path<'_>, before: &[PreferredTerm], after: &[PreferredTerm]) {
        let mut last = None;
        let occurs_later = |item: &PreferredTerm, index| {
            let last: &HashMap<_, _> = last.get_or_insert_with(|| after.iter().zip(0..).collect());
            last.get(item).is_some_and(|&last: &usize| last > index)
        };
        self.list(path, (before, after), PreferredTerm::eq, occurs_later, |_, _, _, _| {});
    }

    fn tolerations(&mut self, path: &Path<'_>, before: &[Toleration], after: &[Toleration]) {
        let mut last = None;
        let occurs_later = |item: &Toleration, index| {
            let untimed = |toleration: &Toleration| Toleration {
                seconds: None,
                ..toleration.clone()
            };
            let last: &HashMap<_, _> = last.get_or_insert_with(|| after.iter().map(untimed).zip(0..).collect());
            last.get(&untimed(item)).is_some_and(|&last: &usize| last > index)
        };
        let differs_only_in_seconds =
            |a: &Toleration, b: &Toleration| a.identity() == b.identity() && a.unknown == b.unknown;
        self.list(
            path,
            (before, after),
            differs_only_in_seconds,
            occurs_later,
            |patch, at, old, new| {
                patch.set(
                    at.field("tolerationSeconds"),
                    old.seconds.as_ref(),
                    new.seconds.as_ref(),
                );
            },
        );
    }

    fn labels(&mut self, path: &Path<'_>, before: &Labels, after: &Labels) {
        if before.is_empty() && !after.is_empty() {
            return self.add(*path, after);
        }
        for key in before
            .keys()
            .chain(after.keys().filter(|key| !before.contains_key(key)))
        {
            self.set(path.key(key), before.get(key), after.get(key));
        }
    }

    fn affinity(&mut self, spec: &Path<'_>, pod: &Pod, after: &Scheduling) {
        let before = &pod.scheduling;
        if before.required == after.required && before.preferred == after.preferred {
            return;
        }
        let affinity = spec.field("affinity");
        let node_affinity = affinity.field("nodeAffinity");
        if !pod.layout.node_affinity {
            let required = after
                .required
                .as_ref()
                .map(|terms| (REQUIRED, json!({"nodeSelectorTerms": terms})));
            let preferred = (!after.preferred.is_empty()).then(|| (PREFERRED, json!(after.preferred)));
            let whole: Value = required.into_iter().chain(preferred).collect();
            return self.add_within(affinity, pod.layout.affinity, "nodeAffinity", whole);
        }
        let required = node_affinity.field(REQUIRED);
        match &after.required {
            _ if before.required == after.required => {}
            // Terms carry their unknown fields along, so the list can be written whole.
            Some(terms) => self.add_within(required, before.required.is_some(), "nodeSelectorTerms", terms),
            None => self.remove(required),
        }
        self.preferred(&node_affinity.field(PREFERRED), &before.preferred, &after.preferred);
    }

    /// The API server refuses a priority that does not match the class, and fills in a missing one.
    fn priority(&mut self, spec: &Path<'_>, pod: &Pod, class: &str) {
        if pod.scheduling.priority_class != class {
            self.add(spec.field("priorityClassName"), class);
            for (key, is_there) in [
                ("priority", pod.layout.priority),
                ("preemptionPolicy", pod.layout.preemption_policy),
            ] {
                if is_there {
                    self.remove(spec.field(key));
                }
            }
        }
    }

    fn notes(&mut self, metadata: &Path<'_>, pod: &Pod, after: &UsherAnnotations) {
        let before = &pod.scheduling.annotations;
        if before == after {
            return;
        }
        if !pod.layout.annotations {
            return self.add_within(*metadata, pod.layout.metadata, "annotations", after);
        }
        let annotations = metadata.field("annotations");
        self.set(
            annotations.field("kube-usher.io~1added"),
            before.added.as_ref(),
            after.added.as_ref(),
        );
        self.set(
            annotations.field("kube-usher.io~1policies"),
            before.policies.as_ref(),
            after.policies.as_ref(),
        );
        self.set(
            annotations.field("kube-usher.io~1pools"),
            before.pools.as_ref(),
            after.pools.as_ref(),
        );
    }
}
