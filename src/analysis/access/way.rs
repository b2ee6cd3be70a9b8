//! One way for a namespace's pods onto some nodes.

use std::{rc::Rc, sync::Arc};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{probe::Probe, sites::Site};
use crate::{
    api::{Attraction, Mode},
    matching::Requirement,
    objects::{Namespace, Node},
    snapshot::{Need, Policy, PoolId, Requires},
    text::listing,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Via {
    Default,
    OptIn,
    Resource,
    Helper,
    DaemonSet,
    Exemption,
    OtherPool,
    Unguarded,
}

/// Why a pod needs no grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Opening {
    #[error("the installation exempts it")]
    Installation,
    #[error("webhook.namespaceSelector leaves it out")]
    Unwatched,
    #[error("nothing confines it")]
    Unconfined,
    #[error("the attraction is {0}")]
    Attraction(Attraction),
    #[error("the pool is in {} mode", .0.as_str())]
    Mode(Mode),
    #[error("the pool has no blocking taint")]
    NoBlockingTaint,
    #[error("the nodes lack the pool's taints")]
    Drift,
    #[error("the nodes have the pool's taints and lack its labels")]
    LackingLabels,
    #[error("no pool has these nodes' taints any more")]
    FormerPool,
    #[error("while Usher is down, by whenUnavailable: AdmitUnplaced")]
    Outage,
}

/// Which of the pool's nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    All,
    SharedWith(PoolId),
    Nodes(Vec<String>),
}

/// A pod that is admitted, and a node that it can land on.
pub struct Witness {
    pub probe: Probe,
    pub site: Rc<Site>,
}

#[derive(Clone)]
pub struct Way {
    /// `None` for the nodes in no pool. A partitioned pool stands for every partition.
    pub pool: Option<PoolId>,
    pub via: Via,
    pub policy: Option<Arc<Policy>>,
    pub opening: Option<Opening>,
    /// The granted pool that holds the same nodes.
    pub through: Option<PoolId>,
    pub extent: Extent,
    /// What the pool requires of the pods that come this way.
    pub asked: Requires,
    pub witness: Rc<Witness>,
    /// When it opens and closes, as policies expire.
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// Whom a way is for. Labels do not count, since a pod's author picks them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pods {
    Any,
    Asking,
    OfDaemonSets,
}

impl Pods {
    pub fn like(probe: &Probe) -> Self {
        if probe.is_daemon_set {
            Self::OfDaemonSets
        } else if probe.asks_for_something() {
            Self::Asking
        } else {
            Self::Any
        }
    }
}

impl Way {
    pub(super) fn new(pool: Option<PoolId>, via: Via, policy: Option<&Arc<Policy>>, witness: Rc<Witness>) -> Self {
        Self {
            pool,
            via,
            policy: policy.cloned(),
            opening: None,
            through: None,
            extent: Extent::All,
            asked: Requires::default(),
            witness,
            from: None,
            until: None,
        }
    }

    pub fn policy_name(&self) -> Option<&str> {
        self.policy.as_ref().map(|policy| &*policy.name)
    }

    pub fn pods(&self) -> Pods {
        Pods::like(&self.witness.probe)
    }

    pub fn is_open_at(&self, time: Option<Timestamp>) -> bool {
        self.from <= time && self.until.is_none_or(|until| time < Some(until))
    }

    /// Usher leaves these pods alone, so any node will do, in whatever pool.
    pub fn is_to_every_node(&self) -> bool {
        self.via == Via::Exemption || self.opening == Some(Opening::Unwatched)
    }

    /// Whether it takes all the other's pods to as many of a pool's nodes.
    pub fn covers(&self, other: &Self) -> bool {
        self.covers_but_for_values(other) && self.asked.is_met_by(&other.asked)
    }

