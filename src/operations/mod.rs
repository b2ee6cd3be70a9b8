//! The commands' work that takes several requests to a cluster, or writes to one.

pub mod check;
pub mod evict;
pub mod explain;
pub mod reports;
pub mod status;
mod tenant;
