//! Proposes pools and policies that describe a cluster as it is.

mod draft;
mod partitions;
mod policies;
mod pools;
mod proposal;
mod propose;

pub use proposal::Proposal;
pub use propose::propose;
