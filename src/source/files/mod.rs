//! Reads manifests and `kubectl get` dumps as kubectl would, one object at a time.

mod dispatch;
mod document;
mod json;
mod parser;
mod place;
mod read;
mod scalar;
mod strays;
mod tree;
mod tree_reader;
mod yaml;

pub use document::Document;
pub use place::FileError;
pub use read::{fingerprint, read, read_from};
