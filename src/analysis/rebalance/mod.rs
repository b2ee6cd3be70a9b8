//! Which misplaced pods can safely be evicted.

mod plan;
mod scope;
mod step;

pub use plan::plan;
pub use scope::Scope;
pub use step::{Action, Step};
