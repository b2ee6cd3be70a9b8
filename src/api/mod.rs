//! PlacementPool and PlacementPolicy, as users write them, and NamespacePlacement, as Usher does.
//!
//! Every rule stands twice: in the schema, for the API server, and in `check`, for files. One table
//! of invalid resources in the tests holds the two together.

mod crds;
mod namespace_placement;
mod parts;
mod policy;
mod pool;
mod spec;
pub mod standby;
mod status;
mod test;
mod text;

pub use crds::crds;
pub use namespace_placement::{NamespacePlacement, NamespacePlacementSpec, PolicyView, PoolView, Summary};
pub use parts::{LabelSelector, Mode, PolicyToleration, PoolTaint};
pub use policy::{Attraction, Broad, DaemonSets, Match, PlacementPolicySpec, WhenUnavailable};
pub use pool::PlacementPoolSpec;
pub use spec::{API_VERSION, GROUP, PROBE_LABEL, PROPOSED_LABEL, SEEN_LABEL, SHOW_LABEL, SHOWN, Spec};
pub use status::{PolicyStatus, PoolStatus, Status};
pub use test::{Assertion, Expected, PlacementTestSpec, TEST_KIND};
pub use text::DateTime;
