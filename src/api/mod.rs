//! PlacementPool and PlacementPolicy, as users write them.
//!
//! Every rule stands twice: in the schema, for the API server, and in `check`, for files. One table
//! of invalid resources in the tests holds the two together.

mod crds;
mod parts;
mod policy;
mod pool;
mod spec;
mod status;
mod text;

pub use crds::crds;
pub use parts::{LabelSelector, Mode, PolicyToleration, PoolTaint};
pub use policy::{Attraction, Broad, DaemonSets, Match, PlacementPolicySpec};
pub use pool::PlacementPoolSpec;
pub use spec::{API_VERSION, GROUP, Spec};
pub use status::{PolicyStatus, PoolStatus, Status};
