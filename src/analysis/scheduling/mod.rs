//! The commands' model of the scheduler: where a pod fits, and what becomes of an evicted one.

pub mod capacity;
pub mod fate;
pub mod fit;
pub mod node_index;
pub mod reasons;
