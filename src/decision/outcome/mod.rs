//! What a decision hands back.

pub mod advice;
pub mod change;
pub mod patch;
pub mod placement;
pub mod verdict;
