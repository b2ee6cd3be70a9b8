//! What the cluster has beside the snapshot: pods, workloads, budgets and NodePools.

pub mod budgets;
mod node_group;
pub mod objects;
pub mod unseen;
pub mod well_known;
