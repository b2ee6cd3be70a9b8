//! A YAML value that remembers where each part was written.

use std::rc::Rc;

use serde::{Serialize, Serializer};
use serde_json::Value;

/// etcd holds no object above 1.5 MiB, and indentation makes one up to ten times as long.
pub const MAX_OBJECT_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub line: usize,
    pub column: usize,
    /// Byte offsets.
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub const START: Self = Self {
        line: 1,
        column: 1,
        start: 0,
        end: 0,
    };
}

pub struct Node {
    pub span: Span,
    pub content: Content,
    /// About its length as JSON, with aliases expanded.
    pub size: usize,
    pub height: usize,
}

pub enum Content {
    Scalar(Value),
    List(Vec<Rc<Node>>),
    /// Sorted by key, each key once.
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub key_span: Span,
    pub value: Rc<Node>,
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Entry> {
        let Content::Map(entries) = &self.content else {
            return None;
        };
        entries
            .binary_search_by(|entry| entry.key.as_str().cmp(key))
            .ok()
            .map(|index| &entries[index])
    }

    pub fn span_of(&self, field: &str) -> Span {
        let (mut node, mut span, mut rest) = (self, self.span, field);
        while let Some((child, child_span, after)) = node.step(rest) {
            (node, span, rest) = (child, child_span, after.trim_start_matches('.'));
        }
        span
    }

    fn step<'f>(&self, field: &'f str) -> Option<(&Self, Span, &'f str)> {
        if let Content::List(items) = &self.content {
            let (index, after) = field.strip_prefix('[')?.split_once(']')?;
            let item = items.get(index.parse::<usize>().ok()?)?;
            return Some((item, item.span, after));
        }
        // A key may hold dots itself, as label keys do, so the longest one that exists is meant.
        let mut ends = std::iter::once(field.len()).chain(field.rmatch_indices(['.', '[']).map(|(at, _)| at));
        let (entry, end) = ends.find_map(|end| Some((self.get(&field[..end])?, end)))?;
        let is_scalar = matches!(&entry.value.content, Content::Scalar(value) if !value.is_null());
        Some((
            &entry.value,
            if is_scalar { entry.value.span } else { entry.key_span },
            &field[end..],
        ))
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.content {
            Content::Scalar(value) => value.serialize(serializer),
            Content::List(items) => serializer.collect_seq(items),
            Content::Map(entries) => serializer.collect_map(entries.iter().map(|entry| (&entry.key, &entry.value))),
        }
    }
}
