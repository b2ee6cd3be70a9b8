//! What a drain or a change of taints would do.

pub mod drain;
pub mod taint;
