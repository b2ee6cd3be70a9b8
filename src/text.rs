//! Users' text in messages.

use std::fmt;

use serde::Serializer;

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

/// Whether it can forge a line, drive a terminal, or hide or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}')
}

fn escape(text: &str, escaped: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            safe += &escaped(c);
        } else {
            safe.push(c);
        }
    }
    safe
}

/// A user's text, safe to show within a line.
pub fn printable(text: &str) -> String {
    escape(text, |c| c.escape_default().to_string())
}

/// Whole lines, safe to show. JSON keeps its meaning: its writers leave these characters raw in strings.
pub fn printable_lines(lines: String) -> String {
    // A report may be very large, and seldom needs a copy.
    if !lines.contains(|c| c != '\n' && is_unprintable(c)) {
        return lines;
    }
    escape(&lines, |c| match c {
        '\n' => c.into(),
        _ => format!("\\u{:04x}", u32::from(c)),
    })
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// For a phrase that starts a sentence.
pub fn capitalized(phrase: &impl fmt::Display) -> String {
    let mut text = phrase.to_string();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

/// For `#[serde(serialize_with)]`.
pub fn as_texts<S: Serializer>(items: &[impl fmt::Display], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(items.iter().map(ToString::to_string))
}
