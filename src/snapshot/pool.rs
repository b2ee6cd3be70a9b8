//! A pool, ready for look-up.

use std::fmt;

use serde::Deserialize;

use super::{
    kind::StoredSpec,
    pool_id::{Part, PoolId},
    requires::Requires,
};
use crate::{
    api::{LabelSelector, Mode, PlacementPoolSpec, PoolTaint},
    matching::{
        Labels, NodeSet, Pattern, Relation, Requirement, Taint, Term, Toleration, TolerationSet, affinity::Allowed,
    },
    objects::{FieldError, Node},
};

#[derive(Debug, Default)]
pub struct Pool {
    pub id: PoolId,
    /// The id as users read it. Lists of pools are sorted by it.
    pub name: String,
    pub mode: Mode,
    /// A taint with no value stands for any value.
    pub taints: Vec<Taint>,
    /// One for each taint.
    pub tolerations: Vec<Toleration>,
    /// The nodes that its selector takes in.
    pub nodes: NodeSet,
    pub resources: Vec<Pattern>,
    pub device_classes: Vec<Pattern>,
    pub requires: Requires,
    pub error: Option<FieldError>,
    /// No version of it was ever readable. Its readable taints guard it, and it is never granted.
    pub is_broken: bool,
    /// Set for a whole partitioned pool, which is never granted itself.
    pub partitioning: Option<Partitioning>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partitioning {
    pub label: String,
    /// The key of the taints whose value follows the label.
    pub taint: Option<String>,
}

/// Something that a pod asks for and some pool may be reserved for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need<'a> {
    Resource(&'a str),
    DeviceClass(&'a str),
}

impl<'a> Need<'a> {
    pub const CLASS_PREFIX: &'static str = "deviceclass.resource.kubernetes.io/";

    pub fn of_resource(name: &'a str) -> Self {
        name.strip_prefix(Self::CLASS_PREFIX)
            .map_or(Self::Resource(name), Self::DeviceClass)
    }
}

impl fmt::Display for Need<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource(name) => write!(f, "{}", name.escape_debug()),
            Self::DeviceClass(name) => write!(f, "device class {}", name.escape_debug()),
        }
    }
}

/// Whether a node with these taints is sure to carry a pool's taint.
pub fn carries(taints: &[Taint], pool_taint: &Taint) -> bool {
    taints.iter().any(|taint| {
        taint.key == pool_taint.key
            && taint.effect == pool_taint.effect
            && (pool_taint.value.is_empty() || taint.value == pool_taint.value)
    })
}

impl Pool {
    pub fn compile(name: &str, stored: &StoredSpec<PlacementPoolSpec>) -> Self {
        let mut pool = Self {
            id: PoolId::new(name, Part::Whole),
            name: name.to_owned(),
            error: stored.error().cloned(),
            ..Self::default()
        };
        match stored {
            StoredSpec::Valid(spec) | StoredSpec::Outdated(spec, _) => {
                pool.mode = spec.mode;
                pool.taints = spec.taints.iter().flatten().map(PoolTaint::compile).collect();
                let mut selector = spec.node_selector.compile();
                if let Some(partition) = &spec.partition {
                    let label = partition.node_label.to_string();
                    if !selector.0.iter().any(|own| own.key == label && !own.accepts(None)) {
                        selector.0.push(Requirement::new(&label, Relation::Exists, Vec::new()));
                    }
                    let taint = partition.taint.as_deref().map(str::to_owned);
                    pool.partitioning = Some(Partitioning { label, taint });
                }
                pool.nodes = NodeSet::new(selector);
                if let Some(requires) = &spec.requires {
                    let [runtime_class, scheduler] = [&requires.runtime_class_name, &requires.scheduler_name]
                        .map(|name| name.as_deref().unwrap_or_default().to_owned());
                    pool.requires = Requires {
                        runtime_class,
                        scheduler,
                    };
                }
                if let Some(reserved) = &spec.reserved_for {
                    pool.resources = Pattern::all(reserved.resources.as_deref().unwrap_or_default());
                    pool.device_classes = Pattern::all(reserved.device_classes.as_deref().unwrap_or_default());
                }
            }
            StoredSpec::Invalid(spec, _) => {
                pool.is_broken = true;
                pool.mode = Mode::deserialize(&spec["mode"]).unwrap_or_default();
                let taints = spec["taints"].as_array().into_iter().flatten();
                pool.taints = taints.filter_map(|taint| Taint::deserialize(taint).ok()).collect();
                pool.taints.retain(|taint| !taint.key.is_empty());
                // An unreadable selector stays empty, which takes in every node.
                let selector = LabelSelector::deserialize(&spec["nodeSelector"]).ok();
                let selector = selector.filter(|selector| selector.check("").is_ok());
                pool.nodes = NodeSet::new(selector.unwrap_or_default().compile());
            }
        }
        pool.tolerations = pool.taints.iter().map(Toleration::of_pool_taint).collect();
        pool
    }

