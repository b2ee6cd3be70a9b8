//! Carries a plan out, a few pods at a time. It keeps no record, so it can be interrupted and run again.

mod evictor;
mod outcome;
mod pod_api;
#[cfg(test)]
mod tests;

pub use evictor::Evictor;
pub use outcome::{Eviction, Run};
