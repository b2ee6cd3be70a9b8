//! Reading and watching a cluster.

mod backoff;
mod client;
mod collection;
mod live;
mod watch;

pub use client::{Cluster, ClusterError, Typed};
pub use collection::Collection;
pub use live::{Live, Reported};
