//! The violation codes. Each is a promise to users.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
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
    RequirementNotMet,
    NotPlaced,
    BadAnnotation,
    LookupFailed,
    InvalidPolicy,
    InvalidToleration,
    PoolInUse,
    Unreadable,
    BindingNotAllowed,
    NamespaceChangeNotAllowed,
}

impl Code {
    /// The cause in a sentence, and the remedy.
    pub fn description(self) -> (&'static str, &'static str) {
        match self {
            Self::BroadToleration => (
                "A toleration has no key.",
                "Name the taint's key, or remove the toleration.",
            ),
            Self::PoolNotGranted => (
                "A toleration opens a pool that the pod is not granted.",
                "Remove it, or have the pool granted.",
            ),
            Self::TolerationNotAllowed => (
                "No allow list entry covers a toleration.",
                "Narrow or remove it, or have it allowed.",
            ),
            Self::TolerationTooLong => (
                "A toleration lasts longer than the policy allows.",
                "Give it an effect, and seconds within the limit.",
            ),
            Self::NoPoolForResource => (
                "The pod asks for a reserved resource, and gets no pool for it.",
                "Drop the request, or have such a pool granted.",
            ),
            Self::MissingPool => (
                "A policy lists a pool that does not exist.",
                "Create the pool, or remove the entry.",
            ),
            Self::MissingClaim => ("A resource claim cannot be found.", "Create it before the pod."),
            Self::ConflictingAffinity => (
                "The pod's selector or affinity leaves it no node.",
                "Remove the requirement, or have that pool granted.",
            ),
            Self::TooComplex => (
                "Placing the pod would pass a limit.",
                "Use fewer terms, values or tolerations.",
            ),
            Self::NodeNotAllowed => ("The pod names a node that it may not use.", "Let the scheduler choose."),
            Self::PriorityNotAllowed => (
                "The policy does not allow the priority class.",
                "Use a listed class, or none.",
            ),
            Self::RequirementNotMet => (
                "The pod cannot have the runtime class or scheduler that its pool requires.",
                "Leave the field out, and let the scheduler choose the node.",
            ),
            Self::NotPlaced => (
                "The pod lacks something that Usher adds.",
                "Try again, then look at the other webhooks.",
            ),
            Self::BadAnnotation => ("A namespace annotation is malformed.", "Fix or remove it."),
            Self::LookupFailed => ("Usher could not fetch an object.", "Try again."),
            Self::InvalidPolicy => ("A pool or policy is invalid.", "Fix the field that the message names."),
            Self::InvalidToleration => ("Kubernetes itself would reject a toleration.", "Fix the field."),
            Self::PoolInUse => ("A policy lists the pool being deleted.", "Remove the entry first."),
            Self::Unreadable => ("A field has the wrong type, or is past a limit.", "Fix the field."),
            Self::BindingNotAllowed => (
                "A binding names a node of a pool that its namespace is not granted.",
                "Bind the pod to another node, or have the pool granted.",
            ),
            Self::NamespaceChangeNotAllowed => (
                "A tenant's change of its namespace would gain a pool or leave a policy.",
                "Ask a cluster administrator to make the change.",
            ),
        }
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[test]
fn the_reference_has_a_row_for_each_code_and_no_other() {
    let (_, table) = include_str!("../../../docs/codes.md")
        .split_once("# Violation codes")
        .unwrap();
    let rows = table
        .lines()
        .filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    assert_eq!(rows.collect::<Vec<_>>(), <Code as strum::VariantNames>::VARIANTS);
}
