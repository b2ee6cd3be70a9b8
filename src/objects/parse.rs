//! Reads an object's JSON, and says which field is at fault.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{matching::wire::nullable, text::printable};

/// A field that is wrong, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}{message}", field, if field.is_empty() { "" } else { ": " })]
pub struct FieldError {
    pub field: String,
    pub message: String,
    /// A field that must be there is not, as in a patch of an object.
    pub is_missing_field: bool,
}

impl FieldError {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            message: message.into(),
            is_missing_field: false,
        }
    }
}

/// Reads an object, and on failure says which field is at fault.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, FieldError> {
    // Tracking the path is slow, so it is done only once reading has failed.
    serde_json::from_str(json).or_else(|first| {
        let respelled = first
            .to_string()
            .contains("floating point")
            .then(|| with_whole_numbers(json))
            .flatten();
        let json = respelled.as_deref().unwrap_or(json);
        let mut deserializer = serde_json::Deserializer::from_str(json);
        serde_path_to_error::deserialize(&mut deserializer).map_err(|error| explain(&error))
    })
}

/// kubectl sends `300.0` as `300`. Only objects of a size that could be stored are worth the memory.
fn with_whole_numbers(json: &str) -> Option<String> {
    fn respell(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(respell),
            Value::Object(fields) => fields.values_mut().for_each(respell),
            Value::Number(number) if number.is_f64() => {
                *value = number.as_f64().map(whole_if_it_is).unwrap_or_default();
            }
            _ => {}
        }
    }

    if json.len() > 1 << 20 {
        return None;
    }
    let mut value = serde_json::from_str(json).ok()?;
    respell(&mut value);
    Some(value.to_string())
}

/// The number as an integer where it has no fraction, as it becomes on its way through kubectl.
pub fn whole_if_it_is(number: f64) -> Value {
    number
        .to_string()
        .parse::<i64>()
        .map_or_else(|_| number.into(), Value::from)
}

pub fn without_position(error: &serde_json::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.rfind(" at line ").unwrap_or(text.len()));
    text
}

fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> FieldError {
    let field = error.path().to_string();
    let cause = without_position(error.inner());
    let mut message = printable(&format!("{cause:.400}"));
    let found = cause.strip_prefix("invalid type: ").unwrap_or_default();
    if matches!(found.split(' ').next(), Some("boolean" | "integer" | "floating")) && cause.ends_with("a string") {
        message += "; put the value in quotes";
    }
    FieldError {
        is_missing_field: cause.starts_with("missing field"),
        ..FieldError::new(printable(field.trim_start_matches('.')), message)
    }
}

/// An object of which only the name is needed.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub metadata: Identity,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    pub name: String,
    #[serde(deserialize_with = "nullable")]
    pub namespace: String,
    pub generate_name: Option<String>,
    pub resource_version: Option<String>,
    pub uid: Option<String>,
}

impl Identity {
    pub fn namespace_or<'a>(&'a self, default: &'a str) -> &'a str {
        if self.namespace.is_empty() {
            default
        } else {
            &self.namespace
        }
    }
}
