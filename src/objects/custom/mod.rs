//! The pod specs in other projects' kinds.

mod search;

pub use search::{FoundSpec, Search};
