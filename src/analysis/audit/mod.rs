//! Workloads, nodes, pools and policies that are out of line.

pub mod checks;
mod expired;
mod finding;

pub use checks::{of_cluster, of_workloads};
pub use expired::of_expired_policies;
pub use finding::{Finding, Problem};
