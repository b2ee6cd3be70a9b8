//! Why a field is a violation. Each text follows the field's path, and ends with the remedy.

use std::{fmt, sync::Arc};

use super::{code::Code, namespace_effect::NamespaceEffect};
use crate::{
    matching::{
        Pattern, Requirement, Taint, Toleration, TolerationDuration,
        affinity::{MAX_ADDED_BYTES, MAX_TERMS},
    },
    objects::FieldError,
    snapshot::{Kind, NamespaceDefaults, Pool, Requires},
    text::{Listing, and_more, listing},
};

const DEBUG_HINT: &str = " For `kubectl debug node`, use an exempt namespace, such as `-n kube-system`. For a node in \
                          no pool, a namespace with no policy will do.";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Cause {
    #[error(
        "has no key, so it tolerates the taints of every pool, which PlacementPolicy {policy:?} forbids. \
         Name the taint's key, or remove the toleration.{}", if *is_pinned { DEBUG_HINT } else { "" }
    )]
    Keyless { policy: String, is_pinned: bool },
    #[error("tolerates {taint}, which opens pool {:?}{}{remedy}", pool.name, and_more(*further_pools))]
    OpensPool {
        taint: Taint,
        pool: Arc<Pool>,
        further_pools: usize,
        remedy: Box<WayIn>,
    },
    #[error("also opens pool {:?}, which is not granted, and an update cannot add the affinity that keeps the pod \
         out of it. Create the pod with this toleration instead.", pool.name)]
    OpensUnfencedPool { pool: Arc<Pool> },
    /// With no policy, the list is the namespace's.
    #[error("tolerates {toleration}, and {} allows: {allowed}. Remove or narrow the toleration, or have it allowed.",
        owner_of_list(policy.as_deref()))]
    NotAllowed {
        toleration: Toleration,
        policy: Option<String>,
        allowed: Listing,
    },
    #[error(
        "lets the pod stay {duration} under a NoExecute taint, and PlacementPolicy {policy:?} allows {limit}s. \
         Give it the effect NoSchedule, or NoExecute with tolerationSeconds of {limit} or less."
    )]
    TooLong {
        duration: TolerationDuration,
        limit: i64,
        policy: String,
    },
    #[error("lets the pod stay {0}, in place of the injected toleration {1}. Leave that one first and unchanged.")]
    OutlastsInjected(TolerationDuration, Toleration),
    #[error("has {1} more with this fault.")]
    More(Code, usize),
    #[error(
        "asks for {needs}, and namespace {namespace:?} is granted no pool for that. Remove the request, or list \
         one of these pools in a PlacementPolicy for this namespace: {}.",
        listing(names(pools))
    )]
    NoPoolGranted {
        needs: Listing,
        namespace: String,
        pools: Vec<Arc<Pool>>,
    },
    #[error(
        "asks for {needs}, and it has not opted in to a pool for that. Tolerate the taint or select the labels of one \
         of these opt-in pools, or remove optIn from the policy: {}.", listing(pools.iter().map(|pool| format!("{} ({})", pool.name, listing(&pool.taints))))
    )]
    NotOptedIn { needs: Listing, pools: Vec<Arc<Pool>> },
    #[error(
        "is under PlacementPolicy {policy:?}, which lists pool {pool:?}, and no such pool can be read. \
         Create or fix the PlacementPool, or remove it from the policy."
    )]
    MissingPool { policy: String, pool: String },
    #[error(
        "lists pool {pool:?}, which does not exist. Create it: in Enforce mode the policy's pods are denied \
         until then."
    )]
    ListsMissingPool { pool: String },
    #[error("names {kind} {1:?}, which cannot be found, and the pod's pool depends on its device class. \
         Create it first. Helm sends it after a Pod or DaemonSet, so annotate it with \
         `helm.sh/hook: pre-install,pre-upgrade`.", kind = .0.name())]
    MissingClaim(Kind, String),
    #[error(
        "sets {key} to {own:?}, and the node-selector annotation of namespace {namespace:?} demands \
         {demanded:?}. Remove that label from the pod's selector."
    )]
    ConflictsWithNamespace {
        key: String,
        own: String,
        demanded: String,
        namespace: String,
    },
    #[error(
        "leaves no node, so the pod would be Pending for ever: it {0}. Remove the conflicting requirement, \
         or use a pool that has such nodes: opt in to it, or have it granted to this namespace."
    )]
    NoNodeLeft(Constraint),
    #[error(
        "contradicts {0}, which RuntimeClass {1:?} demands, so Kubernetes itself denies the pod. Remove that label \
         from the pod's selector, or use another class."
    )]
    ConflictsWithRuntimeClass(Requirement, String),
    #[error("leaves no node but those of a reserved pool: {0}. {remedy}.", remedy = .0.remedy())]
    OnlyReservedNodesLeft(Unrequested),
    #[error(
        "would need more than {MAX_TERMS} terms to keep the pod to its pools. Use fewer terms, such as one \
         with several values, or select the pool yourself in each."
    )]
    TooManyTerms,
    #[error(
        "would grow by over {} KiB to keep the pod to its pools. Use fewer values, or select the pool yourself in \
         each term.", MAX_ADDED_BYTES >> 10
    )]
    TooMuchToAdd,
    #[error("takes too long to compare with the pod's pools. Use fewer terms, requirements or values.")]
    TooHardToProve,
    #[error(
        "has over {} MiB of tolerations, node selector and node affinity, which is too much for Usher to add to. \
         Use fewer.", .0 >> 20
    )]
    TooLargeToPlace(usize),
    #[error(
        "lists pools whose selectors need {0} terms even when merged, and Usher makes at most {MAX_TERMS}, so pods \
         that select no pool themselves are denied. Tell the pools apart by the values of one label, or list fewer."
    )]
    ListsTooManyPools(usize),
    #[error("asks for more than {0} resources and device classes that pools are reserved for. Ask for fewer.")]
    TooManyNeeds(usize),
    #[error("names more than {0} partitions of pools. Tolerate fewer.")]
    TooManyPartitions(usize),
    #[error("{}", if .0.partitioning.is_some() {
        format!("lists the partitioned pool {:?} and names no partition, so it grants nothing. Give the entry partitionFrom or allPartitions.", .0.name)
    } else {
        format!("takes a partition from pool {:?}, which has none, so it grants nothing. Give the pool a partition, or remove partitionFrom.", .0.name)
    })]
    NoPartitionNamed(Arc<Pool>),
    #[error("names node {0:?}, {1}. {remedy}{DEBUG_HINT}", remedy = .1.remedy())]
    NodeNotAllowed(String, Obstacle),
    #[error(
        "names node {0:?}, {1}. Run `kubectl rollout restart` on the DaemonSet so that Usher places its \
         template, or exempt it."
    )]
    DaemonNodeNotAllowed(String, Obstacle),
    #[error(
        "is {class:?}, and PlacementPolicy {policy:?} allows: {allowed}. Use one of those, or leave the field out."
    )]
    PriorityNotAllowed {
        class: String,
        policy: String,
        allowed: Listing,
    },
    #[error(
        "lacks {0}, which Usher adds. A later webhook removed it, the mutating webhook was not called, or a \
         policy has just changed: try again, then check the cluster's other webhooks."
    )]
    NotPlaced(Addition),
    #[error("has a placement from Usher that is out of date, since a pool or policy has just changed: try again.")]
    PlacedBeforeChange,
    #[error("is {own:?}, and its pool {:?} requires {asked}. Leave the field out, and Usher sets it.", pool.name)]
    NamesOtherValue {
        own: String,
        pool: Arc<Pool>,
        asked: Requires,
    },
    #[error("skips the scheduler {1:?}, which its pool {pool:?} requires. Select the node by its label kubernetes.io/hostname instead.", pool = .0.name)]
    SkipsScheduler(Arc<Pool>, String),
    #[error("opens pool {:?}, which requires {}, and an update cannot give a pod that. Create the pod with this toleration instead.", .0.name, .0.requires)]
    OpensUnmetPool(Arc<Pool>),
    #[error("names node {0:?}, whose pool {pool:?} requires {requires}. A binding does not show the pod, so only a scheduler that may bind in every namespace can put one there.", pool = .1.name, requires = .1.requires)]
    BindsPastRequirement(String, Arc<Pool>),
    #[error("lists the pools {:?} and {:?}, which require different values: {} and {}. A pod that names none goes only to the pools that agree with the first. Make one of them optIn, or list it in a policy of its own.", .0.name, .1.name, .0.requires, .1.requires)]
    ListsDisagreeingPools(Arc<Pool>, Arc<Pool>),
    #[error("{namespace:?} has a malformed annotation ({error}). Fix or remove the annotation.")]
    BadAnnotation { namespace: String, error: FieldError },
    #[error("cannot be decided: {0}. Try again; if it lasts, read Usher's log.")]
    LookupFailed(String),
    #[error("names more than {0} objects that Usher has not seen. Create them first, or name fewer.")]
    TooManyLookups(usize),
    #[error("is under PlacementPolicy {policy:?}, which cannot be read ({error}). Fix or delete the policy.")]
    UnreadablePolicy { policy: String, error: FieldError },
    #[error("is invalid: {0}.")]
    InvalidRule(String),
    #[error("would be denied by Kubernetes itself: {0}.")]
    InvalidToleration(String),
    #[error(
        "{pool:?} is listed by PlacementPolicy {}. Remove the pool there first.",
        listing(policies)
    )]
    PoolInUse { pool: String, policies: Vec<String> },
    #[error("is invalid: {0}. Fix this field.")]
    InvalidPod(String),
    #[error(
        "names node {node:?}, which is kept for pool {:?}; namespace {namespace:?} is granted: {granted}. Bind the pod \
         to another node, or list the pool in a PlacementPolicy for this namespace.", pool.name
    )]
    BindsToPool {
        node: String,
        pool: Arc<Pool>,
        namespace: String,
        granted: Listing,
    },
    #[error(
        "names node {0:?}, which does not exist, so Usher cannot check which pool it is in. Bind the pod once the node has joined."
    )]
    BindsToUnknownNode(String),
    #[error(
        "would make this namespace {0}. Ask a cluster administrator to make the change, or to bind you to Usher's \
         ClusterRole for namespace provisioners."
    )]
    ChangesNamespace(NamespaceEffect),
}

