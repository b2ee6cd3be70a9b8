//! A set of labels.

use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Sorted by key. Every pod and node has some, and a list of short strings is one allocation where a
/// map is a dozen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Labels(Vec<(CompactString, CompactString)>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        let position = self.0.binary_search_by(|(own, _)| own.as_str().cmp(key)).ok()?;
        Some(&self.0[position].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(&str, &str) -> bool) {
        self.0.retain(|(key, value)| is_kept(key, value));
    }

    /// Takes on the labels whose keys it lacks, and returns those.
    pub fn fill_in(&mut self, defaults: &Self) -> Self {
        let added: Self = defaults.iter().filter(|(key, _)| !self.contains_key(key)).collect();
        self.extend(added.iter());
        added
    }

    /// Of two equal keys, the later wins. The API server writes them sorted already.
    fn sort(&mut self) {
        if !self.0.is_sorted_by(|a, b| a.0 < b.0) {
            self.0.reverse();
            self.0.sort_by(|a, b| a.0.cmp(&b.0));
            self.0.dedup_by(|a, b| a.0 == b.0);
        }
    }
}

impl<'a> Extend<(&'a str, &'a str)> for Labels {
    fn extend<I: IntoIterator<Item = (&'a str, &'a str)>>(&mut self, labels: I) {
        self.0
            .extend(labels.into_iter().map(|(key, value)| (key.into(), value.into())));
        self.sort();
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Labels {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(labels: I) -> Self {
        let mut all = Self::default();
        all.extend(labels);
        all
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Reads a null map as empty, and a null value as the empty string, as the API server does.
impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Labels;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map of strings")
            }

            fn visit_unit<E>(self) -> Result<Labels, E> {
                Ok(Labels::default())
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Labels, A::Error> {
                let mut labels = Labels(Vec::with_capacity(8));
                while let Some((key, value)) = map.next_entry::<_, Option<_>>()? {
                    labels.0.push((key, value.unwrap_or_default()));
                }
                labels.sort();
                Ok(labels)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_of_two_equal_keys_wins_but_a_default_does_not() {
        let mut labels: Labels = serde_json::from_str(r#"{"c": "1", "a": null, "c": "2"}"#).unwrap();
        let added = labels.fill_in(&Labels::from_iter([("c", "3"), ("b", "4")]));
        assert!(labels.iter().eq([("a", ""), ("b", "4"), ("c", "2")]) && added.iter().eq([("b", "4")]));
        assert_eq!((labels.get("c"), labels.get("d")), (Some("2"), None));
    }
}
