//! Builds trees from a YAML parser's events, with kubectl's meaning and within limits.
//!
//! serde-saphyr would be less code, but is not kubectl: it reads `{k: 1, <<: {k: 2}}` as 1 and `oN` as
//! true. It also holds a whole List in memory, at thirty times the size of the file.

use std::{collections::HashMap, rc::Rc};

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::Value;

use super::{
    place::{FileError, Place},
    scalar,
    tree::{Content, Entry, MAX_OBJECT_BYTES, Node, Span},
};

/// The deepest real objects, which are CRDs, nest about 40 deep.
const MAX_DEPTH: usize = 120;
/// What aliases may add to a file, beyond ten times its own size.
const ALIAS_ALLOWANCE: usize = 16 << 20;

/// Takes the items of a List as each is read, so that a dump is never one tree in memory.
pub trait Items {
    fn start(&mut self, fields_so_far: &[Entry]);
    fn hand_over(&mut self, item: Rc<Node>) -> Result<(), FileError>;
}

/// The first document as a tree, for finding places in it.
pub fn tree_of(text: &str) -> Option<Rc<Node>> {
    Reader::new("", text).document(None).ok()?
}

pub struct Reader<'t> {
    file: &'t str,
    text: &'t str,
    parser: Parser<'t, StrInput<'t>>,
    anchors: HashMap<usize, Rc<Node>>,
    alias_budget: usize,
}

impl<'t> Reader<'t> {
    pub fn new(file: &'t str, text: &'t str) -> Self {
        let mut options = granit_parser::Options::default();
        options.emit_comments = false;

        Self {
            file,
            text,
            parser: Parser::new_from_str_with_options(text, options),
            anchors: HashMap::new(),
            alias_budget: text.len() * 10 + ALIAS_ALLOWANCE,
        }
    }

    pub fn document(&mut self, lists: Option<&mut dyn Items>) -> Result<Option<Rc<Node>>, FileError> {
        while let Some((event, span)) = self.next()? {
            if event.is_node() {
                return self.node(event, span, 0, lists).map(Some);
            }
        }
        Ok(None)
    }

    fn next(&mut self) -> Result<Option<(Event<'t>, Span)>, FileError> {
        let span = |start: &granit_parser::Marker, end: &granit_parser::Marker| Span {
            line: start.line(),
            column: start.col() + 1,
            start: start.byte_offset().unwrap_or_default(),
            end: end.byte_offset().unwrap_or_default(),
        };
        match self.parser.next_event().transpose() {
            Ok(found) => Ok(found.map(|(event, at)| (event, span(&at.start, &at.end)))),
            Err(error) => Err(self.syntax_error(span(error.marker(), error.marker()), &error.info())),
        }
    }

    fn next_inside(&mut self, parent: Span) -> Result<(Event<'t>, Span), FileError> {
        self.next()?
            .ok_or_else(|| self.error(parent, "the file ends before this does"))
    }

    pub fn error(&self, span: Span, message: &str) -> FileError {
        FileError::at(Place::in_text(self.file, self.text, span), message)
    }

    /// The parser often stumbles a line away from the cause, so the neighbours are looked at too.
    fn syntax_error(&self, span: Span, cause: &str) -> FileError {
        let nearby = self.text.lines().enumerate().skip(span.line.saturating_sub(2));
        for (index, line) in nearby.take(3) {
            let code = line.trim_start();
            let (at, message) = match (line.find("{{"), line[..line.len() - code.len()].find('\t')) {
                (Some(at), _) if !code.starts_with('#') && !line[..at].contains(['"', '\'']) => (
                    at,
                    "this looks like an unrendered template; render it first, as with `helm template`",
                ),
                (_, Some(at)) => (at, "a tab indents this line; indent with spaces"),
                _ => continue,
            };
            let start = line.as_ptr().addr() - self.text.as_ptr().addr() + at;
            let span = Span {
                line: index + 1,
                column: line[..at].chars().count() + 1,
                start,
                end: start + 2,
            };
            return self.error(span, &format!("{message} (the parser says: {cause})"));
        }
        self.error(span, &format!("this is not valid YAML or JSON: {cause}"))
    }