/// The end of the sentence about a toleration that opens a pool, and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
pub enum WayIn {
    #[error(
        "; namespace {namespace:?} is granted{}. Remove the toleration, or list the pool in a PlacementPolicy for \
         this namespace.", granted.as_ref().map_or(" no pool".to_owned(), |pools| format!(": {pools}"))
    )]
    Grant {
        namespace: String,
        granted: Option<Listing>,
    },
    #[error("; {0}. {remedy}, or remove the toleration.", remedy = .0.remedy())]
    Request(Unrequested),
    #[error(". Remove the toleration.{DEBUG_HINT}")]
    Elsewhere,
}

/// A reserved pool that a policy lists, and whose resources the pod does not ask for.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the namespace has pool {:?}, but the pod requests nothing that it is reserved for", pool.name)]
pub struct Unrequested {
    pub pool: Arc<Pool>,
    pub policy: String,
    pub is_without_request: bool,
}

impl Unrequested {
    pub fn remedy(&self) -> String {
        let Self { pool, policy, .. } = self;
        let reserved = listing(pool.resources.iter().chain(&pool.device_classes).map(Pattern::as_str));
        if self.is_without_request {
            format!(
                "Request one of {reserved}, or opt in with the nodeSelector {}",
                pool.nodes.selector
            )
        } else {
            format!(
                "Request one of {reserved}, or have `withoutRequest: true` set on the pool in PlacementPolicy {policy:?}"
            )
        }
    }
}

