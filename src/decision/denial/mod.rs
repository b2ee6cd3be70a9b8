//! Why a pod is denied: a field, a cause and its code.

pub mod cause;
pub mod code;
pub mod namespace_effect;
pub mod violation;
