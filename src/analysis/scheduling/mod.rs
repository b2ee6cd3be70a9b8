//! The commands' model of the scheduler: where a pod fits, and what becomes of an evicted one.

pub mod fate;
pub mod fit;
mod label_index;
pub mod mover;
pub mod node_index;
pub mod occupancy;
pub mod occupant;
mod peer_counts;
mod peers;
pub mod reasons;
pub mod scheduler;
