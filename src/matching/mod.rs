//! Kubernetes' own scheduling rules, with no I/O and no knowledge of pools or policies.

pub mod affinity;
pub mod index;
mod label_values;
mod labels;
pub mod merge;
pub mod names;
mod node_set;
mod pattern;
mod proof;
mod quantity;
mod selector;
mod sets;
mod size;
pub mod solve;
mod taint;
mod toleration;
pub mod wire;
pub mod work;

pub use labels::Labels;
pub use node_set::NodeSet;
pub use pattern::Pattern;
pub use quantity::Quantity;
pub use selector::{PreferredTerm, Relation, Requirement, Selector, Term};
pub use sets::{TaintSet, TolerationSet};
pub use size::Size;
pub use taint::{Effect, Taint, TaintChange};
pub use toleration::{
    Operator, Toleration, TolerationDuration, TolerationIdentity, duration_under, first_match_duration, tolerates,
};
pub use wire::pairs;
