//! Which misplaced pods can safely be moved, and which workloads need a restart.

mod keep;
mod plan;
mod restarts;
mod scope;
mod step;

pub use keep::KeepReason;
pub use plan::{Plan, plan, step_for};
pub use restarts::{Restart, RestartCause, restarts};
pub use scope::{Leave, Scope};
pub use step::{Action, Step};
