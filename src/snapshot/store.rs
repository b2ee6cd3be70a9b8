//! Takes objects in, and hands snapshots out.

use std::{
    collections::{BTreeMap, HashSet},
    mem,
    sync::Arc,
};

use super::{
    cluster::{Options, Snapshot},
    kind::{Kind, Object, StoredSpec},
    rules::Rules,
};
use crate::api::{PlacementPolicySpec, PlacementPoolSpec};

#[derive(Clone, Debug, Default)]
pub struct Store {
    current: Snapshot,
    pools: BTreeMap<String, StoredSpec<PlacementPoolSpec>>,
    policies: BTreeMap<String, StoredSpec<PlacementPolicySpec>>,
    are_rules_outdated: bool,
}

impl Store {
    pub fn new(options: Options) -> Self {
        let mut store = Self::default();
        store.current.options = Arc::new(options);
        store
    }

    /// Adds or replaces an object, and says whether that changed anything that Usher reads.
    pub fn insert(&mut self, key: String, object: Object) -> bool {
        let is_changed = match object {
            Object::Pool(pool) => keep_last_good(&mut self.pools, key, *pool),
            Object::Policy(policy) => keep_last_good(&mut self.policies, key, *policy),
            other => return self.current.insert(key, other),
        };
        self.are_rules_outdated |= is_changed;
        is_changed
    }

    pub fn remove(&mut self, kind: Kind, key: &str) -> bool {
        let current = &mut self.current;
        let was_there = match kind {
            Kind::Pool => self.pools.remove(key).is_some(),
            Kind::Policy => self.policies.remove(key).is_some(),
            Kind::Namespace => current.namespaces.remove(key).is_some(),
            Kind::Node => current.nodes.remove(key).is_some(),
            Kind::PriorityClass => current.priority_classes.remove(key).is_some(),
            Kind::RuntimeClass => current.runtime_classes.remove(key).is_some(),
            Kind::Claim => current.claims.remove(key).is_some(),
            Kind::ClaimTemplate => current.claim_templates.remove(key).is_some(),
        };
        self.are_rules_outdated |= was_there && kind.is_rule();
        was_there
    }

    /// Removes the objects of a kind that a full listing did not hold.
    pub fn retain(&mut self, kind: Kind, listed: &HashSet<String>) {
        let gone: Vec<_> = self.keys(kind).filter(|key| !listed.contains(*key)).cloned().collect();
        for key in gone {
            self.remove(kind, &key);
        }
    }

    fn keys(&self, kind: Kind) -> Box<dyn Iterator<Item = &String> + '_> {
        match kind {
            Kind::Pool => Box::new(self.pools.keys()),
            Kind::Policy => Box::new(self.policies.keys()),
            Kind::Namespace => Box::new(self.current.namespaces.keys()),
            Kind::Node => Box::new(self.current.nodes.keys()),
            Kind::PriorityClass => Box::new(self.current.priority_classes.keys()),
            Kind::RuntimeClass => Box::new(self.current.runtime_classes.keys()),
            Kind::Claim => Box::new(self.current.claims.keys()),
            Kind::ClaimTemplate => Box::new(self.current.claim_templates.keys()),
        }
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let current = &mut self.current;
        if mem::take(&mut self.are_rules_outdated) {
            current.rules = Arc::new(Rules::compile(&self.pools, &self.policies));
            for (_, state) in current.namespaces.iter_mut() {
                Arc::make_mut(state).policies.take();
            }
        }
        // Of several global defaults, the API server takes the lowest.
        let all = current.priority_classes.iter();
        let defaults = all.filter(|(_, class)| class.global_default);
        let lowest = defaults.min_by_key(|(name, class)| (class.value, *name));
        current.global_default_priority = lowest.map(|(name, _)| name.as_str().into());
        current.clone()
    }
}

fn keep_last_good<S: Clone + PartialEq>(
    stored: &mut BTreeMap<String, StoredSpec<S>>,
    name: String,
    arrived: StoredSpec<S>,
) -> bool {
    let next = match (stored.get(&name), arrived) {
        (Some(StoredSpec::Valid(spec) | StoredSpec::Outdated(spec, _)), StoredSpec::Invalid(_, error)) => {
            StoredSpec::Outdated(spec.clone(), error)
        }
        (_, arrived) => arrived,
    };
    let is_changed = stored.get(&name) != Some(&next);
    stored.insert(name, next);
    is_changed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn put(store: &mut Store, kind: Kind, object: &serde_json::Value) -> bool {
        store.insert("x".to_owned(), kind.read(&object.to_string()).unwrap())
    }

    #[test]
    fn a_heartbeat_is_no_change() {
        let mut store = Store::default();
        let node = |beat| json!({"metadata": {"name": "x", "resourceVersion": beat}, "status": {"phase": beat}});
        assert!(put(&mut store, Kind::Node, &node("1")));
        assert!(!put(&mut store, Kind::Node, &node("2")));
    }

    #[test]
    fn only_a_new_spec_builds_the_rules_again() {
        let mut store = Store::default();
        let policy = |precedence, count| {
            json!({"apiVersion": "kube-usher.io/v1alpha1", "kind": "PlacementPolicy", "metadata": {"name": "x"},
                "spec": {"precedence": precedence}, "status": {"matchedNamespaces": count}})
        };
        put(&mut store, Kind::Policy, &policy(1, 0));
        let first = store.snapshot().rules;
        put(&mut store, Kind::Policy, &policy(1, 7));
        put(&mut store, Kind::Namespace, &json!({"metadata": {"name": "x"}}));
        put(&mut store, Kind::Node, &json!({"metadata": {"name": "x"}}));
        assert!(Arc::ptr_eq(&first, &store.snapshot().rules));
        put(&mut store, Kind::Policy, &policy(2, 7));
        assert!(!Arc::ptr_eq(&first, &store.snapshot().rules));
    }
}