    fn node(
        &mut self,
        event: Event<'t>,
        mut span: Span,
        depth: usize,
        lists: Option<&mut (dyn Items + '_)>,
    ) -> Result<Rc<Node>, FileError> {
        let too_deep = || format!("this is nested more than {MAX_DEPTH} deep");
        if depth > MAX_DEPTH {
            return Err(self.error(span, &too_deep()));
        }
        let anchor = event.anchor_id();
        let mut size = 2;
        let content = match event {
            Event::Alias(id) => return self.alias(id, span),
            Event::Scalar(text, style, _, tag) => {
                size += text.len();
                match tag.as_ref().map(|tag| tag.core_suffix()) {
                    None if style == ScalarStyle::Plain => Content::Scalar(scalar::resolve(&text)),
                    Some(Some("int" | "float" | "bool" | "null")) => Content::Scalar(scalar::resolve(&text)),
                    _ => Content::Scalar(text.into()),
                }
            }
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                while let Some(item) = self.child(&mut span, depth)? {
                    size = self.within_size(size + item.size, span)?;
                    items.push(item);
                }
                Content::List(items)
            }
            _ => Content::Map(self.entries(&mut span, &mut size, depth, lists)?),
        };
        let height = 1 + match &content {
            Content::Scalar(_) => 0,
            Content::List(items) => items.iter().map(|item| item.height).max().unwrap_or(0),
            Content::Map(entries) => entries.iter().map(|entry| entry.value.height).max().unwrap_or(0),
        };
        if height > MAX_DEPTH {
            return Err(self.error(span, &too_deep()));
        }
        let node = Rc::new(Node {
            span,
            content,
            size,
            height,
        });
        self.anchors.extend(anchor.map(|id| (id, node.clone())));
        Ok(node)
    }

    /// The next node in a collection. At the collection's end, its span is extended to there.
    fn child(&mut self, parent: &mut Span, depth: usize) -> Result<Option<Rc<Node>>, FileError> {
        match self.next_inside(*parent)? {
            (Event::SequenceEnd | Event::MappingEnd, end) => {
                parent.end = end.end;
                Ok(None)
            }
            (event, span) => self.node(event, span, depth + 1, None).map(Some),
        }
    }

    fn alias(&mut self, id: usize, span: Span) -> Result<Rc<Node>, FileError> {
        let Some(node) = self.anchors.get(&id).cloned() else {
            return Err(self.error(span, "this alias is inside its own anchor"));
        };
        let left = self.alias_budget.checked_sub(node.size);
        self.alias_budget =
            left.ok_or_else(|| self.error(span, "aliases expand to over ten times the file's size plus 16 MiB"))?;
        Ok(node)
    }

    fn within_size(&self, size: usize, span: Span) -> Result<usize, FileError> {
        if size > MAX_OBJECT_BYTES {
            Err(self.error(span, "this object is over 16 MiB, with its aliases expanded"))
        } else {
            Ok(size)
        }
    }

    fn entries(
        &mut self,
        span: &mut Span,
        size: &mut usize,
        depth: usize,
        mut lists: Option<&mut (dyn Items + '_)>,
    ) -> Result<Vec<Entry>, FileError> {
        let mut entries = Vec::new();
        while let Some(key_node) = self.child(span, depth)? {
            let key = match &key_node.content {
                Content::Scalar(Value::String(text)) => text.clone(),
                Content::Scalar(other) => other.to_string(),
                _ => return Err(self.syntax_error(key_node.span, "a key must be a plain value")),
            };
            let (event, mut value_span) = self.next_inside(*span)?;
            if let (Some(lists), "items", Event::SequenceStart(..)) = (&mut lists, key.as_str(), &event) {
                lists.start(&entries);
                while let Some(item) = self.child(&mut value_span, depth)? {
                    lists.hand_over(item)?;
                }
                continue;
            }
            let value = self.node(event, value_span, depth + 1, None)?;
            *size = self.within_size(*size + key_node.size + value.size, *span)?;
            if key == "<<" {
                self.merge(&value, &mut entries)?;
            } else {
                entries.push(Entry {
                    key,
                    key_span: key_node.span,
                    value,
                });
            }
        }
        // As in kubectl, the last of two equal keys wins, also against a merged one.
        entries.reverse();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|a, b| a.key == b.key);
        Ok(entries)
    }

    fn merge(&self, value: &Rc<Node>, entries: &mut Vec<Entry>) -> Result<(), FileError> {
        let sources = if let Content::List(items) = &value.content {
            items.as_slice()
        } else {
            std::slice::from_ref(value)
        };
        for source in sources.iter().rev() {
            let Content::Map(merged) = &source.content else {
                return Err(self.error(source.span, "<< takes a map or a list of maps"));
            };
            entries.extend(merged.iter().cloned());
        }
        Ok(())
    }
}
