//! Questions about a whole cluster, answered with the same decision and the same matching rules.
//!
//! ```text
//! check, explain, audit, usage, rebalance, what_if, discover    one for each command
//! health                                                        the status of pools and policies
//! misplaced, census                                             which pods and nodes are out of line
//! scheduling/                                                   where a pod has room; what becomes of an evicted one
//! inventory/                                                    what the cluster has
//! ```

pub mod access;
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
