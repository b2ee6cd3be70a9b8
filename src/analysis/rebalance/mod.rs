//! Which misplaced pods can safely be evicted.

mod plan;
mod scope;

pub use plan::{Step, plan};
pub use scope::Scope;
