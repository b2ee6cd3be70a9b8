//! Reading JSON the way the API server's Go types do.

use std::{collections::BTreeMap, fmt, sync::Arc};

use compact_str::CompactString;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error as _, MapAccess, Visitor},
};
use serde_json::Value;

/// Fields that this release does not know. A copy of the object shares them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct UnknownFields(Option<Arc<Fields>>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Fields {
    all: Box<[(String, Value)]>,
    json_length: usize,
}

impl UnknownFields {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn json_length(&self) -> usize {
        self.0.as_ref().map_or(0, |fields| fields.json_length)
    }
}

impl<'de> Deserialize<'de> for UnknownFields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let all = BTreeMap::<String, Value>::deserialize(deserializer)?;
        if all.is_empty() {
            return Ok(Self(None));
        }
        let json_length = serde_json::to_string(&all).map_err(D::Error::custom)?.len();
        let all = all.into_iter().collect();
        Ok(Self(Some(Fields { all, json_length }.into())))
    }
}

impl Serialize for UnknownFields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let all = self.0.iter().flat_map(|fields| &fields.all);
        serializer.collect_map(all.map(|(name, value)| (name, value)))
    }
}

/// Reads `null` as the empty value.
pub fn nullable<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Reads a map, or `null`, as its pairs in their order. That is one allocation, where a map takes several.
pub fn pairs<'de, D, V>(deserializer: D) -> Result<Vec<(CompactString, V)>, D::Error>
where
    D: Deserializer<'de>,
    V: Deserialize<'de>,
{
    struct Pairs<V>(Vec<(CompactString, V)>);

    impl<'de, V: Deserialize<'de>> Visitor<'de> for Pairs<V> {
        type Value = Vec<(CompactString, V)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map")
        }

        fn visit_none<E>(self) -> Result<Self::Value, E> {
            Ok(self.0)
        }

        fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
            deserializer.deserialize_map(self)
        }

        fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
            while let Some(pair) = map.next_entry()? {
                self.0.push(pair);
            }
            Ok(self.0)
        }
    }

    deserializer.deserialize_option(Pairs(Vec::new()))
}

/// Defines an enum of the words that Kubernetes allows in a field. An empty word is the first
/// variant, and any other is kept in `Other`, since a newer cluster may know more of them.
macro_rules! open_enum {
    ($(#[$meta:meta])* $name:ident { $first:ident = $first_word:literal, $($variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            #[default]
            $first,
            $($variant,)*
            Other(Box<str>),
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                match self {
                    Self::$first => $first_word,
                    $(Self::$variant => $word,)*
                    Self::Other(word) => word,
                }
            }
        }

        impl From<&str> for $name {
            fn from(word: &str) -> Self {
                match word {
                    $($word => Self::$variant,)*
                    _ if word.is_empty() || word == $first_word => Self::$first,
                    _ => Self::Other(word.into()),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}", self.as_str().escape_debug())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                nullable(deserializer).map(|word: compact_str::CompactString| word.as_str().into())
            }
        }
    };
}
pub(super) use open_enum;
