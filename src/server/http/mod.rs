//! The listeners, and their routes.

pub mod admin;
pub mod app;
mod body;
pub mod listener;
mod lookups;
pub mod rejection;
pub mod reviews;
