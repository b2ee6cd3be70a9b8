//! Amounts of resources, by name.

use std::{collections::BTreeMap, fmt};

use compact_str::CompactString;
use serde::{Deserialize, Deserializer, de};

use crate::matching::Quantity;

/// A list, since there are few: it takes a quarter of a map's memory, and every pod has several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resources(Vec<(CompactString, Quantity)>);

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

impl<'de> Deserialize<'de> for Resources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Resources;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map of resource names to quantities")
            }

            fn visit_unit<E>(self) -> Result<Resources, E> {
                Ok(Resources::default())
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Resources, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(Resources)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
