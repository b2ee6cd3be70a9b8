//! Tolerations: what they match, what they cover, and how long they let a pod stay.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use serde::{Deserialize, Serialize};

use super::{
    names,
    taint::{Effect, Taint},
    wire::{UnknownFields, nullable, open_enum},
    work,
};

open_enum! {
    Operator {
        Equal = "Equal",
        Exists = "Exists",
        Gt = "Gt",
        Lt = "Lt",
    }
}

#[derive(Clone, Debug, Default, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Toleration {
    #[serde(deserialize_with = "nullable", skip_serializing_if = "String::is_empty")]
    pub key: String,
    /// Left out, it means `Equal`. A patch must leave it out again.
    #[serde(rename = "operator", skip_serializing_if = "Option::is_none")]
    pub stated_operator: Option<Operator>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "String::is_empty")]
    pub value: String,
    #[serde(skip_serializing_if = "Effect::is_any")]
    pub effect: Effect,
    #[serde(rename = "tolerationSeconds", skip_serializing_if = "Option::is_none")]
    pub seconds: Option<i64>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// The key, operator, value and effect.
pub type TolerationIdentity<'a> = (Option<&'a str>, &'a Operator, Option<&'a str>, &'a Effect);

impl PartialEq for Toleration {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity() && self.seconds == other.seconds && self.unknown == other.unknown
    }
}

impl Hash for Toleration {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.identity(), self.seconds, &self.unknown).hash(state);
    }
}

/// For keys of maps. With AVX-512, `memcmp` takes many times longer for two empty strings than for others.
pub(super) fn stated(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// How long a pod stays under a `NoExecute` taint. Shorter stays sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum TolerationDuration {
    #[strum(to_string = "for {0}s")]
    Seconds(i64),
    #[strum(to_string = "for ever")]
    ForEver,
}

impl Toleration {
    pub fn exists(key: &str, effect: Effect) -> Self {
        Self {
            key: key.to_owned(),
            stated_operator: Some(Operator::Exists),
            effect,
            ..Self::default()
        }
    }

    /// The one that Usher gives a pod for a pool's taint.
    pub fn of_pool_taint(taint: &Taint) -> Self {
        let any_value = Self::exists(&taint.key, taint.effect.clone());
        match taint.value.as_str() {
            "" | Taint::UNNAMED_VALUES => any_value,
            _ => Self {
                stated_operator: Some(Operator::Equal),
                value: taint.value_on_nodes().to_owned(),
                ..any_value
            },
        }
    }

    pub fn operator(&self) -> &Operator {
        self.stated_operator.as_ref().unwrap_or(&Operator::Equal)
    }

