//! Reading and watching a cluster.

mod backoff;
mod client;
mod live;
mod reported;
mod resource;
mod watch;

pub use client::{Cluster, ClusterError, PatchKind};
pub use live::Live;
pub use reported::Reported;
pub use resource::Resource;
pub use watch::{Change, follow};
