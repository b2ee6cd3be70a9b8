//! What a decision hands back.

pub mod advice;
pub mod change;
mod closed_pools;
pub mod patch;
pub mod placement;
pub mod verdict;
