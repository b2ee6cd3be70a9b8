//! Usher gives Kubernetes pods the toleration and the matching node affinity for their pool.
//!
//! The library is the `usher` program ([`run`]) and its webhook without the server ([`Webhook`]).
//!
//! Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `text` | lists and users' text in messages |
//! | `matching` | Kubernetes' own rules: taints, tolerations, selectors, affinity, quantities |
//! | `objects` | pods, nodes and the like, cut down to the fields that Usher reads |
//! | `api` | PlacementPool and PlacementPolicy, as users write them |
//! | `snapshot` | the cluster's state, checked and indexed |
//! | `decision` | a pod and a snapshot in, changes and violations out |
//! | `admission` | AdmissionReview in, AdmissionReview out |
//! | `analysis` | questions about a whole cluster |
//! | `source` | files and the API server; the first module that does I/O |
//! | `server` | HTTPS, certificates, probes, metrics, status, shutdown |
//! | `cli` | a file for each command |

mod admission;
mod analysis;
mod api;
mod cli;
mod decision;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod matching;
mod objects;
mod server;
mod snapshot;
mod source;
mod text;
mod webhook;

pub use cli::run;
pub use webhook::{Error, Webhook};
