//! What Usher publishes for each namespace, so that the API server can admit pods while Usher is down.
//!
//! ```text
//! kinds of pod ──▶ the decision, for a sample of each ──▶ cases ──┐
//! the namespace's policies ──▶ the tenant's view ─────────────────┴─▶ NamespacePlacement
//! ```
//!
//! The CEL in `charts/usher/templates/standby` reads the result. Leaving a case out is always safe: the
//! API server denies the pods that no case proves right.

mod case;
mod guarded;
mod plan;
mod resources;
mod rules;
mod selectors;

pub use plan::{Digest, Plan, spec_of};
