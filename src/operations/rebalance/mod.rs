//! Plans moves, and carries them out. It keeps no record, so it can be interrupted and run again.

mod arrival;
mod evictor;
mod outcome;
mod restart_patch;
mod restarter;
mod run;
#[cfg(test)]
mod tests;

pub use outcome::{Eviction, Rebalanced};
pub use run::{Pace, RebalanceRequest, rebalance};