    /// The scheduler's rule. An unknown operator tolerates nothing.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.reaches(&taint.key, &taint.effect) && self.accepts(&taint.value)
    }

    /// Whether the key and effect match, whatever the value.
    pub fn reaches(&self, key: &str, effect: &Effect) -> bool {
        work::count(1);
        (self.key.is_empty() || self.key == key) && (self.effect.is_any() || self.effect == *effect)
    }

    fn accepts(&self, value: &str) -> bool {
        let numbers = || decimal(value).zip(decimal(&self.value));
        match self.operator() {
            Operator::Equal => self.value == value,
            Operator::Exists => true,
            Operator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
            Operator::Other(_) => false,
        }
    }

    /// Like `tolerates`, for guarding: an unknown operator is taken to accept every value.
    pub fn may_tolerate(&self, taint: &Taint) -> bool {
        self.reaches(&taint.key, &taint.effect)
            && (matches!(self.operator(), Operator::Other(_)) || self.accepts(taint.value_on_nodes()))
    }

    /// Whether it opens a pool's taint. Where that has no value, any value counts.
    pub fn opens(&self, taint: &Taint) -> bool {
        if taint.value.is_empty() {
            self.reaches(&taint.key, &taint.effect)
        } else if taint.value == Taint::UNNAMED_VALUES {
            self.reaches(&taint.key, &taint.effect) && *self.operator() != Operator::Equal
        } else {
            self.may_tolerate(taint)
        }
    }

    /// Whether `other` tolerates nothing more than this one, and for no longer.
    pub fn covers(&self, other: &Self) -> bool {
        self.reaches(&other.key, &other.effect)
            && self.accepts_all_values_of(other)
            && (!other.applies_to_eviction() || other.duration() <= self.duration())
    }

    pub(super) fn accepts_all_values_of(&self, other: &Self) -> bool {
        let bounds = || decimal(&other.value).zip(decimal(&self.value));
        match (self.operator(), other.operator()) {
            (Operator::Exists, _) => true,
            (_, Operator::Equal) => self.accepts(&other.value),
            (Operator::Gt, Operator::Gt) => bounds().is_some_and(|(theirs, ours)| theirs >= ours),
            (Operator::Lt, Operator::Lt) => bounds().is_some_and(|(theirs, ours)| theirs <= ours),
            (ours, theirs) => ours == theirs && self.value == other.value,
        }
    }

    /// Whether some taint is matched by both.
    pub fn overlaps(&self, other: &Self) -> bool {
        work::count(1);
        let keys = self.key.is_empty() || other.key.is_empty() || self.key == other.key;
        let effects = self.effect.is_any() || other.effect.is_any() || self.effect == other.effect;
        keys && effects
            && match (self.operator(), other.operator()) {
                (Operator::Equal, _) => other.accepts(&self.value),
                (_, Operator::Equal) => self.accepts(&other.value),
                _ => true,
            }
    }

    /// What Kubernetes compares to tell that an update kept a toleration: all but the seconds.
    pub fn identity(&self) -> TolerationIdentity<'_> {
        work::count(1);
        (stated(&self.key), self.operator(), stated(&self.value), &self.effect)
    }

    pub fn applies_to_eviction(&self) -> bool {
        matches!(self.effect, Effect::Any | Effect::NoExecute)
    }

    pub fn duration(&self) -> TolerationDuration {
        self.seconds.into()
    }

    /// Why the API server would reject it: the field, and what to do.
    pub fn fault(&self) -> Option<(&'static str, String)> {
        let (field, remedy) = match self.operator() {
            Operator::Other(word) => {
                let remedy = "write Equal or Exists (or, from Kubernetes 1.35, Gt or Lt)";
                return Some(("operator", format!("{word:?} is no operator; {remedy}")));
            }
            _ if matches!(self.effect, Effect::Other(_)) => {
                let remedy = "write NoSchedule, PreferNoSchedule or NoExecute";
                return Some(("effect", format!("\"{}\" is no effect; {remedy}", self.effect)));
            }
            _ if !self.key.is_empty() && !names::is_key(&self.key) => ("key", names::KEY_RULE),
            operator if self.key.is_empty() && *operator != Operator::Exists => {
                ("operator", "a toleration with no key needs the operator Exists")
            }
            Operator::Exists if !self.value.is_empty() => ("value", "Exists takes no value; remove it, or use Equal"),
            Operator::Equal if !names::is_value(&self.value) => ("value", names::VALUE_RULE),
            Operator::Gt | Operator::Lt if decimal(&self.value).is_none() => {
                ("value", "Gt and Lt need a whole number with no leading zero")
            }
            _ if self.seconds.is_some() && self.effect != Effect::NoExecute => {
                ("tolerationSeconds", "it needs the effect NoExecute")
            }
            _ => return None,
        };
        Some((field, remedy.to_owned()))
    }
}

/// An integer in the one spelling that `Gt` and `Lt` tolerations accept.
pub(super) fn decimal(text: &str) -> Option<i64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_canonical = text == "0" || digits.starts_with(|c| matches!(c, '1'..='9'));
    if is_canonical { text.parse().ok() } else { None }
}

pub fn tolerates(tolerations: &[Toleration], taint: &Taint) -> bool {
    tolerations.iter().any(|toleration| toleration.tolerates(taint))
}

/// Eviction obeys the first toleration that matches a taint, not the longest.
pub fn first_match_duration(tolerations: &[Toleration], taint: &Taint) -> TolerationDuration {
    let first = tolerations.iter().find(|toleration| toleration.tolerates(taint));
    first.map_or(TolerationDuration::Seconds(0), Toleration::duration)
}

/// How long a pod stays on a node with these taints: the shortest stay counts.
pub fn duration_under(tolerations: &[Toleration], taints: &[Taint]) -> TolerationDuration {
    let evicting = taints.iter().filter(|taint| taint.effect == Effect::NoExecute);
    evicting
        .map(|taint| first_match_duration(tolerations, taint))
        .min()
        .unwrap_or(TolerationDuration::ForEver)
}

impl From<Option<i64>> for TolerationDuration {
    fn from(seconds: Option<i64>) -> Self {
        seconds.map_or(Self::ForEver, |seconds| Self::Seconds(seconds.max(0)))
    }
}

