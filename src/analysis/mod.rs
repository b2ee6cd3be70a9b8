//! Questions about a whole cluster, answered with the same decision and the same matching rules.
//!
//! ```text
//! audit, usage, rebalance, drain, what_if, discover     one for each command
//! misplaced, fate                                       which pods are wrong; what becomes of an evicted one
//! replacement, capacity, fit                            the next pod, and where it has room
//! inventory: workload, volumes, budgets, node_group     what the cluster has
//! ```

pub mod audit;
mod census;
pub mod check;
pub mod discover;
pub mod explain;
pub mod health;
mod inventory;
pub mod misplaced;
pub mod rebalance;
pub mod scheduling;
pub mod usage;
pub mod what_if;

pub use census::Lacking;
pub use inventory::{objects::Inventory, unseen::Unseen};
