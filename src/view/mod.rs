//! Policies in words: for a NamespacePlacement, for `check` and `explain`, and for a tenant.
//!
//! All of it is read from the same [`crate::decision::Limits`] and entries that the decision uses.

pub mod contributions;
mod limits;
pub mod published;
