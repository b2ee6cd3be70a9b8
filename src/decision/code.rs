//! The violation codes. Each is a promise to users.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::VariantNames))]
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
        self.into()
    }
}

#[test]
fn the_reference_has_a_row_for_each_code_and_no_other() {
    let (_, table) = include_str!("../../docs/policies.md")
        .split_once("## Violation codes")
        .unwrap();
    let rows = table
        .lines()
        .filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    assert_eq!(rows.collect::<Vec<_>>(), <Code as strum::VariantNames>::VARIANTS);
}
