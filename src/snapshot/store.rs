//! Takes objects in, and hands snapshots out.

use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;

use super::{
    cluster::{Options, Snapshot},
    kind::{Kind, Object},
    policy::Policy,
    pool::Pool,
    rules::CompiledCache,
};
use crate::api::{PlacementPolicySpec, PlacementPoolSpec};

#[derive(Debug, Default)]
pub struct Store {
    current: Snapshot,
    /// The last time that it was told.
    now: Option<Timestamp>,
    pools: CompiledCache<PlacementPoolSpec, Pool>,
    policies: CompiledCache<PlacementPolicySpec, Policy>,
}

impl Store {
    pub fn new(options: Options) -> Self {
        let mut store = Self::default();
        store.current.options = Arc::new(options);
        store
    }

    /// Adds or replaces an object, and says whether that changed anything that Usher reads.
    pub fn insert(&mut self, key: String, object: Object) -> bool {
        match object {
            Object::Pool(pool) => self.pools.insert(key, *pool),
            Object::Policy(policy) => self.policies.insert(key, *policy),
            other => self.current.insert(key, other),
        }
    }

    pub fn remove(&mut self, kind: Kind, key: &str) -> bool {
        let current = &mut self.current;
        match kind {
            Kind::Pool => self.pools.remove(key),
            Kind::Policy => self.policies.remove(key),
            Kind::Namespace => current.namespaces.remove(key).is_some(),
            Kind::Node => current.remove_node(key),
            Kind::PriorityClass => current.priority_classes.remove(key).is_some(),
            Kind::RuntimeClass => current.runtime_classes.remove(key).is_some(),
            Kind::DeviceClass => current.device_classes.remove(key).is_some(),
            Kind::Claim => current.claims.remove(key).is_some(),
            Kind::ClaimTemplate => current.claim_templates.remove(key).is_some(),
        }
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
            Kind::Pool => Box::new(self.pools.names()),
            Kind::Policy => Box::new(self.policies.names()),
            Kind::Namespace => Box::new(self.current.namespaces.keys()),
            Kind::Node => Box::new(self.current.nodes.keys()),
            Kind::PriorityClass => Box::new(self.current.priority_classes.keys()),
            Kind::RuntimeClass => Box::new(self.current.runtime_classes.keys()),
            Kind::DeviceClass => Box::new(self.current.device_classes.keys()),
            Kind::Claim => Box::new(self.current.claims.keys()),
            Kind::ClaimTemplate => Box::new(self.current.claim_templates.keys()),
        }
    }

    /// Without the policies that have expired by then.
    pub fn snapshot_at(&mut self, now: Timestamp) -> Snapshot {
        self.now = Some(now);
        self.snapshot()
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let current = &mut self.current;
        current.rules.update(&mut self.pools, &mut self.policies);
        if let Some(now) = self.now {
            current.rules.expire(now);
        }
        current.find_default_priority();
        current.clone()
    }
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
        assert!(first.is_same_as(&store.snapshot().rules));
        put(&mut store, Kind::Policy, &policy(2, 7));
        let second = store.snapshot().rules;
        assert!(Arc::ptr_eq(&first.pools, &second.pools) && !first.is_same_as(&second));
    }

    #[test]
    fn a_change_of_a_pool_compiles_only_the_policies_that_list_it() {
        let mut store = Store::default();
        let rule = |kind: Kind, spec| {
            let object = json!({"apiVersion": "kube-usher.io/v1alpha1", "kind": kind.name(), "metadata": {"name": "x"}, "spec": spec});
            kind.read(&object.to_string()).unwrap()
        };
        for name in ["a", "b"] {
            store.insert(name.into(), rule(Kind::Policy, json!({"pools": [{"name": name}]})));
        }
        let mut before = store.snapshot().rules;
        for label in [Some("1"), Some("2"), None] {
            match label {
                Some(label) => store.insert(
                    "b".into(),
                    rule(Kind::Pool, json!({"nodeSelector": {"matchLabels": {"v": label}}})),
                ),
                None => store.remove(Kind::Pool, "b"),
            };
            let after = store.snapshot().rules;
            let compiled = after.policies.not_in(&before.policies);
            assert!(compiled.iter().map(|policy| &policy.name).eq(["b"]));
            let selector = compiled[0]
                .pools
                .first()
                .map(|listed| listed.pool.nodes.selector.to_string());
            assert_eq!(selector, label.map(|label| format!("v={label}")));
            before = after;
        }
    }
}
