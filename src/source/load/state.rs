//! What has been read. Every object enters through `add`, from a file or from a cluster.

use super::wanted::Wanted;
use crate::{
    analysis::Inventory,
    objects::FieldError,
    snapshot::{Kind, Options, Snapshot, Store},
};

#[derive(Default)]
pub struct ClusterState {
    /// Of the store, as it was when the last reading ended.
    pub snapshot: Snapshot,
    pub store: Store,
    pub inventory: Inventory,
    pub default_namespace: String,
    /// The JSON of the object that was wanted in full.
    pub target: Option<String>,
    /// Usher labels the pods that it answers for.
    pub has_standby: bool,
}

impl ClusterState {
    pub(super) fn new(options: Options, default_namespace: &str) -> Self {
        Self {
            store: Store::new(options),
            default_namespace: default_namespace.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, group: &str, kind: &str, json: &str, wanted: &Wanted<'_>) -> Result<(), FieldError> {
        if let Some(kind) = Kind::of(group, kind) {
            self.store.add(kind, json, "default")?;
        }
        if let Some(kind) = wanted.inventory_kind(group, kind) {
            self.inventory.add(kind, json)?;
        }
        Ok(())
    }

    pub(super) fn settled(mut self) -> Self {
        self.inventory.settle();
        self.snapshot = self.store.snapshot();
        self
    }

    /// A mistyped name must not pass for a namespace in which all is well.
    pub fn check_namespace(&self, only: Option<&str>) -> anyhow::Result<()> {
        let Some(name) = only else { return Ok(()) };
        let is_known = self.snapshot.namespaces.contains_key(name)
            || self.inventory.pods.iter().any(|one| one.pod.namespace == name);
        anyhow::ensure!(is_known, "there is no namespace {name:?}; see `kubectl get namespaces`");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::load::wanted::InventoryPart;

    #[test]
    fn a_node_goes_to_the_snapshot_and_its_room_only_to_those_who_want_pods() {
        let node = r#"{"metadata": {"name": "a"}, "status": {"allocatable": {"cpu": "2"}}}"#;
        for (parts, has_room) in [(&[][..], false), (&[InventoryPart::Pods][..], true)] {
            let mut state = ClusterState::new(Options::default(), "default");
            state.add("", "Node", node, &Wanted::of(parts)).unwrap();
            let state = state.settled();
            assert!(state.snapshot.nodes.contains_key("a"));
            assert_eq!(state.inventory.allocatable.contains_key("a"), has_room);
        }
    }
}
