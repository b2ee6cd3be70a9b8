//! The only place that predicts a pod: from a manifest, from a workload, or from a pod that runs.
//!
//! ```text
//! manifest, successor              the pod that a file, or a running pod's controller, will make
//! preview                          what that pod meets on its way through the API server
//! defaults, limit_ranges           what Kubernetes itself adds to it
//! pod_spec                         the same pod as JSON, for output and for a dry run
//! running, owner, requests,        what a prediction starts from
//! workload, volumes
//! ```

mod defaults;
pub mod manifest;
mod owner;
pub mod pod_spec;
mod preview;
mod priority;
mod requests;
mod running;
pub mod successor;
mod volumes;
mod workload;

pub use defaults::add_daemon_tolerations;
pub use owner::OwnerKind;
pub use preview::{Preview, preview, preview_loose};
pub use priority::PodPriority;
pub use running::RunningPod;
pub use volumes::{Volume, Volumes};
pub use workload::Workload;
