//! Strings with a spelling rule, which both the schema and the reader enforce.

use std::{borrow::Cow, ops::Deref};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::matching::names;

const SUBDOMAIN: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
const WORD: &str = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";

pub fn key_regex() -> String {
    format!("({SUBDOMAIN}/)?{WORD}")
}

fn key_schema(regex: &str) -> Schema {
    json_schema!({
        "type": "string",
        "maxLength": 317,
        "pattern": regex,
        "x-kubernetes-validations": [
            {"rule": "self.indexOf('/') <= 253", "message": "the prefix is too long; keep it to 253 characters"},
        ],
    })
}

fn plain_schema(max_length: usize, regex: &str) -> Schema {
    json_schema!({"type": "string", "maxLength": max_length, "pattern": regex})
}

fn is_made_of(text: &str, max_length: usize, allows: fn(char) -> bool) -> bool {
    (1..=max_length).contains(&text.len()) && text.chars().all(allows)
}

macro_rules! checked_text {
    ($name:ident, $is_valid:expr, $schema:expr, $remedy:expr) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&text) {
                    Ok(Self(text))
                } else {
                    Err(format!("{text:?} is not allowed; {}", $remedy))
                }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

checked_text!(
    Key,
    names::is_key,
    key_schema(&format!("^{}$", key_regex())),
    names::KEY_RULE
);
checked_text!(
    KeyOrEmpty,
    |text| text.is_empty() || names::is_key(text),
    key_schema(&format!("^({})?$", key_regex())),
    names::KEY_RULE
);
checked_text!(
    Value,
    names::is_value,
    plain_schema(63, &format!("^({WORD})?$")),
    names::VALUE_RULE
);
checked_text!(
    TolerationValue,
    |text| text.is_empty()
        || names::is_value(text.strip_prefix('-').filter(|n| !n.is_empty()).unwrap_or(text)) && text.len() <= 63,
    plain_schema(63, &format!("^(-?{WORD})?$")),
    names::VALUE_RULE
);
checked_text!(
    ObjectName,
    names::is_object_name,
    plain_schema(253, &format!("^{SUBDOMAIN}$")),
    "use lower-case letters, digits, '-' and '.'"
);
checked_text!(
    NamespacePattern,
    |text| is_made_of(text, 63, |c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '*')),
    plain_schema(63, "^[-a-z0-9*]+$"),
    "use lower-case letters, digits and '-', with * as the only pattern character"
);
checked_text!(
    NamePattern,
    |text| is_made_of(text, 253, |c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.' | '*')),
    plain_schema(253, "^[-a-z0-9.*]+$"),
    "use lower-case letters, digits, '-' and '.', with * as the only pattern character"
);
checked_text!(
    ResourcePattern,
    |text| is_made_of(text, 317, |c| c.is_ascii_alphanumeric() || "-_./*".contains(c)),
    plain_schema(317, "^[-A-Za-z0-9_./*]+$"),
    "write a resource name such as nvidia.com/gpu, with * as the only pattern character"
);
checked_text!(
    DateTime,
    |text| text.parse::<Timestamp>().is_ok() && has_form_of_date_time(text),
    json_schema!({"type": "string", "format": "date-time", "maxLength": 40,
        "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$"}),
    "write a date, a time and a zone, as in 2030-01-31T18:00:00Z"
);

/// jiff takes more spellings than the API server.
fn has_form_of_date_time(text: &str) -> bool {
    let form = text.replace(|c: char| c.is_ascii_digit(), "0");
    let zone = form
        .strip_prefix("0000-00-00T00:00:00")
        .map(|rest| rest.trim_start_matches(['.', '0']));
    matches!(zone, Some("Z" | "+00:00" | "-00:00")) && !text[17..].starts_with("60")
}

impl DateTime {
    pub fn timestamp(&self) -> Option<Timestamp> {
        self.parse().ok()
    }
}

checked_text!(
    Contact,
    |text| (1..=256).contains(&text.chars().count()) && !text.contains(['\r', '\n']),
    plain_schema(256, r"^[^\r\n]+$"),
    "write one line of up to 256 characters"
);
