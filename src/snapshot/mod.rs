//! The cluster's state, checked and indexed once, for look-up.
//!
//! A [`Store`] takes objects in as JSON and hands out immutable [`Snapshot`]s. They share structure,
//! so a change to a namespace, node or claim costs one map update. A change to a pool or policy compiles
//! it and indexes the [`Rules`] again, and touches no namespace or node.

mod annotations;
mod cluster;
mod controller;
mod kind;
mod partitions;
mod policies;
mod policy;
mod pool;
mod pool_id;
mod pools;
mod requires;
mod rules;
mod store;

pub use annotations::NamespaceDefaults;
pub use cluster::{NamespaceState, Options, Snapshot, StandbyMode};
pub use controller::DaemonSetController;
pub use kind::{Kind, Object, StoredSpec};
pub use partitions::Partitions;
pub use policy::{Policy, PoolRef, Share};
pub use pool::{Need, Partitioning, Pool, carries};
pub use pool_id::{Part, PoolId, PoolSet};
pub use pools::Pools;
pub use requires::Requires;
pub use rules::Rules;
pub use store::Store;
