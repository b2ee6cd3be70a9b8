//! Where objects come from: files, or a cluster's API server.

pub mod cluster;
pub mod files;
