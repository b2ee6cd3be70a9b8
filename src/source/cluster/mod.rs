//! Reading and watching a cluster.

mod client;
mod live;
mod resource;
mod watch;

pub use client::{Cluster, ClusterError, PatchKind};
pub use live::{Live, Reported};
pub use resource::Resource;
pub use watch::{Change, follow};
