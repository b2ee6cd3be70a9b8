//! Users' text in messages.

use std::fmt;

/// The first few items of a list, and a count of the rest.
#[derive(Clone, Debug)]
pub struct Listing {
    shown: Vec<String>,
    rest: usize,
    separator: &'static str,
}

pub fn listing<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> Listing {
    let mut items = items.into_iter();
    Listing {
        shown: items.by_ref().take(6).map(|item| item.to_string()).collect(),
        rest: items.count(),
        separator: ", ",
    }
}

impl Listing {
    pub fn joined_by(self, separator: &'static str) -> Self {
        Self { separator, ..self }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.shown.is_empty() {
            return f.write_str("none");
        }
        write!(f, "{}{}", self.shown.join(self.separator), and_more(self.rest))
    }
}

pub fn with_commas<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(names).join(",")
}

pub fn and_more(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => format!(" and {count} more"),
    }
}

/// Escapes control characters, so that a user's text cannot forge a line or drive a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            safe.extend(c.escape_debug());
        } else {
            safe.push(c);
        }
    }
    safe
}
