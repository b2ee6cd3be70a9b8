//! AdmissionReview in, AdmissionReview out: which requests are decided, and how the response reads.
//!
//! Nothing here waits. Where the snapshot lacks an object, [`review`] says so, and a caller that has
//! an API server adds the object to the [`View`] and calls it again.

mod guards;
mod hook;
mod pods;
mod request;
mod response;
mod review;
mod rules;
mod seen;
mod shown;
mod task;
mod view;
mod warn_mode;

pub use hook::Hook;
pub use review::{Reviewed, Undecided, review};
pub use view::{Lookup, View};
