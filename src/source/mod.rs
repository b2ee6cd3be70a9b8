//! Where objects come from: files, or a cluster's API server.

pub mod cluster;
mod error_dedup;
pub mod files;
pub mod load;

pub use error_dedup::ErrorDedup;
