//! What the cluster has beside the snapshot: pods, workloads, budgets and NodePools.

pub mod budgets;
pub mod families;
pub mod node_group;
pub mod objects;
pub mod quotas;
pub mod unseen;
pub mod volume_limits;
pub mod well_known;
