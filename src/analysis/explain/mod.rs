//! Which nodes a pod can land on, and why not the others.

pub mod explained;
pub mod node_fit;
pub mod node_fitter;
