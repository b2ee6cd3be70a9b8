//! What each namespace's object should hold. Only digests are kept, so that memory does not grow with
//! the objects' size.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, Hash, RandomState},
    mem,
    sync::{Arc, LazyLock},
};

use foldhash::HashMap;

use super::rules;
use crate::{
    api::{NamespacePlacementSpec, standby::NamespaceCopy},
    objects::NamespaceAnnotations,
    snapshot::{NamespaceDefaults, NamespaceState, Policy, Share, Snapshot},
    view::published,
};

/// Equal for equal specs, within one process. The key is secret, so no tenant can aim at a collision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest(u64);

fn hash(value: impl Hash) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(value)
}

impl Digest {
    pub fn of(spec: &NamespacePlacementSpec) -> Self {
        Self::of_parts(shared_part(spec), &spec.namespace)
    }

    fn of_parts(shared: u64, namespace: &NamespaceCopy) -> Self {
        Self(hash((shared, namespace)))
    }
}

/// The part that namespaces with the same policies and annotations have in common.
fn shared_part(spec: &NamespacePlacementSpec) -> u64 {
    hash((&spec.summary, &spec.policies, &spec.standby))
}

pub fn spec_of(snapshot: &Snapshot, state: &NamespaceState) -> NamespacePlacementSpec {
    let name = &state.namespace.name;
    let is_exempt = snapshot.options.is_exempt(name);
    let policies = &if is_exempt {
        Vec::new()
    } else {
        snapshot.bound_policies_of(state)
    };
    NamespacePlacementSpec {
        summary: published::summary(policies, &state.defaults, is_exempt),
        policies: policies
            .iter()
            .take(published::MAX_POLICIES)
            .map(|policy| published::of_policy(policy))
            .collect(),
        namespace: copy_of(snapshot, state),
        standby: rules::of_namespace(snapshot, name, policies),
    }
}

fn honoured<'a>(snapshot: &Snapshot, state: &'a NamespaceState) -> Option<&'a NamespaceAnnotations> {
    snapshot
        .options
        .namespace_annotations
        .then_some(&state.namespace.annotations)
}

fn partitions_in<'a>(policy: &Policy, state: &'a NamespaceState) -> Vec<Option<&'a str>> {
    let listed = policy.pools.iter().take_while(|_| policy.has_partitions);
    listed
        .filter_map(|listed| match &listed.share {
            Share::Partition(label) => Some(state.namespace.labels.get(label)),
            Share::Whole | Share::AllPartitions => None,
        })
        .collect()
}

/// With more keys than this, an object holds all of its namespace's labels, which are fewer.
const MAX_LABEL_KEYS: usize = 256;

fn copy_of(snapshot: &Snapshot, state: &NamespaceState) -> NamespaceCopy {
    let namespace = &state.namespace;
    let mut labels = namespace.labels.to_map();
    let mut keys = BTreeSet::new();
    if !snapshot.options.is_exempt(&namespace.name) {
        keys.extend(snapshot.rules.policies.label_keys_of(namespace));
    }
    let keys = (keys.len() <= MAX_LABEL_KEYS).then_some(keys);
    if let Some(keys) = &keys {
        labels.retain(|key, _| keys.contains(key.as_str()));
    }
    NamespaceCopy {
        labels,
        keys: keys.map(|keys| keys.into_iter().map(str::to_owned).collect()),
        annotations: honoured(snapshot, state).map(NamespaceDefaults::by_key),
    }
}

/// How many of the unchecked namespaces one update looks at, so that the next change need not wait long.
const CHECKED_AT_ONCE: usize = 200;

#[derive(Default)]
pub struct Plan {
    snapshot: Arc<Snapshot>,
    /// Namespaces that a change may have reached indirectly, and whose digests may be out of date.
    unchecked: Vec<String>,
    /// The shared part, by a hash of all that it depends on under one set of rules.
    shared: HashMap<u64, u64>,
    /// Terminating namespaces take no new object and no new pod, and are left out.
    pub digests: HashMap<String, Digest>,
}

impl Plan {
    pub fn snapshot(&self) -> &Arc<Snapshot> {
        &self.snapshot
    }

    pub fn is_complete(&self) -> bool {
        self.unchecked.is_empty()
    }

    pub fn is_for(&self, snapshot: &Snapshot) -> bool {
        let own = &self.snapshot;
        self.is_complete() && has_same_rules(own, snapshot) && own.namespaces.ptr_eq(&snapshot.namespaces)
    }

    /// Moves on to this snapshot, and returns the namespaces whose object that may change or drop. The
    /// first update is complete. A later one may need repeating until the plan is.
    pub fn update(&mut self, snapshot: Arc<Snapshot>) -> Vec<String> {
        let before = mem::replace(&mut self.snapshot, snapshot);
        let snapshot = &*self.snapshot;
        if self.is_complete() || !has_same_rules(&before, snapshot) {
            self.shared.clear();
        }
        if concerns_all(&before, snapshot) {
            self.unchecked = self.digests.keys().cloned().collect();
        }
        let mut changed = self
            .unchecked
            .split_off(self.unchecked.len().saturating_sub(CHECKED_AT_ONCE));
        let checked = changed.iter().filter_map(|name| snapshot.namespaces.get(name));
        let checked: Vec<_> = checked.map(Arc::as_ref).collect();
        for state in before.namespaces_not_in(snapshot) {
            let name = &state.namespace.name;
            if snapshot
                .namespaces
                .get(name)
                .is_none_or(|now| now.namespace.is_terminating())
            {
                changed.extend(self.digests.remove_entry(name).map(|(name, _)| name));
            }
        }
        for state in checked.into_iter().chain(touched(&before, snapshot)) {
            let name = &state.namespace.name;
            if state.namespace.is_terminating() {
                continue;
            }
            let policies: Vec<_> = snapshot
                .policies_of(state)
                .map(|policy| (Arc::as_ptr(policy), partitions_in(policy, state)))
                .collect();
            let inputs = hash((policies, honoured(snapshot, state), snapshot.options.is_exempt(name)));
            let part = self
                .shared
                .entry(inputs)
                .or_insert_with(|| shared_part(&spec_of(snapshot, state)));
            let digest = Digest::of_parts(*part, &copy_of(snapshot, state));
            if self.digests.insert(name.clone(), digest) != Some(digest) {
                changed.push(name.clone());
            }
        }
        changed
    }
}

