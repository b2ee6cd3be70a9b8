//! Where objects come from: files, or a cluster's API server.

pub mod cluster;
mod complaints;
pub mod files;

pub use complaints::Complaints;