/// Where the pod's node must be.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Constraint {
    #[error("must run in pool {}", with_selectors(pools))]
    Inside { pools: Vec<Arc<Pool>>, policy: String },
    #[error("must stay out of pool {}", with_selectors(.0))]
    Outside(Vec<Arc<Pool>>),
    #[error("must stay out of pool {:?} ({}), which requires {}", .0.name, .0.nodes.selector, .0.requires)]
    Lacking(Arc<Pool>),
}

/// What keeps a pod from the node that it names.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("whose taint {0} belongs to pool {pool:?} and is not tolerated", pool = .1.name)]
    Taint(Taint, Arc<Pool>),
    #[error("but the pod {0}")]
    Unmet(Constraint),
    #[error("which does not exist, so Usher cannot check which pool it is in")]
    NoSuchNode,
    #[error("which is reserved: {0}")]
    Unrequested(Unrequested),
}

impl Obstacle {
    pub fn remedy(&self) -> String {
        match self {
            Self::Unrequested(unrequested) => unrequested.remedy() + ".",
            Self::Unmet(Constraint::Lacking(_)) => {
                "Give the pod what that pool requires, or let the scheduler choose.".to_owned()
            }
            _ => "Let the scheduler choose, or have the node's pool granted to this namespace.".to_owned(),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Addition {
    #[error("the toleration {0}")]
    Toleration(Toleration),
    #[error("{0}={1}")]
    NodeLabel(String, String),
    #[error("the required terms for its pools")]
    RequiredTerms,
    #[error("{0}")]
    Values(Requires),
    #[error("the class {0:?}")]
    PriorityClass(String),
}

impl Cause {
    pub fn code(&self) -> Code {
        match self {
            Self::Keyless { .. } => Code::BroadToleration,
            Self::NamesOtherValue { .. }
            | Self::SkipsScheduler(..)
            | Self::OpensUnmetPool(_)
            | Self::NoNodeLeft(Constraint::Lacking(_))
            | Self::NodeNotAllowed(_, Obstacle::Unmet(Constraint::Lacking(_)))
            | Self::DaemonNodeNotAllowed(_, Obstacle::Unmet(Constraint::Lacking(_))) => Code::RequirementNotMet,
            Self::OpensPool { .. } | Self::OpensUnfencedPool { .. } => Code::PoolNotGranted,
            Self::NotAllowed { .. } => Code::TolerationNotAllowed,
            Self::TooLong { .. } | Self::OutlastsInjected(..) => Code::TolerationTooLong,
            Self::More(code, _) => *code,
            Self::NoPoolGranted { .. } | Self::NotOptedIn { .. } => Code::NoPoolForResource,
            Self::MissingPool { .. } | Self::ListsMissingPool { .. } => Code::MissingPool,
            Self::MissingClaim(..) => Code::MissingClaim,
            Self::ConflictsWithNamespace { .. }
            | Self::ConflictsWithRuntimeClass(..)
            | Self::NoNodeLeft(_)
            | Self::OnlyReservedNodesLeft(_) => Code::ConflictingAffinity,
            Self::TooManyTerms
            | Self::TooMuchToAdd
            | Self::TooHardToProve
            | Self::TooLargeToPlace(_)
            | Self::ListsTooManyPools(_)
            | Self::TooManyPartitions(_)
            | Self::TooManyNeeds(_) => Code::TooComplex,
            Self::NodeNotAllowed(..) | Self::DaemonNodeNotAllowed(..) => Code::NodeNotAllowed,
            Self::PriorityNotAllowed { .. } => Code::PriorityNotAllowed,
            Self::NotPlaced(_) | Self::PlacedBeforeChange => Code::NotPlaced,
            Self::BadAnnotation { .. } => Code::BadAnnotation,
            Self::LookupFailed(_) | Self::TooManyLookups(_) => Code::LookupFailed,
            Self::UnreadablePolicy { .. }
            | Self::InvalidRule(_)
            | Self::NoPartitionNamed(_)
            | Self::ListsDisagreeingPools(..) => Code::InvalidPolicy,
            Self::InvalidToleration(_) => Code::InvalidToleration,
            Self::PoolInUse { .. } => Code::PoolInUse,
            Self::InvalidPod(_) => Code::Unreadable,
            Self::BindsToPool { .. } | Self::BindsToUnknownNode(_) | Self::BindsPastRequirement(..) => {
                Code::BindingNotAllowed
            }
            Self::ChangesNamespace(_) => Code::NamespaceChangeNotAllowed,
        }
    }

    /// The policy whose rule is broken, if it is a policy's, and the pools concerned.
    pub fn policy_and_pools(&self) -> (Option<&str>, Vec<&str>) {
        match self {
            Self::Keyless { policy, .. }
            | Self::TooLong { policy, .. }
            | Self::PriorityNotAllowed { policy, .. }
            | Self::UnreadablePolicy { policy, .. } => (Some(policy), Vec::new()),
            Self::NotAllowed { policy, .. } => (policy.as_deref(), Vec::new()),
            Self::MissingPool { policy, pool } => (Some(policy), vec![pool]),
            Self::PoolInUse { pool, policies } => (policies.first().map(String::as_str), vec![pool]),
            Self::OpensPool { pool, .. }
            | Self::OpensUnfencedPool { pool }
            | Self::BindsToPool { pool, .. }
            | Self::NamesOtherValue { pool, .. }
            | Self::SkipsScheduler(pool, _)
            | Self::OpensUnmetPool(pool)
            | Self::BindsPastRequirement(_, pool) => (None, vec![&pool.name]),
            Self::NoPoolGranted { pools, .. } | Self::NotOptedIn { pools, .. } => (None, names(pools).collect()),
            Self::OnlyReservedNodesLeft(Unrequested { pool, policy, .. }) => (Some(policy), vec![&pool.name]),
            Self::ChangesNamespace(effect) => effect.policy_and_pools(),
            Self::NoNodeLeft(unmet) => unmet.policy_and_pools(),
            Self::NodeNotAllowed(_, obstacle) | Self::DaemonNodeNotAllowed(_, obstacle) => match obstacle {
                Obstacle::Taint(_, pool) => (None, vec![&pool.name]),
                Obstacle::Unmet(unmet) => unmet.policy_and_pools(),
                Obstacle::Unrequested(Unrequested { pool, policy, .. }) => (Some(policy), vec![&pool.name]),
                Obstacle::NoSuchNode => (None, Vec::new()),
            },
            _ => (None, Vec::new()),
        }
    }
}

impl Constraint {
    fn policy_and_pools(&self) -> (Option<&str>, Vec<&str>) {
        match self {
            Self::Inside { pools, policy } => (Some(policy), names(pools).collect()),
            Self::Outside(pools) => (None, names(pools).collect()),
            Self::Lacking(pool) => (None, vec![&pool.name]),
        }
    }
}

fn names(pools: &[Arc<Pool>]) -> impl Iterator<Item = &str> {
    pools.iter().map(|pool| pool.name.as_str())
}

fn with_selectors(pools: &[Arc<Pool>]) -> Listing {
    listing(
        pools
            .iter()
            .map(|pool| fmt::from_fn(|f| write!(f, "{:?} ({})", pool.name, pool.nodes.selector))),
    )
}

fn owner_of_list(policy: Option<&str>) -> String {
    match policy {
        Some(policy) => format!("PlacementPolicy {policy:?}"),
        None => format!("the namespace's annotation {}", NamespaceDefaults::WHITELIST),
    }
}
