//! Usher gives Kubernetes pods the toleration and the matching node affinity for their pool.
//!
//! The library is the `usher` program ([`run`]) and its webhook without the server ([`Webhook`]).
//! `docs/architecture.md` describes the modules.

#![warn(clippy::disallowed_types)]

mod admission;
mod analysis;
mod api;
mod cli;
mod decision;
mod forecast;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod matching;
mod objects;
mod operations;
mod place;
mod progress;
mod server;
mod snapshot;
mod source;
mod standby;
mod text;
mod view;
mod webhook;

pub use cli::run;
pub use webhook::{Error, Webhook};
