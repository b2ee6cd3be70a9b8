//! What a command asks for.

use std::path::PathBuf;

use InventoryPart::{Budgets, Events, LimitRanges, NodeGroups, Pods, Quotas, VolumeLimits, Volumes, Workloads};

use super::target::Target;
use crate::objects::ApiKind;

/// What a command needs beyond pools, policies, namespaces, classes and claims.
#[derive(Default)]
pub struct Wanted<'a> {
    pub nodes: Nodes,
    pub inventory: &'a [InventoryPart],
    /// Only this namespace's pods and workloads.
    pub only: Option<&'a str>,
    /// Pools and policies may be absent altogether, as before Usher is installed.
    pub may_lack_crds: bool,
    /// The user may be a tenant of these namespaces. What they may not read is then noted, and no error.
    pub tenant_of: Option<Vec<Option<&'a str>>>,
    /// An object to keep in full.
    pub target: Option<Target<'a>>,
    /// Files whose objects are laid over the state.
    pub laid_over: &'a [PathBuf],
    /// Pools and policies that are taken out before that.
    pub taken_out: &'a [PathBuf],
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Nodes {
    #[default]
    No,
    IfAllowed,
    Needed,
}

impl<'a> Wanted<'a> {
    /// The nodes and these parts, whether or not Usher is installed.
    pub fn of(inventory: &'a [InventoryPart]) -> Self {
        Self {
            nodes: Nodes::Needed,
            inventory,
            may_lack_crds: true,
            ..Self::default()
        }
    }

    /// The kind, if the inventory is to hold it.
    pub(super) fn inventory_kind(&self, group: &str, name: &str) -> Option<ApiKind> {
        let mut kinds = self.inventory.iter().flat_map(|part| {
            part.listed_kinds()
                .iter()
                .copied()
                .chain(part.kind_read_without_listing())
        });
        kinds.find(|kind| kind.is(group, name))
    }

    /// All that decides where a new pod has room, and with `events` which workloads an outage has hit.
    pub fn for_moving(events: bool) -> Self {
        const ALL: [InventoryPart; 9] = [
            Events,
            Pods,
            Workloads,
            Volumes,
            Budgets,
            LimitRanges,
            NodeGroups,
            Quotas,
            VolumeLimits,
        ];
        Self::of(if events { &ALL } else { &ALL[1..] })
    }
}

/// A command reads only the parts of an inventory that it needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InventoryPart {
    /// With the nodes' room.
    Pods,
    Workloads,
    Volumes,
    Budgets,
    LimitRanges,
    /// The same, for a command that goes only by the devices that they give.
    DefaultDevices,
    NodeGroups,
    Quotas,
    VolumeLimits,
    /// Those that say that a controller could not make a pod.
    Events,
}

impl InventoryPart {
    /// What a cluster is asked for.
    pub(super) fn listed_kinds(self) -> &'static [ApiKind] {
        match self {
            Self::Pods => &[ApiKind::POD],
            Self::Workloads => &ApiKind::WORKLOADS,
            Self::Volumes => &[ApiKind::VOLUME],
            Self::Budgets => &[ApiKind::BUDGET],
            Self::LimitRanges | Self::DefaultDevices => &[ApiKind::LIMIT_RANGE],
            Self::NodeGroups => &[ApiKind::NODE_POOL],
            Self::Quotas => &[ApiKind::QUOTA],
            Self::VolumeLimits => &[ApiKind::CSI_NODE, ApiKind::VOLUME_CLAIM],
            Self::Events => &[ApiKind::EVENT],
        }
    }

    /// Nodes come from the listing for the snapshot. Claims come only from files, where a volume may not name its own.
    fn kind_read_without_listing(self) -> Option<ApiKind> {
        match self {
            Self::Pods => Some(ApiKind::NODE),
            Self::Volumes => Some(ApiKind::VOLUME_CLAIM),
            _ => None,
        }
    }
}
