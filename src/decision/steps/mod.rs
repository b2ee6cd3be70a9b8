//! One rule each: what mutation adds for it, and what validation checks.

pub mod allow_lists;
pub mod attraction;
pub mod choice;
pub mod fence;
pub mod filters;
pub mod injection;
pub mod pinned;
pub mod priority;
pub mod requirements;
pub mod tolerations;
