//! Workloads, nodes, pools and policies that are out of line.

pub mod checks;
mod finding;

pub use checks::{of_cluster, of_workloads};
pub use finding::{Finding, Problem};
