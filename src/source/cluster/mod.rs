//! Reading and watching a cluster.

mod backoff;
mod client;
mod collection;
mod connect;
mod contacts;
mod dry_run;
mod installation;
mod kubeconfig;
mod live;
mod mutators;
mod plugin;
mod pods;
mod standby;
mod watch;

pub use client::{Cluster, ClusterError, FIELD_MANAGER, Typed, WATCH_SECONDS, changes_of};
pub use collection::Collection;
pub use dry_run::{AdmissionAnswer, Denial};
pub use installation::{Installation, is_answering};
pub use live::{Live, Reported};
pub use mutators::others_may_change_pods;
pub use standby::{BindingState, StandbyObjects};
