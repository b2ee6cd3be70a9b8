//! What pods and workloads will meet at admission, and where that may not be the whole truth.

pub mod checked;
pub mod manifest;
pub mod notice;
pub mod warning;
