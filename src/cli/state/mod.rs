//! The cluster's state for a command: the flags that say where it is, and reading it once.

mod args;
mod of_cluster;
mod of_files;
mod wanted;

pub use args::{ScopeArgs, StateArgs, runtime};
pub use of_files::read_files;
pub use wanted::{ClusterState, Nodes, Target, Wanted};
