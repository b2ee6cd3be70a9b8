//! A set of labels.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Deserialize, Serialize, Serializer};

use super::wire::pairs;

/// Sorted by key. Every pod and node has some, and a list of short strings is one allocation where a
/// map is a dozen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(from = "Json")]
pub struct Labels(Vec<(CompactString, CompactString)>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        let position = self.0.binary_search_by(|(own, _)| own.as_str().cmp(key)).ok()?;
        Some(&self.0[position].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.iter().all(|(key, value)| self.get(key) == Some(value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.iter()
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect()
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
        if !added.is_empty() {
            self.extend(added.iter());
        }
        added
    }

    /// Of two equal keys, the later wins.
    pub fn extend<'a>(&mut self, labels: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let added = labels.into_iter().map(|(key, value)| (key.into(), value.into()));
        let all: BTreeMap<_, _> = self.0.drain(..).chain(added).collect();
        self.0 = all.into_iter().collect();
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

/// A null map is empty, and a null value the empty string, as for the API server.
#[derive(Deserialize)]
struct Json(#[serde(deserialize_with = "pairs")] Vec<(CompactString, Option<CompactString>)>);

impl From<Json> for Labels {
    fn from(Json(written): Json) -> Self {
        let pairs: Vec<_> = written
            .into_iter()
            .map(|(key, value)| (key, value.unwrap_or_default()))
            .collect();
        // The API server writes them sorted already.
        if pairs.is_sorted_by(|a, b| a.0 < b.0) {
            return Self(pairs);
        }
        Self(pairs).iter().collect()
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
