//! The running webhook: listeners, certificates, probes, metrics, status and shutdown.

pub mod certificates;
mod http;
mod leader;
mod log;
mod metrics;
mod serve;
mod snapshot_source;
mod status;
mod watchdog;

pub use log::{Log, LogFormat};
pub use serve::{Config, bind, serve};
pub use snapshot_source::SnapshotSource;
