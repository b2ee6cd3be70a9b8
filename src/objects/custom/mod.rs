//! The pod specs in other projects' kinds.

mod composed;
mod found;
mod known;
mod loose;
mod part;
mod search;

pub use found::{FoundSpec, Home, MadeBy, Setting, has_variable};
pub use search::{Search, Unread, mentions_placement};
