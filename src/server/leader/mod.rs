//! What the leading replica does in standby mode.
//!
//! ```text
//! win the Lease ─▶ publish in each namespace ─▶ find that the API server reaches Usher ─▶ make the binding
//! ```

mod binding;
mod election;
mod progress;
mod publisher;
pub mod tasks;
