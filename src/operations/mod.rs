//! The commands' work that takes several requests to a cluster, or writes to one.

pub mod evict;
pub mod reports;
pub mod status;
pub mod tenant;
