//! Label selectors and node selector terms, and whether given labels meet them.
//!
//! kube's `Selector` has no parser, and no `Gt` or `Lt`.

use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{
    labels::Labels,
    names,
    wire::{UnknownFields, nullable, open_enum},
};

open_enum! {
    /// The operator of a requirement.
    Relation {
        Unset = "",
        In = "In",
        NotIn = "NotIn",
        Exists = "Exists",
        DoesNotExist = "DoesNotExist",
        Gt = "Gt",
        Lt = "Lt",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct Requirement {
    pub key: CompactString,
    pub operator: Relation,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<CompactString>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Requirement {
    pub fn new(key: &str, operator: Relation, values: Vec<CompactString>) -> Self {
        Self {
            key: key.into(),
            operator,
            values,
            unknown: UnknownFields::default(),
        }
    }

    pub fn equals(key: &str, value: &str) -> Self {
        Self::new(key, Relation::In, vec![value.into()])
    }

    /// Whether a label with this value, or an absent one, meets it.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        super::work::count(1);
        let is_listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let numbers = || value?.parse::<i64>().ok().zip(self.bound());
        match self.operator {
            Relation::In => is_listed(),
            Relation::NotIn => !is_listed(),
            Relation::Exists => value.is_some(),
            Relation::DoesNotExist => value.is_none(),
            Relation::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Relation::Lt => numbers().is_some_and(|(value, bound)| value < bound),
            Relation::Unset | Relation::Other(_) => false,
        }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }

    pub(super) fn bound(&self) -> Option<i64> {
        match self.values.as_slice() {
            [only] => only.parse().ok(),
            _ => None,
        }
    }

    /// The requirement that holds exactly where this one does not. `Gt` and `Lt` have none.
    pub fn negated(&self) -> Option<Self> {
        let operator = match self.operator {
            Relation::In => Relation::NotIn,
            Relation::NotIn => Relation::In,
            Relation::Exists => Relation::DoesNotExist,
            Relation::DoesNotExist => Relation::Exists,
            _ => return None,
        };
        Some(Self::new(&self.key, operator, self.values.clone()))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key.escape_debug();
        let values = self.values.join(",");
        let values = values.escape_debug();
        match (&self.operator, self.values.len()) {
            (Relation::Exists, _) => write!(f, "{key}"),
            (Relation::DoesNotExist, _) => write!(f, "!{key}"),
            (Relation::In, 1) => write!(f, "{key}={values}"),
            (Relation::NotIn, 1) => write!(f, "{key}!={values}"),
            (operator, _) => write!(f, "{key} {operator} ({values})"),
        }
    }
}

/// A label selector: requirements that must all hold. An empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let requirements: Vec<_> = self.0.iter().map(Requirement::to_string).collect();
        f.write_str(&requirements.join(","))
    }
}

/// One alternative of a node affinity. Unlike a selector, an empty term matches no node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct Term {
    #[serde(
        rename = "matchExpressions",
        deserialize_with = "nullable",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub expressions: Vec<Requirement>,
    #[serde(
        rename = "matchFields",
        deserialize_with = "nullable",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub fields: Vec<Requirement>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Term {
    pub fn of(expressions: Vec<Requirement>) -> Self {
        Self {
            expressions,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.expressions.is_empty() && self.fields.is_empty()
    }

    pub fn matches(&self, node_name: &str, labels: &Labels) -> bool {
        !self.is_empty() && self.first_unmet(node_name, labels).is_none()
    }

    pub fn first_unmet(&self, node_name: &str, labels: &Labels) -> Option<&Requirement> {
        let unmet_label = self.expressions.iter().find(|expression| !expression.matches(labels));
        unmet_label.or_else(|| self.fields.iter().find(|field| !field.accepts(Some(node_name))))
    }

    /// The one node that the term names, as the `DaemonSet` controller writes it.
    pub fn named_node(&self) -> Option<&str> {
        self.fields
            .iter()
            .find_map(|field| match (&field.operator, field.values.as_slice()) {
                (Relation::In, [name]) => Some(name.as_str()),
                _ => None,
            })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct PreferredTerm {
    pub weight: i32,
    #[serde(deserialize_with = "nullable")]
    pub preference: Term,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// Reads a selector as `kubectl -l` takes it.
impl std::str::FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut is_in_list = false;
        let parts = text.split(|c| {
            is_in_list = c == '(' || (is_in_list && c != ')');
            c == ',' && !is_in_list
        });
        let remedy = "write key=value, key!=value, key, !key, or key in (a,b), with commas between";
        let requirements =
            parts.map(|part| requirement(part.trim()).ok_or_else(|| format!("{part:?} is no requirement; {remedy}")));
        requirements.collect::<Result<_, _>>().map(Self)
    }
}

fn requirement(text: &str) -> Option<Requirement> {
    let (key, operator, values) = if let Some((head, list)) = text.split_once('(') {
        let (key, word) = head.trim_end().rsplit_once(' ')?;
        let operator = [("in", Relation::In), ("notin", Relation::NotIn)]
            .into_iter()
            .find(|(known, _)| *known == word)?
            .1;
        (key, operator, list.strip_suffix(')')?.split(',').collect())
    } else if let Some((key, value)) = text.split_once("!=") {
        (key, Relation::NotIn, vec![value])
    } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
        (key, Relation::In, vec![value])
    } else if let Some(key) = text.strip_prefix('!') {
        (key, Relation::DoesNotExist, Vec::new())
    } else {
        (text, Relation::Exists, Vec::new())
    };
    let values: Vec<CompactString> = values.into_iter().map(|value| value.trim().into()).collect();
    (names::is_key(key.trim()) && values.iter().all(|value| names::is_value(value)))
        .then(|| Requirement::new(key.trim(), operator, values))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_selectors_as_kubectl_does() {
        let selector: Selector = "a=1, b==2,c!=3,d,!e,f in (x, y),g notin (z)".parse().unwrap();
        assert_eq!(selector.to_string(), "a=1,b=2,c!=3,d,!e,f In (x,y),g!=z");
        for text in ["", "a=b=c", "a in x", "a in (x", "a,,b", "a is (x)"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
