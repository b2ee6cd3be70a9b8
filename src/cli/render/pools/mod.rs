//! What `pools` shows, as data, text and a page.

pub mod data;
mod figures;
pub mod html;
pub mod text;
