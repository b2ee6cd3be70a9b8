//! Reads the state once, from files or from a cluster, and the manifests that are tried against it.

mod companions;
mod copies;
mod decoded;
mod default_devices;
mod given_files;
mod loader;
mod manifests;
mod of_cluster;
mod of_files;
mod other_kinds;
mod overlay;
mod rule_files;
mod state;
mod target;
mod tests_in_files;
mod wanted;

pub use given_files::Reach;
pub use loader::Loader;
pub use manifests::Manifests;
pub use of_files::{snapshot_of_files, snapshot_of_text};
pub use state::ClusterState;
pub use target::Target;
pub use tests_in_files::{TestFile, read_tests};
pub use wanted::{InventoryPart, Nodes, Wanted};
