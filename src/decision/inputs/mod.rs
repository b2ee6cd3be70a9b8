//! What the steps read. `effective` gathers it, once for a pod.

pub mod context;
pub mod effective;
pub mod entitlements;
mod grants;
pub mod limits;
pub mod named_nodes;
pub mod needs;
pub mod opt_in;
mod partitions;
pub mod record;
mod requirements;
pub mod settings;
pub mod time_limit;
