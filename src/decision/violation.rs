//! What can be wrong with a pod.

use std::fmt::{self, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Code {
    BroadToleration,
    PoolNotGranted,
    TolerationNotAllowed,
    TolerationTooLong,
    NoPoolForResource,
    MissingPool,
    MissingClaim,
    ConflictingAffinity,
    TooComplex,
    NodeNotAllowed,
    PriorityNotAllowed,
    NotPlaced,
    BadAnnotation,
    LookupFailed,
    InvalidPolicy,
    InvalidToleration,
    PoolInUse,
    Unreadable,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::BroadToleration => "broad-toleration",
            Self::PoolNotGranted => "pool-not-granted",
            Self::TolerationNotAllowed => "toleration-not-allowed",
            Self::TolerationTooLong => "toleration-too-long",
            Self::NoPoolForResource => "no-pool-for-resource",
            Self::MissingPool => "missing-pool",
            Self::MissingClaim => "missing-claim",
            Self::ConflictingAffinity => "conflicting-affinity",
            Self::TooComplex => "too-complex",
            Self::NodeNotAllowed => "node-not-allowed",
            Self::PriorityNotAllowed => "priority-not-allowed",
            Self::NotPlaced => "not-placed",
            Self::BadAnnotation => "bad-annotation",
            Self::LookupFailed => "lookup-failed",
            Self::InvalidPolicy => "invalid-policy",
            Self::InvalidToleration => "invalid-toleration",
            Self::PoolInUse => "pool-in-use",
            Self::Unreadable => "unreadable",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub code: Code,
    /// Relative to the pod, such as `spec.tolerations[1]`.
    pub field: String,
    /// The rest of the sentence that the field begins, then the remedy.
    pub message: String,
}

impl Violation {
    pub fn new(code: Code, field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            code,
            field: field.into(),
            message: message.into(),
        }
    }

    pub fn at_toleration(code: Code, index: usize, message: String) -> Self {
        Self::new(code, format!("spec.tolerations[{index}]"), message)
    }

    /// The field as the whole object spells it. A template has no namespace of its own.
    pub fn field_in(&self, field_prefix: &str) -> String {
        let prefix = if self.field.starts_with("spec") {
            field_prefix
        } else {
            ""
        };
        format!("{prefix}{}", self.field)
    }

    pub fn sentence(&self, field_prefix: &str) -> String {
        format!("{} {}", self.field_in(field_prefix), self.message)
    }

    pub fn line(&self, field_prefix: &str) -> String {
        format!("[{}] {}", self.code.as_str(), self.sentence(field_prefix))
    }
}

/// The first few items with commas between them, and a count of the rest.
pub fn listing<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 6;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    let mut text = if shown.is_empty() {
        "none".to_owned()
    } else {
        shown.join(", ")
    };
    let rest = items.count();
    if rest > 0 {
        let _ = write!(text, " and {rest} more");
    }
    text
}
