//! The serving certificate: where it comes from, and swapping it while connections are served.

mod acceptor;
mod authority;
mod files;
mod in_use;
mod managed;
mod origin;

pub use acceptor::Acceptor;
pub use authority::bundle_validity;
pub use files::PemFiles;
pub use in_use::Certificates;
pub use managed::{Managed, ManagedConfig};
pub use origin::Origin;
