//! The only place that predicts a pod: from a manifest, from a workload, or from a pod that runs.
//!
//! ```text
//! manifest, forecaster          the pod that a file, or a running pod's controller, will make
//! guess                         why a file does not tell
//! next_pod, pod_spec, dry_run   that pod as the scheduler sees it, as output, and as a request
//! preview                       what it meets on its way through the API server
//! defaults, limit_ranges        what Kubernetes itself adds to it
//! sources, workload             what a prediction starts from, with stateful_set, job, rollout and volumes
//! running                       a stored pod, with its owner, demands, charge and eviction_marks
//! ```

mod charge;
mod defaults;
mod demands;
mod dry_run;
mod eviction_marks;
mod forecaster;
mod guess;
mod host_ports;
mod job;
mod limit_ranges;
mod manifest;
mod next_pod;
mod open_labels;
mod owner;
mod peers;
mod pod_spec;
mod pod_status;
mod pod_volumes;
mod preview;
mod priority;
mod requests;
mod rollout;
mod running;
mod sources;
mod stateful_set;
mod volumes;
mod workload;
mod workload_json;

pub use charge::Charge;
pub use defaults::{ResourcePlugin, add_runtime_class, as_controller_sees};
pub use demands::{Demands, Doubt};
pub use dry_run::{SuccessorSource, pod_for_dry_run};
pub use forecaster::Forecaster;
pub use guess::{Destination, Guess};
pub use host_ports::HostPort;
pub use limit_ranges::LimitRanges;
pub use manifest::Manifest;
pub use next_pod::{Forecast, Lost, NextPod, NoSuccessor, NotAdmitted, Trial, Unknown};
pub use owner::{added_labels, read_labels_of_first_pod};
pub use peers::{PeerRules, PodTerm, Spread};
pub use pod_spec::PodSpec;
pub use preview::{Preview, preview, preview_found};
pub use priority::PodPriority;
pub use rollout::{Rollout, share_of};
pub use running::RunningPod;
pub use sources::Sources;
pub use stateful_set::Revision;
pub use volumes::{Sharing, Volume, Volumes};
pub use workload::Workload;
