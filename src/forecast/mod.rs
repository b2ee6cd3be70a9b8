//! The only place that predicts a pod: from a manifest, from a workload, or from a pod that runs.
//!
//! ```text
//! manifest, forecaster       the pod that a file, or a running pod's controller, will make
//! next_pod, pod_spec         that pod as the scheduler sees it, and as JSON
//! preview                    what it meets on its way through the API server
//! defaults, limit_ranges     what Kubernetes itself adds to it
//! running, workload          what a prediction starts from, with owner, requests, priority and volumes
//! ```

mod defaults;
mod forecaster;
mod limit_ranges;
mod manifest;
mod next_pod;
mod owner;
mod pod_spec;
mod preview;
mod priority;
mod requests;
mod running;
mod volumes;
mod workload;

pub use defaults::{ResourcePlugin, as_controller_sees};
pub use forecaster::Forecaster;
pub use limit_ranges::LimitRanges;
pub use manifest::Manifest;
pub use next_pod::{Forecast, NextPod, Unknown};
pub use owner::OwnerKind;
pub use pod_spec::{PodSpec, pod_for_dry_run};
pub use preview::{Preview, preview, preview_found};
pub use priority::PodPriority;
pub use running::RunningPod;
pub use volumes::{Volume, Volumes};
pub use workload::Workload;
