//! Kubernetes' own scheduling rules, with no I/O and no knowledge of pools or policies.

pub mod affinity;
mod label_values;
mod labels;
pub mod names;
mod pattern;
mod quantity;
mod selector;
mod taint;
mod toleration;
pub mod wire;

pub use labels::Labels;
pub use pattern::Pattern;
pub use quantity::Quantity;
pub use selector::{PreferredTerm, Relation, Requirement, Selector, Term};
pub use taint::{Effect, Taint, TaintChange};
pub use toleration::{
    Operator, Toleration, TolerationDuration, Tolerations, duration_under, first_match_duration, tolerates,
};
