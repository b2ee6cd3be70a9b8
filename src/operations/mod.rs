//! The commands' work that needs more than one reading of the state, or writes to a cluster.

pub mod audit;
pub mod check;
pub mod evict;
pub mod explain;
mod reports;
pub mod status;
mod tenant;