    /// Whether the taint's value differs from one partition to the next.
    pub fn follows_partition(&self, taint: &Taint) -> bool {
        self.partitioning
            .as_ref()
            .is_some_and(|by| by.taint.as_ref() == Some(&taint.key))
    }

    /// The value of the label that this pool is partitioned by.
    pub fn partition_of<'a>(&self, node: &'a Node) -> Option<&'a str> {
        node.labels.get(&self.partitioning.as_ref()?.label)
    }

    pub fn blocking_taints(&self) -> impl Iterator<Item = &Taint> + Clone {
        self.taints.iter().filter(|taint| taint.is_blocking())
    }

    pub fn is_guarded(&self) -> bool {
        self.blocking_taints().next().is_some()
    }

    pub fn is_reserved(&self) -> bool {
        !self.resources.is_empty() || !self.device_classes.is_empty()
    }

    pub fn is_reserved_for(&self, need: Need<'_>) -> bool {
        match need {
            Need::Resource(name) => self.resources.iter().any(|pattern| pattern.matches(name)),
            Need::DeviceClass(name) => self.device_classes.iter().any(|pattern| pattern.matches(name)),
        }
    }

    /// What it is reserved for, as patterns.
    pub fn reservations(&self) -> impl Iterator<Item = String> {
        let classes = self
            .device_classes
            .iter()
            .map(|class| Need::DeviceClass(class.as_str()));
        self.resources
            .iter()
            .map(|pattern| Need::Resource(pattern.as_str()))
            .chain(classes)
            .map(|need| need.to_string())
    }

    /// The name of one resource for each of its reservations. A container can ask for a device class by one too.
    pub fn resource_names(&self) -> impl Iterator<Item = String> {
        let classes = self
            .device_classes
            .iter()
            .map(|class| [Need::CLASS_PREFIX, class.as_str()].concat());
        self.resources
            .iter()
            .map(|pattern| pattern.as_str().to_owned())
            .chain(classes)
            .map(|name| name.replace('*', "x"))
    }

    pub fn keeps_others_out(&self) -> bool {
        self.mode == Mode::Enforce && self.is_guarded()
    }

    /// Whether the other's selector takes in every node that its own does.
    pub fn lies_within(&self, other: &Self) -> bool {
        Allowed::by(&Labels::default(), Some(&[Term::of(self.nodes.selector.0.clone())])).lies_within(&other.nodes)
    }

    pub fn is_opened_by(&self, tolerations: &TolerationSet<'_>) -> bool {
        self.blocking_taints().all(|taint| tolerations.opens(taint))
    }

    pub fn has_blocking_taints_of(&self, other: &Self) -> bool {
        other.blocking_taints().all(|taint| carries(&self.taints, taint))
    }

    /// The taints that none of these tolerations opens.
    pub fn taints_apart_from(&self, tolerations: &TolerationSet<'_>) -> Vec<&Taint> {
        self.taints.iter().filter(|taint| !tolerations.opens(taint)).collect()
    }

    pub fn selects(&self, node: &Node) -> bool {
        self.nodes.selector.matches(&node.labels)
    }

    pub fn blocking_taints_are_on(&self, node: &Node) -> bool {
        self.blocking_taints().all(|taint| {
            if taint.value == Taint::EMPTY_VALUE {
                return node.taints.contains(&Taint::bare(&taint.key, taint.effect.clone()));
            }
            carries(&node.taints, taint)
        })
    }

    pub fn taints_are_on(&self, node: &Node) -> bool {
        self.taints.iter().all(|taint| match self.partition_of(node) {
            Some(value) if self.follows_partition(taint) => node.taints.contains(&Taint {
                value: value.to_owned(),
                ..taint.clone()
            }),
            _ => carries(&node.taints, taint),
        })
    }
}