impl TolerationDuration {
    pub fn seconds(self) -> Option<i64> {
        match self {
            Self::Seconds(seconds) => Some(seconds),
            Self::ForEver => None,
        }
    }
}

impl fmt::Display for Toleration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = if self.key.is_empty() { "*" } else { &self.key };
        let value = self.value.escape_debug();
        write!(f, "{}", key.escape_debug())?;
        match self.operator() {
            Operator::Exists => {}
            Operator::Equal => write!(f, "={value}")?,
            Operator::Gt => write!(f, ">{value}")?,
            Operator::Lt => write!(f, "<{value}")?,
            other @ Operator::Other(_) => write!(f, " {other} {value}")?,
        }
        if !self.effect.is_any() {
            write!(f, ":{}", self.effect)?;
        }
        self.seconds.map_or(Ok(()), |_| write!(f, " {}", self.duration()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(operator: &str, value: &str) -> Toleration {
        let key = "k".to_owned();
        Toleration {
            key,
            stated_operator: Some(operator.into()),
            value: value.into(),
            ..Toleration::default()
        }
    }

    fn timed(key: &str, seconds: Option<i64>) -> Toleration {
        Toleration {
            seconds,
            ..Toleration::exists(key, Effect::NoExecute)
        }
    }

    fn taint(key: &str, value: &str) -> Taint {
        Taint {
            key: key.into(),
            value: value.into(),
            effect: Effect::NoExecute,
        }
    }

    #[test]
    fn numeric_operators_compare_the_taints_value_with_the_tolerations() {
        assert!(with("Gt", "5").tolerates(&taint("k", "6")));
        assert!(with("Lt", "5").tolerates(&taint("k", "-1")));
        for value in ["5", "4", "06", "+6", "", "six"] {
            assert!(!with("Gt", "5").tolerates(&taint("k", value)), "{value}");
        }
    }

    #[test]
    fn an_unknown_operator_counts_only_when_guarding() {
        assert!(!with("Like", "x").tolerates(&taint("k", "y")));
        assert!(with("Like", "x").may_tolerate(&taint("k", "y")));
        assert!(!with("Like", "x").may_tolerate(&taint("other", "y")));
    }

    #[test]
    fn eviction_obeys_the_first_match_and_the_shortest_taint() {
        let (long, short) = (timed("k", Some(300)), timed("k", Some(2)));
        let k = [taint("k", "")];
        assert_eq!(
            duration_under(&[long.clone(), short.clone()], &k),
            TolerationDuration::Seconds(300)
        );
        assert_eq!(
            duration_under(&[short, long.clone()], &k),
            TolerationDuration::Seconds(2)
        );
        assert_eq!(
            duration_under(&[timed("k", Some(-5))], &k),
            TolerationDuration::Seconds(0)
        );
        assert_eq!(duration_under(&[], &k), TolerationDuration::Seconds(0));
        let both = [taint("k", ""), taint("j", "")];
        assert_eq!(
            duration_under(&[timed("j", None), long], &both),
            TolerationDuration::Seconds(300)
        );
    }

    #[test]
    fn covering_agrees_with_trying_every_taint() {
        let mut tolerations = Vec::new();
        let mut taints = Vec::new();
        for effect in [Effect::Any, Effect::NoSchedule, Effect::NoExecute] {
            for base in [
                with("Equal", "2"),
                with("Exists", ""),
                with("Gt", "1"),
                with("Gt", "3"),
                with("Lt", "3"),
            ] {
                tolerations.push(Toleration {
                    effect: effect.clone(),
                    ..base
                });
            }
            tolerations.push(Toleration::exists("", effect.clone()));
            for key in ["k", "j"].into_iter().filter(|_| !effect.is_any()) {
                let values = ["", "0", "2", "3", "9"];
                taints.extend(values.map(|v| Taint {
                    effect: effect.clone(),
                    ..taint(key, v)
                }));
            }
        }
        for a in &tolerations {
            for b in &tolerations {
                let subset = taints.iter().all(|taint| !b.tolerates(taint) || a.tolerates(taint));
                assert_eq!(a.covers(b), subset, "{a} covers {b}");
            }
        }
        assert!(timed("k", None).covers(&timed("k", Some(9))));
        assert!(!timed("k", Some(9)).covers(&timed("k", None)));
    }
}
