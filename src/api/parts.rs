//! The pieces that pools and policies borrow from Kubernetes: selectors, taints and tolerations.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, IntoStaticStr};

use super::{
    spec::{at_most, require},
    text::{Key, KeyOrEmpty, TolerationValue, Value, key_regex},
};
use crate::{
    matching::{Effect, Operator, Requirement, Selector, Taint, Toleration, names},
    objects::FieldError,
};

/// Stricter modes sort first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, IntoStaticStr,
)]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
    Audit,
}

impl Mode {
    /// Whether rules in this mode act, where `level` is the laxest mode that counts as enforced.
    pub fn is_enforced_at(self, level: Self) -> bool {
        match self {
            Self::Enforce => true,
            Self::Warn => level != Self::Enforce,
            Self::Audit => level == Self::Audit,
        }
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct LabelSelector {
    /// Labels that must be present with exactly these values.
    #[schemars(with = "Option<BTreeMap<String, Value>>", extend("maxProperties" = 32))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": format!("self.all(key, key.matches('^{}$') && key.indexOf('/') <= 253)", key_regex()),
        "message": format!("a key is misspelt; {}", names::KEY_RULE),
    }]))]
    match_labels: Option<BTreeMap<Key, Value>>,
    /// Requirements that must all hold.
    #[schemars(length(max = 32))]
    match_expressions: Option<Vec<Expression>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    "message": VALUES_RULE,
}]))]
struct Expression {
    /// The label's key.
    key: Key,
    /// How the label relates to the values.
    operator: SelectorOperator,
    /// The values, for In and NotIn.
    #[schemars(length(max = 256))]
    values: Option<Vec<Value>>,
}

const VALUES_RULE: &str = "In and NotIn need values; Exists and DoesNotExist take none";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema, AsRefStr)]
enum SelectorOperator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl LabelSelector {
    pub fn compile(&self) -> Selector {
        let labels = self
            .match_labels
            .iter()
            .flatten()
            .map(|(k, v)| Requirement::equals(k, v));
        let expressions = self.match_expressions.iter().flatten().map(|expression| {
            let values = expression.values.iter().flatten().map(|value| (**value).into());
            Requirement::new(&expression.key, expression.operator.as_ref().into(), values.collect())
        });
        Selector(labels.chain(expressions).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.compile().0.is_empty()
    }

    pub fn check(&self, field: &str) -> Result<(), FieldError> {
        at_most(
            32,
            self.match_labels.iter().flatten().count(),
            &format!("{field}.matchLabels"),
        )?;
        let expressions = self.match_expressions.as_deref().unwrap_or_default();
        at_most(32, expressions.len(), &format!("{field}.matchExpressions"))?;
        for (index, expression) in expressions.iter().enumerate() {
            let field = format!("{field}.matchExpressions[{index}].values");
            let count = expression.values.iter().flatten().count();
            let takes_values = matches!(expression.operator, SelectorOperator::In | SelectorOperator::NotIn);
            require(takes_values == (count > 0), &field, VALUES_RULE)?;
            at_most(256, count, &field)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema, AsRefStr)]
enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PoolTaint {
    /// The taint's key.
    key: Key,
    /// The taint's value. Leave it out to mean any value.
    value: Option<Value>,
    /// The taint's effect. NoSchedule and NoExecute keep other pods out of the pool.
    effect: TaintEffect,
}

impl PoolTaint {
    pub fn compile(&self) -> Taint {
        let value = self.value.as_deref().unwrap_or_default().to_owned();
        Taint {
            key: self.key.to_string(),
            value,
            effect: self.effect.as_ref().into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "has(self.key) && size(self.key) > 0 || has(self.operator) && self.operator == 'Exists'",
        "message": "a toleration with no key needs the operator Exists",
    },
    {
        "rule": "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0",
        "message": "Exists takes no value; remove it, or use Equal",
    },
    {
        "rule": "has(self.operator) && self.operator in ['Gt', 'Lt'] \
            ? has(self.value) && self.value.matches('^(0|-?[1-9][0-9]{0,17})$') \
            : !has(self.value) || !self.value.startsWith('-')",
        "message": NUMBER_RULE,
    },
    {
        "rule": "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'",
        "message": "tolerationSeconds needs the effect NoExecute",
    },
]))]
pub struct PolicyToleration {
    /// The taint key. Leave it out, with Exists, to mean every key.
    key: Option<KeyOrEmpty>,
    /// Equal if left out. Gt and Lt need Kubernetes 1.35 and its feature gate.
    operator: Option<TolerationOperator>,
    /// The taint value, for every operator but Exists.
    value: Option<TolerationValue>,
    /// The taint effect. Leave it out to mean every effect.
    effect: Option<TaintEffect>,
    /// How long a pod stays under a NoExecute taint. Leave it out to mean for ever.
    toleration_seconds: Option<i64>,
}

const NUMBER_RULE: &str = "Gt and Lt, and only they, take a whole number of up to 18 digits that may be negative";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema, AsRefStr)]
enum TolerationOperator {
    Equal,
    Exists,
    Gt,
    Lt,
}

impl PolicyToleration {
    pub fn compile(&self) -> Toleration {
        Toleration {
            key: self.key.as_deref().unwrap_or_default().to_owned(),
            stated_operator: Some(self.operator.unwrap_or(TolerationOperator::Equal).as_ref().into()),
            value: self.value.as_deref().unwrap_or_default().to_owned(),
            effect: self.effect.map_or(Effect::Any, |effect| effect.as_ref().into()),
            seconds: self.toleration_seconds,
            ..Toleration::default()
        }
    }

    pub fn check(&self, field: &str) -> Result<(), FieldError> {
        let toleration = self.compile();
        if let Some((part, remedy)) = toleration.fault() {
            return Err(FieldError::new(format!("{field}.{part}"), remedy));
        }
        let digits = toleration.value.trim_start_matches('-').len();
        require(
            *toleration.operator() == Operator::Equal || digits <= 18,
            &format!("{field}.value"),
            NUMBER_RULE,
        )
    }
}
