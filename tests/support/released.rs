//! Reads the samples in `tests/released`, and compares today's output with them.

use serde_json::Value;

use super::{codes, yaml};

/// Below these keys is text for people. It may be reworded, but keeps its codes.
const PROSE: [&str; 10] = [
    "message",
    "warnings",
    "would-change",
    "reasons",
    "notes",
    "contributions",
    "notModelled",
    "description",
    "$comment",
    "version",
];

pub fn read(name: &str) -> String {
    std::fs::read_to_string(format!("tests/released/{name}")).unwrap()
}

/// A file with one JSON value on each line.
pub fn rows(name: &str) -> Vec<Value> {
    read(name)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn documents(text: &str) -> Vec<Value> {
    text.split("\n---\n")
        .map(yaml)
        .filter(|document| !document.is_null())
        .collect()
}

/// Today's value may have more keys and more list items. All that was released must be in it.
#[track_caller]
pub fn assert_kept(released: &Value, today: &Value) {
    if let Some(loss) = first_loss(released, today, "", false) {
        panic!("{loss}");
    }
}

pub fn first_loss(released: &Value, today: &Value, path: &str, is_prose: bool) -> Option<String> {
    match (released, today) {
        (Value::Object(fields), Value::Object(now)) => fields.iter().find_map(|(key, value)| match now.get(key) {
            Some(kept) => first_loss(
                value,
                kept,
                &format!("{path}/{key}"),
                is_prose || PROSE.contains(&key.as_str()),
            ),
            None => Some(format!("{path}/{key} is gone")),
        }),
        (Value::Array(items), Value::Array(now)) if items.is_empty() && !now.is_empty() && !is_prose => {
            Some(format!("{path} was empty, and is {today}"))
        }
        (Value::Array(items), Value::Array(now)) => {
            let mut rest = now.iter();
            let lost = items
                .iter()
                .position(|item| !rest.any(|kept| first_loss(item, kept, "", is_prose).is_none()))?;
            let path = format!("{path}/{lost}");
            first_loss(&items[lost], &today[lost], &path, is_prose).or(Some(format!("{path} has moved")))
        }
        (Value::String(text), Value::String(now)) if is_prose && codes(text) == codes(now) => None,
        _ if released == today => None,
        _ => Some(format!("{path} was {released}, and is {today}")),
    }
}
