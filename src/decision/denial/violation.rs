//! What is wrong with an object, and where.

use std::fmt;

use super::{cause::Cause, code::Code};
use crate::objects::{FieldError, SpecPath};

#[derive(Clone, Debug)]
pub struct Violation {
    pub field: Field,
    pub cause: Cause,
    /// The RuntimeClass that gave the pod this field.
    pub runtime_class: Option<Box<str>>,
}

/// A path within the pod or, for a pool or policy, within that object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    Object,
    #[strum(to_string = "metadata.name")]
    Name,
    #[strum(to_string = "metadata.namespace")]
    Namespace,
    #[strum(to_string = "metadata.labels")]
    Labels,
    #[strum(to_string = "metadata.annotations")]
    Annotations,
    #[strum(to_string = "target.name")]
    Target,
    Spec,
    #[strum(to_string = "spec.pools")]
    Pools,
    #[strum(to_string = "spec.tolerations")]
    Tolerations,
    #[strum(to_string = "spec.tolerations[{0}]")]
    Toleration(usize),
    #[strum(to_string = "spec.tolerations[{0}].{1}")]
    TolerationPart(usize, &'static str),
    #[strum(to_string = "spec.nodeSelector")]
    NodeSelector,
    #[strum(to_string = "spec.affinity.nodeAffinity")]
    NodeAffinity,
    #[strum(to_string = "spec.nodeName")]
    NodeName,
    #[strum(to_string = "spec.priorityClassName")]
    PriorityClass,
    #[strum(to_string = "spec.resourceClaims[{0}]")]
    ResourceClaim(usize),
    #[strum(to_string = "spec.runtimeClassName")]
    RuntimeClass,
    #[strum(to_string = "spec.schedulerName")]
    SchedulerName,
    #[strum(to_string = "spec.{0}[{1}].env")]
    Environment(&'static str, usize),
    /// Where reading failed. It can hold the user's own keys.
    #[strum(to_string = "{0}")]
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

    /// The path within an object whose pod spec is at `spec_path`. A template has no namespace of its own.
    pub fn within<'p>(&self, spec_path: impl Into<SpecPath<'p>>) -> String {
        let (own, spec_path) = (self.to_string(), spec_path.into());
        match own.strip_prefix("spec") {
            Some(rest) => spec_path.of(rest),
            None if *self == Self::Namespace => own,
            None => format!("{}{own}", spec_path.path.strip_suffix("spec").unwrap_or_default()),
        }
    }
}

impl Violation {
    pub fn new(field: Field, cause: Cause) -> Self {
        Self {
            field,
            cause,
            runtime_class: None,
        }
    }

    /// What follows the field's path.
    pub fn text(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match &self.runtime_class {
            Some(class) => write!(
                f,
                "(from RuntimeClass {class:?}) {} To change it, use another class or have that one changed.",
                self.cause
            ),
            None => write!(f, "{}", self.cause),
        })
    }

    pub fn code(&self) -> Code {
        self.cause.code()
    }

    /// The code, the field as the object spells it, and the cause.
    pub fn within<'p>(&self, spec_path: impl Into<SpecPath<'p>>) -> impl fmt::Display {
        let spec_path = spec_path.into();
        fmt::from_fn(move |f| {
            write!(
                f,
                "[{}] {} {}",
                self.code().as_str(),
                self.field.within(spec_path),
                self.text()
            )
        })
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.within("spec").fmt(f)
    }
}
