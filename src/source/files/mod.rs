//! Reads manifests and `kubectl get` dumps as kubectl would, one object at a time.

mod dispatch;
mod document;
mod json;
mod kustomize;
mod parser;
mod place;
mod read;
mod scalar;
mod selection;
mod strays;
mod text;
mod tree;
mod tree_reader;
mod yaml;

pub use document::Document;
pub use kustomize::{Applier, Build, Kustomizations, Omission, Use};
pub use place::FileError;
pub use read::{fingerprint, read, read_file, read_from};
pub use selection::{Exclusion, canonical, files_at, files_of_repository};
pub use text::{holds_objects, json_of_yaml, name_of, text_of};
