//! What an audit can find.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    analysis::{health::Fault, scheduling::reasons::Misfit},
    decision::{Change, Violation},
    matching::Requirement,
    objects::{Node, ObjectRef},
    snapshot::Pool,
    text::{Listing, listing},
};

pub struct Finding {
    pub subject: ObjectRef,
    pub problem: Problem,
    pub pods: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("Would be denied: {} {}", .0.field, .0.text())]
    Denied(Violation),
    #[error("If made again, Usher would {}.", listing(.0))]
    PlacedOtherwise(Vec<Change>),
    #[error(
        "Its stored template is not what Usher would store: Usher would {}. Run `kubectl rollout restart` on it, \
         since applying an unchanged template places nothing.", listing(.0)
    )]
    TemplateDiffers(Vec<Change>),
    #[error("Could not return to node {node:?}: {}. {prospect}.", listing(obstacles))]
    CannotReturn {
        node: String,
        obstacles: Vec<Misfit>,
        prospect: Prospect,
    },
    #[error(
        "Runs on node {0:?} and asks for none of its GPUs or other reserved devices, which keeps the node from \
         scaling down. Restart it once a reserved pool in Enforce mode holds the node."
    )]
    NoGpuOnGpuNode(String),
    #[error("Runs on node {0:?} without what pool {pool:?} requires: {requires}. Restart it once the pool, and a policy that grants it, are in Enforce mode.", pool = .1.name, requires = .1.requires)]
    LacksValues(String, Arc<Pool>),
    #[error("Matches the selector of pool {:?} but lacks its taints ({}), so any pod can land on it. Taint it, or \
         relabel it.", .0.name, listing(&.0.taints))]
    LacksTaints(Arc<Pool>),
    #[error("Is in partition {1:?} of pool {pool:?} by its label, and not by its taints, so it is not kept for that partition. \
             Give it the pool's taints with that value, or relabel it.", pool = .0.name)]
    LacksPartitionsTaint(Arc<Pool>, String),
    #[error("Carries the taints of pool {:?} but misses its selector ({}), so the pool's pods never go there. Label \
         it, or remove the taints.", .0.name, .0.nodes.selector)]
    LacksLabels(Arc<Pool>),
    #[error("Selects {}, which appears only after a node has booted, so an autoscaler cannot grow the pool from zero. \
         Select a label that is declared on the provider's node pool.", listing(.0))]
    LateLabels(Vec<Requirement>),
    #[error("{} The pods that it has left behind, for `usher rebalance` to move: {}.", Fault::Expired(*.0), .1)]
    Expired(Timestamp, Listing),
    #[error(transparent)]
    Rule(Fault),
}

/// What awaits a pod that cannot return to its node.
#[derive(Debug, thiserror::Error)]
pub enum Prospect {
    #[error("Its data is on that node's disk: move the data, or keep the node open to it")]
    LocalData,
    #[error("It would stay Pending, since no node that is open to it can reach its volume {0:?}")]
    VolumeOutOfReach(String),
    #[error("It would stay Pending, since no node is open to it")]
    NoNode,
    #[error("It will move when it is made again")]
    Moves,
}

impl Problem {
    pub fn lacks_taints(pool: &Arc<Pool>, node: &Node) -> Self {
        match pool.partition_of(node) {
            Some(value) if pool.taints.iter().any(|taint| pool.follows_partition(taint)) => {
                Self::LacksPartitionsTaint(pool.clone(), value.to_owned())
            }
            _ => Self::LacksTaints(pool.clone()),
        }
    }

    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Denied(_))
    }

    pub fn code(&self) -> &'static str {
        match self {
            Self::Denied(violation) => violation.code().as_str(),
            Self::PlacedOtherwise(_) | Self::TemplateDiffers(_) => "placed-otherwise",
            Self::CannotReturn { .. } => "cannot-return",
            Self::NoGpuOnGpuNode(_) => "no-gpu-on-gpu-node",
            Self::LacksTaints(_) | Self::LacksPartitionsTaint(..) | Self::LacksLabels(_) => "drifted-node",
            Self::LacksValues(..) => "lacks-requirement",
            Self::LateLabels(_) => "late-label",
            Self::Expired(time, _) => Fault::Expired(*time).names().1,
            Self::Rule(fault) => fault.names().1,
        }
    }
}