    pub(super) fn covers_but_for_values(&self, other: &Self) -> bool {
        let has_nodes = match (&self.extent, &other.extent) {
            (Extent::Nodes(own), Extent::Nodes(theirs)) => theirs.iter().all(|name| own.contains(name)),
            (own, theirs) => *own == Extent::All || own == theirs,
        };
        has_nodes
            && [Pods::Any, other.pods()].contains(&self.pods())
            && (self.opening != Some(Opening::Outage) || other.opening == self.opening)
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        (&self.pool, self.via, self.policy_name()) == (&other.pool, other.via, other.policy_name())
            && self.covers(other)
            && other.covers(self)
    }

    /// Whether the other, for the same pool or one of its partitions, would tell a reader nothing more.
    pub(super) fn makes_needless(&self, other: &Self) -> bool {
        let is_alike = self.policy_name() == other.policy_name() && self.policy.is_some()
            || (self.via == Via::Unguarded && other.via >= Via::OtherPool)
            || (self.via, self.opening) == (other.via, other.opening) && self.policy.is_none();
        let plainness = |way: &Self| (way.via, way.witness.probe.asks_for_something());
        // A helper is one more way than a request, not a wider one.
        let is_own_way = other.via == Via::Resource && matches!(self.via, Via::Helper | Via::Unguarded);
        is_alike
            && !is_own_way
            && self.covers(other)
            && (plainness(self) <= plainness(other) || self.pool != other.pool || !other.covers(self))
    }

    /// Why it is open, and what a pod must meet to take it.
    pub fn conditions(&self) -> Vec<String> {
        let probe = &self.witness.probe;
        let mut all = Vec::from_iter(self.opening.as_ref().map(Opening::to_string));
        match (&self.extent, &self.through) {
            (Extent::Nodes(names), _) if !names.is_empty() => all.push(format!("on {}", listing(names))),
            (Extent::SharedWith(other), _) => all.push(format!("on the nodes that are also in {other}")),
            (_, Some(other)) => all.push(format!("its nodes are also in {other}")),
            _ => {}
        }
        match self
            .policy
            .as_ref()
            .and_then(|policy| policy.pod_selector())
            .filter(|selector| !selector.0.is_empty())
        {
            Some(selector) => all.push(format!("pods with {selector}")),
            None if !probe.labels.is_empty() => all.push(format!(
                "pods with {}",
                listing(probe.labels.iter().map(|(key, value)| Requirement::equals(key, value)))
            )),
            None => {}
        }
        if probe.is_daemon_set && self.via != Via::DaemonSet {
            all.push("DaemonSets".to_owned());
        }
        let own = self
            .witness
            .site
            .pools
            .iter()
            .find(|pool| self.pool.as_ref().is_some_and(|id| id.object == pool.id.object));
        if let Some(pool) = own.filter(|pool| self.via == Via::Resource && pool.is_reserved()) {
            all.push(format!(
                "pods that ask for {}",
                listing(pool.reservations()).joined_by(" or ")
            ));
        } else if probe.asks_for_something() {
            let needs = probe
                .requests
                .iter()
                .map(|name| Need::of_resource(name))
                .chain(probe.wish.as_deref().map(Need::DeviceClass));
            all.push(format!("pods that ask for {}", listing(needs)));
        }
        if !self.asked.is_empty() {
            all.push(format!("with {}", self.asked));
        }
        if !probe.os.is_empty() {
            all.push(format!("pods for {}", probe.os));
        }
        all.extend(self.from.map(|time| format!("from {time}")));
        all.extend(self.until.map(|time| format!("until {time}")));
        all
    }
}

impl Witness {
    /// For the user to try: the namespace, what to create in it, and the node.
    pub fn to_json(&self, namespace: &Namespace) -> Value {
        let Node {
            name, labels, taints, ..
        } = &self.site.node;
        json!({
            "namespace": {"name": namespace.name, "labels": namespace.labels},
            "manifests": self.probe.manifests(&namespace.name),
            "node": {"name": name, "labels": labels, "taints": taints, "exists": !self.site.known.is_empty()},
        })
    }
}
