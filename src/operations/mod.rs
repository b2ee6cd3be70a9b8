//! The commands' work that needs more than one reading of the state, or writes to a cluster.

pub mod access;
pub mod audit;
pub mod check;
mod cluster_api;
pub mod drain;
pub mod explain;
pub mod rebalance;
mod reports;
pub mod status;
mod tenant;
pub mod test;
mod trial;
