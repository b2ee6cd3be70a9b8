//! Reads the state once, from files or from a cluster.

pub mod manifests;
pub mod of_cluster;
pub mod of_files;
pub mod rule_files;
pub mod target;
pub mod wanted;
