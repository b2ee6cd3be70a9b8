//! What tells one pool, or one part of a partitioned pool, from another.

use std::fmt;

use crate::matching::Taint;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PoolId {
    /// The name of the PlacementPool.
    pub object: String,
    pub part: Part,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// The PlacementPool itself. A partitioned one is never granted in this form.
    #[default]
    Whole,
    /// The partition whose nodes have this value of the label.
    One(String),
    /// Every partition, as `allPartitions` grants them.
    All,
    /// Every partition but these. They behave alike for the pod at hand, so they are judged as one.
    Rest(Vec<String>),
}

impl PoolId {
    pub fn new(object: &str, part: Part) -> Self {
        let object = object.to_owned();
        Self { object, part }
    }

    /// Reads a name that comes from outside: a flag, or a pod's annotation.
    pub fn parse(name: &str) -> Self {
        match name.split_once('/') {
            None => Self::new(name, Part::Whole),
            Some((object, Taint::UNNAMED_VALUES)) => Self::new(object, Part::All),
            Some((object, Taint::EMPTY_VALUE)) => Self::partition(object, ""),
            Some((object, value)) => Self::partition(object, value),
        }
    }

    pub fn partition(object: &str, value: &str) -> Self {
        Self::new(object, Part::One(value.to_owned()))
    }

    /// Whether it is the other, or all of a pool that the other is a part of.
    pub fn includes(&self, other: &Self) -> bool {
        self.object == other.object && (matches!(self.part, Part::Whole | Part::All) || self.part == other.part)
    }

    /// The label's value, if this is one partition.
    pub fn value(&self) -> Option<&str> {
        match &self.part {
            Part::One(value) => Some(value),
            Part::Whole | Part::All | Part::Rest(_) => None,
        }
    }
}

impl Part {
    /// How it is written after the slash, and as the value of a taint that follows the label.
    pub(super) fn spelling(&self) -> Option<&str> {
        match self {
            Self::Whole => None,
            Self::One(value) if value.is_empty() => Some(Taint::EMPTY_VALUE),
            Self::One(value) => Some(value),
            Self::All | Self::Rest(_) => Some(Taint::UNNAMED_VALUES),
        }
    }
}

impl fmt::Display for PoolId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part.spelling() {
            None => f.write_str(&self.object),
            Some(part) => write!(f, "{}/{part}", self.object),
        }
    }
}

/// A sorted list, since most sets have one or two pools.
#[derive(Default)]
pub struct PoolSet<'a>(Vec<&'a PoolId>);

impl PoolSet<'_> {
    /// A set that has all partitions also has the rest of them.
    pub fn contains(&self, PoolId { object, part }: &PoolId) -> bool {
        let part = if let Part::Rest(_) = part { &Part::All } else { part };
        self.0
            .binary_search_by_key(&(object, part), |own| (&own.object, &own.part))
            .is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> FromIterator<&'a PoolId> for PoolSet<'a> {
    fn from_iter<I: IntoIterator<Item = &'a PoolId>>(ids: I) -> Self {
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        Self(ids)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reads_back_as_the_same_pool() {
        let parts = [
            Part::Whole,
            Part::One("red".into()),
            Part::One(String::new()),
            Part::All,
        ];
        for (part, name) in parts
            .into_iter()
            .zip(["teams", "teams/red", "teams/<empty>", "teams/*"])
        {
            let id = PoolId::new("teams", part);
            assert_eq!(id.to_string(), name);
            assert_eq!(PoolId::parse(name), id);
        }
    }

    #[test]
    fn only_all_partitions_hold_the_rest() {
        let rest = PoolId::new("teams", Part::Rest(vec!["red".into()]));
        let holds_rest = |name| PoolSet::from_iter([&PoolId::parse(name)]).contains(&rest);
        assert!(holds_rest("teams/*"));
        assert!(!holds_rest("teams") && !holds_rest("teams/blue") && !holds_rest("other/*"));
    }
}
