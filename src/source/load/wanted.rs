//! What a command asks for, and what it gets.

use crate::{
    analysis::{Inventory, InventoryKind},
    objects::{ApiKind, FieldError},
    snapshot::{Options, Store},
};

/// What a command needs beyond pools, policies, namespaces, classes and claims.
#[derive(Default)]
pub struct Wanted<'a> {
    pub nodes: Nodes,
    pub stock: &'a [InventoryKind],
    /// Only this namespace's pods and workloads.
    pub only: Option<&'a str>,
    /// Pools and policies may be absent altogether, as before Usher is installed.
    pub may_lack_crds: bool,
    /// The user may be a tenant of these namespaces. What they may not read is then noted, and no error.
    pub tenant_of: Option<Vec<Option<&'a str>>>,
    /// An object to keep in full.
    pub target: Option<Target<'a>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Nodes {
    #[default]
    No,
    IfAllowed,
    Needed,
}

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub kind: ApiKind,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

#[derive(Default)]
pub struct ClusterState {
    pub store: Store,
    pub inventory: Inventory,
    pub default_namespace: String,
    pub target: Option<String>,
    /// What the user may not read, such as `nodes`.
    pub unseen: Vec<String>,
    /// Usher labels the pods that it answers for.
    pub has_standby: bool,
}

impl<'a> Wanted<'a> {
    /// The nodes and this stock, whether or not Usher is installed.
    pub fn with(stock: &'a [InventoryKind]) -> Self {
        Self {
            nodes: Nodes::Needed,
            stock,
            may_lack_crds: true,
            ..Self::default()
        }
    }

    /// All that decides where a new pod has room.
    pub fn for_moving() -> Self {
        Self::with(&[
            InventoryKind::Pods,
            InventoryKind::Workloads,
            InventoryKind::Volumes,
            InventoryKind::Budgets,
            InventoryKind::LimitRanges,
            InventoryKind::NodeGroups,
        ])
    }
}

impl ClusterState {
    pub fn new(options: Options, default_namespace: &str) -> Self {
        Self {
            store: Store::new(options),
            default_namespace: default_namespace.to_owned(),
            ..Self::default()
        }
    }

    pub fn take_stock(&mut self, group: &str, kind: &str, json: &str, wanted: &Wanted<'_>) -> Result<(), FieldError> {
        let found = wanted
            .stock
            .iter()
            .flat_map(|stock| stock.kinds())
            .find(|known| known.is(group, kind));
        found.map_or(Ok(()), |kind| self.inventory.add(kind, json))
    }

    /// A mistyped name must not pass for a namespace in which all is well.
    pub fn check_namespace(&mut self, only: Option<&str>) -> anyhow::Result<()> {
        let Some(name) = only else { return Ok(()) };
        let is_known = self.store.snapshot().namespaces.contains_key(name)
            || self.inventory.pods.iter().any(|one| one.pod.namespace == name);
        anyhow::ensure!(is_known, "there is no namespace {name:?}; see `kubectl get namespaces`");
        Ok(())
    }

    pub fn has_seen(&self, plural: &str) -> bool {
        !self.unseen.iter().any(|unseen| unseen.starts_with(plural))
    }
}