fn has_same_rules(before: &Snapshot, now: &Snapshot) -> bool {
    before.rules.is_same_as(&now.rules) && !concerns_all(before, now)
}

/// Any pool can matter to any namespace, by its taints, and so can a label that a policy newly selects by.
fn concerns_all(before: &Snapshot, now: &Snapshot) -> bool {
    !Arc::ptr_eq(&before.rules.pools, &now.rules.pools)
        || !before.rules.policies.select_by_the_same_keys(&now.rules.policies)
        || !before.device_classes.ptr_eq(&now.device_classes)
        || !before.runtime_classes.ptr_eq(&now.runtime_classes)
        || before.global_default_priority != now.global_default_priority
}

/// The namespaces that have changed, or whose policies or their pools have.
fn touched<'a>(before: &Snapshot, now: &'a Snapshot) -> Vec<&'a NamespaceState> {
    let all = now.namespaces.values().map(Arc::as_ref);
    let mut touched = now.namespaces_not_in(before);
    let (old, new) = (&before.rules.policies, &now.rules.policies);
    if !Arc::ptr_eq(old, new) {
        let differing = old.differing_from(new);
        touched.extend(all.filter(|state| differing.of(&state.namespace).next().is_some()));
    }
    touched
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::snapshot::{Kind, Store};

    fn put(store: &mut Store, kind: Kind, name: &str, spec: &Value) {
        let object = json!({"apiVersion": "kube-usher.io/v1alpha1", "kind": kind.name(), "metadata": {"name": name}, "spec": spec});
        store.insert(name.to_owned(), kind.read(&object.to_string()).unwrap());
    }

    fn with_taint(store: &mut Store, key: &str) -> Arc<Snapshot> {
        let spec =
            json!({"taints": [{"key": key, "effect": "NoSchedule"}], "nodeSelector": {"matchLabels": {key: "x"}}});
        put(store, Kind::Pool, "pool", &spec);
        store.snapshot().into()
    }

    fn afresh(snapshot: &Arc<Snapshot>) -> Plan {
        let mut plan = Plan::default();
        plan.update(snapshot.clone());
        assert!(plan.is_for(snapshot));
        plan
    }

    #[test]
    fn a_namespace_holds_the_keys_of_the_policies_that_it_could_come_to_match() {
        let mut store = Store::default();
        for name in ["red-1", "other"] {
            put(&mut store, Kind::Namespace, name, &json!({}));
        }
        let mut plan = afresh(&store.snapshot().into());
        let selecting = |key: &str| json!({"matchLabels": {key: "x"}});
        for (name, criteria, changed) in [
            (
                "a",
                json!({"namespaceSelector": selecting("team")}),
                &["other", "red-1"][..],
            ),
            (
                "b",
                json!({"namespaceSelector": selecting("team"), "daemonSets": "Only"}),
                &[],
            ),
            (
                "c",
                json!({"namespaceSelector": selecting("stage"), "namespaces": ["red-*"]}),
                &["red-1"],
            ),
        ] {
            put(&mut store, Kind::Policy, name, &json!({"match": criteria}));
            let before = plan.digests.clone();
            plan.update(store.snapshot().into());
            let mut differing: Vec<_> = before
                .keys()
                .filter(|&name| before[name] != plan.digests[name])
                .collect();
            differing.sort();
            assert_eq!(differing, changed, "{name}");
        }
        let snapshot = store.snapshot();
        let keys = |name: &str| Vec::from_iter(copy_of(&snapshot, &snapshot.namespaces[name]).keys.unwrap());
        assert_eq!(keys("red-1"), ["stage", "team"]);
        assert_eq!(keys("other"), ["team"]);
    }

    #[test]
    fn a_pools_change_reaches_its_own_namespaces_first_and_the_others_in_the_end() {
        let mut store = Store::default();
        for number in 0..3 * CHECKED_AT_ONCE {
            put(&mut store, Kind::Namespace, &format!("n{number}"), &json!({}));
        }
        let policy = json!({"match": {"namespaces": ["n7"]}, "pools": [{"name": "pool"}]});
        put(&mut store, Kind::Policy, "policy", &policy);
        let mut plan = afresh(&with_taint(&mut store, "first"));
        plan.update(with_taint(&mut store, "second"));

        let last = with_taint(&mut store, "third");
        let wanted = afresh(&last).digests;
        let mut due = plan.update(last.clone());
        assert!(due.iter().any(|name| name == "n7"));
        assert_eq!(plan.digests["n7"], wanted["n7"]);
        assert_ne!(plan.digests, wanted);
        while !plan.is_for(&last) {
            due.extend(plan.update(last.clone()));
        }
        assert_eq!(plan.digests, wanted);
        assert!(wanted.keys().all(|name| due.contains(name)));
    }
}
