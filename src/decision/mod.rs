//! The decision: a pure function of a pod, its namespace and a snapshot.
//!
//! ```text
//! mutate, validate, update, reapply, sample   run the steps
//! outcome/                                    what they hand back
//! steps/                                      one rule each
//! inputs/                                     what the steps read
//! denial/                                     why a pod is denied
//! ```

mod binding;
mod denial;
mod inputs;
mod lints;
mod mutate;
mod namespace_change;
pub mod outcome;
mod outdated;
mod reapply;
mod sample;
mod steps;
mod stored_template;
mod update;
mod validate;

pub use binding::validate_binding;
pub use denial::{
    cause::{Cause, WayIn},
    code::Code,
    violation::{Field, Violation},
};
pub use inputs::{
    context::{Context, Role},
    effective::EffectivePolicy,
    limits::{Limit, Limits},
    needs::MAX_NEEDS,
};
pub use lints::{disagreeing_pools, pools_closed_to_opting_in, terms_needed};
pub use mutate::{is_too_large, mutate};
pub use namespace_change::validate_namespace;
pub use outcome::{change::Change, verdict::Verdict};
pub use outdated::validate_mutated;
pub use reapply::restore;
pub use sample::{SampleDecision, opt_ins};
pub use steps::tolerations::Removal;
pub use stored_template::changes_to_stored;
pub use update::changes_tolerations;
pub use validate::{lacking_objects, validate, validate_update};
