//! What is wrong with an object, and where.

use std::fmt;

use super::{cause::Cause, code::Code};
use crate::objects::{FieldError, PodCarrier};

#[derive(Clone, Debug)]
pub struct Violation {
    pub field: Field,
    pub cause: Cause,
}

/// A path within the pod or, for a pool or policy, within that object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Object,
    Name,
    Namespace,
    Spec,
    Pools,
    Tolerations,
    Toleration(usize),
    TolerationPart(usize, &'static str),
    NodeSelector,
    NodeAffinity,
    NodeName,
    PriorityClass,
    ResourceClaim(usize),
    /// Where reading failed. It can hold the user's own keys.
    Unreadable(String),
}

impl Field {
    pub fn of_error(error: &FieldError) -> Self {
        if error.field.is_empty() {
            Self::Object
        } else {
            Self::Unreadable(error.field.clone())
        }
    }

    /// The path within the object that carries the pod. A template has no namespace of its own.
    pub fn within(&self, carrier: PodCarrier) -> String {
        match self {
            Self::Namespace => self.to_string(),
            _ => format!("{}{self}", carrier.field_prefix()),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object => f.write_str("object"),
            Self::Name => f.write_str("metadata.name"),
            Self::Namespace => f.write_str("metadata.namespace"),
            Self::Spec => f.write_str("spec"),
            Self::Pools => f.write_str("spec.pools"),
            Self::Tolerations => f.write_str("spec.tolerations"),
            Self::Toleration(index) => write!(f, "spec.tolerations[{index}]"),
            Self::TolerationPart(index, part) => write!(f, "spec.tolerations[{index}].{part}"),
            Self::NodeSelector => f.write_str("spec.nodeSelector"),
            Self::NodeAffinity => f.write_str("spec.affinity.nodeAffinity"),
            Self::NodeName => f.write_str("spec.nodeName"),
            Self::PriorityClass => f.write_str("spec.priorityClassName"),
            Self::ResourceClaim(index) => write!(f, "spec.resourceClaims[{index}]"),
            Self::Unreadable(path) => f.write_str(path),
        }
    }
}

impl Violation {
    pub fn new(field: Field, cause: Cause) -> Self {
        Self { field, cause }
    }

    pub fn code(&self) -> Code {
        self.cause.code()
    }

    /// The code, the field as the carrier spells it, and the cause.
    pub fn within(&self, carrier: PodCarrier) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            write!(
                f,
                "[{}] {} {}",
                self.code().as_str(),
                self.field.within(carrier),
                self.cause
            )
        })
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.within(PodCarrier::Pod).fmt(f)
    }
}
