//! Amounts of resources, by name.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::Deserialize;

use crate::matching::{Quantity, pairs};

/// A list, since there are few: it takes a quarter of a map's memory, and every pod has several.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Resources(#[serde(deserialize_with = "pairs")] Vec<(CompactString, Quantity)>);

impl Resources {
    pub fn iter(&self) -> impl Iterator<Item = (&str, Quantity)> {
        self.0.iter().map(|(name, amount)| (name.as_str(), *amount))
    }

    pub fn get(&self, name: &str) -> Option<Quantity> {
        self.iter().find(|(own, _)| *own == name).map(|(_, amount)| amount)
    }
}

impl From<BTreeMap<&str, Quantity>> for Resources {
    fn from(amounts: BTreeMap<&str, Quantity>) -> Self {
        Self(
            amounts
                .into_iter()
                .map(|(name, amount)| (name.into(), amount))
                .collect(),
        )
    }
}

pub type Amounts<'a> = BTreeMap<&'a str, Quantity>;
