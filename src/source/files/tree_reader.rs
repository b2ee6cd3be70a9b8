//! Builds trees from a YAML parser's events, with kubectl's meaning and within limits.
//!
//! The parser is a port of libyaml, as kubectl's is, so both take the same files. A YAML 1.2 parser does not:
//! it refuses `[apply, -f, -]`, and takes as comment what follows a Unicode line break.
//! serde-saphyr would be less code, but is not kubectl: it reads `{k: 1, <<: {k: 2}}` as 1 and `oN` as
//! true. It also holds a whole List in memory, at thirty times the size of the file.

use std::rc::Rc;

use base64::{Engine, engine::general_purpose::STANDARD};
use compact_str::CompactString;
use foldhash::HashMap;
use libyaml_safer::{EventData as Event, Mark, ScalarStyle};

use super::{
    parser::{MAX_DEPTH, YamlParser, first_tag_before_comma, parser_of},
    place::{FileError, place_in_text},
    scalar,
    tree::{Content, Entry, MAX_OBJECT_BYTES, Node, Span},
};

/// What aliases may add to a file, beyond ten times its own size.
const ALIAS_ALLOWANCE: usize = 16 << 20;

/// Takes the items of a List as each is read, so that a dump is never one tree in memory.
pub trait Items {
    fn start(&mut self, fields_so_far: &[Entry]);
    fn hand_over(&mut self, item: Node) -> Result<(), FileError>;
}

/// The first document as a tree, for finding places in it.
pub fn tree_of(text: &str) -> Option<Node> {
    Reader::new("", text).document(None).ok()?
}

/// How large a node is, with its aliases expanded.
#[derive(Clone, Copy)]
struct Extent {
    /// About its length as JSON.
    size: usize,
    height: usize,
    has_alias: bool,
}

pub struct Reader<'t> {
    file: &'t str,
    text: &'t str,
    parser: YamlParser<'t>,
    anchors: HashMap<String, (Node, Extent)>,
    alias_budget: usize,
}

impl<'t> Reader<'t> {
    pub fn new(file: &'t str, text: &'t str) -> Self {
        Self {
            file,
            text,
            parser: parser_of(text.as_bytes()),
            anchors: HashMap::default(),
            alias_budget: text.len() * 10 + ALIAS_ALLOWANCE,
        }
    }

    pub fn document(&mut self, lists: Option<&mut dyn Items>) -> Result<Option<Node>, FileError> {
        while let Some((event, span)) = self.next()? {
            if !matches!(
                event,
                Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }
            ) {
                return self.node(event, span, 0, lists).map(|(node, _)| Some(node));
            }
        }
        Ok(None)
    }

    fn next(&mut self) -> Result<Option<(Event, Span)>, FileError> {
        let span = |start: Mark, end: Mark| {
            let [line, column, from, to] =
                [start.line + 1, start.column + 1, start.index, end.index].map(|n| n.try_into().unwrap_or(usize::MAX));
            Span::new(line, column, from..to)
        };
        match self.parser.parse() {
            Ok(event) if event.data == Event::StreamEnd => Ok(None),
            Ok(event) => Ok(Some((event.data, span(event.start_mark, event.end_mark)))),
            Err(error) => {
                let mark = error.problem_mark().unwrap_or_default();
                let cause = [error.problem(), error.context().unwrap_or_default()].join(" ");
                Err(self.syntax_error(span(mark, mark), cause.trim_end()))
            }
        }
    }

    fn next_inside(&mut self, parent: Span) -> Result<(Event, Span), FileError> {
        self.next()?
            .ok_or_else(|| self.error(parent, "the file ends before this does"))
    }

    pub fn error(&self, span: Span, message: &str) -> FileError {
        FileError::at(place_in_text(self.file, self.text, span), message)
    }

    /// This must come first for any text that may have tags.
    pub fn check_tags(&self) -> Result<(), FileError> {
        let Some(at) = first_tag_before_comma(self.text) else {
            return Ok(());
        };
        let lines = self.text[..at].split('\n').zip(1..);
        let (start, line) = lines.last().unwrap_or_default();
        let message = "a word that starts with ! is a YAML tag, and this one has no value; put the word in quotes";
        Err(self.error(Span::new(line, start.chars().count() + 1, at..at + 1), message))
    }

    /// The parser often stumbles a line away from the cause, so the neighbours are looked at too.
    fn syntax_error(&self, span: Span, cause: &str) -> FileError {
        let nearby = self.text.lines().enumerate().skip(span.line().saturating_sub(2));
        for (index, line) in nearby.take(3) {
            let code = line.trim_start();
            let (at, message) = match (line.find("{{"), line[..line.len() - code.len()].find('\t')) {
                (Some(at), _) if !code.starts_with('#') && !line[..at].contains(['"', '\'']) => (
                    at,
                    "this looks like an unrendered template; render it first, as with `helm template`, or leave it out with --exclude",
                ),
                (_, Some(at)) => (at, "a tab indents this line; indent with spaces"),
                _ => continue,
            };
            let start = line.as_ptr().addr() - self.text.as_ptr().addr() + at;
            let span = Span::new(index + 1, line[..at].chars().count() + 1, start..start + 2);
            return self.error(span, &format!("{message} (the parser says: {cause})"));
        }
        self.error(span, &format!("this is not valid YAML or JSON: {cause}"))
    }

    fn node(
        &mut self,
        mut event: Event,
        mut span: Span,
        depth: usize,
        lists: Option<&mut (dyn Items + '_)>,
    ) -> Result<(Node, Extent), FileError> {
        if depth > MAX_DEPTH {
            return Err(self.error(span, &format!("this is nested more than {MAX_DEPTH} deep")));
        }
        let anchor = match &mut event {
            Event::Scalar { anchor, .. } | Event::SequenceStart { anchor, .. } | Event::MappingStart { anchor, .. } => {
                anchor.take()
            }
            _ => None,
        };
        let mut extent = Extent {
            size: 2,
            height: 1,
            has_alias: false,
        };
        let content = match event {
            Event::Alias { anchor } => return self.alias(&anchor, span),
            Event::Scalar {
                value: text,
                style,
                tag,
                ..
            } => {
                extent.size += text.len();
                match tag.as_ref().map(|tag| tag.strip_prefix("tag:yaml.org,2002:")) {
                    None if style == ScalarStyle::Plain => Content::of_scalar(scalar::resolve(&text)),
                    Some(Some("int" | "float" | "bool" | "null")) => Content::of_scalar(scalar::resolve(&text)),
                    Some(Some("binary")) => Content::Text(self.decoded(&text, span)?),
                    _ => Content::Text(text.into()),
                }
            }
            Event::SequenceStart { .. } => {
                let mut items = Vec::new();
                while let Some((item, of_item)) = self.child(&mut span, depth)? {
                    self.grow(&mut extent, of_item, span)?;
                    items.push(item);
                }
                Content::List(trimmed(items))
            }
            _ => Content::Map(trimmed(self.entries(&mut span, &mut extent, depth, lists)?)),
        };
        let read = (Node { span, content }, extent);
        self.anchors.extend(anchor.map(|id| (id, read.clone())));
        Ok(read)
    }

    /// kubectl decodes it, so `!!binary` can spell any key.
    fn decoded(&self, base64: &str, span: Span) -> Result<CompactString, FileError> {
        let bytes = STANDARD.decode(base64.replace(['\r', '\n'], ""));
        bytes
            .map(|bytes| CompactString::from_utf8_lossy(&bytes))
            .map_err(|_| self.error(span, "!!binary takes base64; fix the value, or remove the tag"))
    }

    /// The next node in a collection. At the collection's end, its span is extended to there.
    fn child(&mut self, parent: &mut Span, depth: usize) -> Result<Option<(Node, Extent)>, FileError> {
        match self.next_inside(*parent)? {
            (Event::SequenceEnd | Event::MappingEnd, end) => {
                parent.extend_to(end);
                Ok(None)
            }
            (event, span) => self.node(event, span, depth + 1, None).map(Some),
        }
    }

    fn alias(&mut self, anchor: &str, span: Span) -> Result<(Node, Extent), FileError> {
        let Some((node, extent)) = self.anchors.get(anchor).cloned() else {
            return Err(self.error(span, "no anchor of this name is complete before this alias"));
        };
        let too_much = "the aliases up to this one repeat too much text: together they may add 16 MiB and ten times \
                        the file's size; use fewer or smaller ones";
        let left = self.alias_budget.checked_sub(extent.size);
        self.alias_budget = left.ok_or_else(|| self.error(span, too_much))?;
        Ok((
            node,
            Extent {
                has_alias: true,
                ..extent
            },
        ))
    }

    fn grow(&self, parent: &mut Extent, child: Extent, span: Span) -> Result<(), FileError> {
        parent.size += child.size;
        parent.height = parent.height.max(child.height + 1);
        parent.has_alias |= child.has_alias;
        let fault = match *parent {
            Extent { size, .. } if size > MAX_OBJECT_BYTES => "over 16 MiB, which is the limit for one object",
            Extent { height, .. } if height > MAX_DEPTH => &format!("nested more than {MAX_DEPTH} deep"),
            _ => return Ok(()),
        };
        let subject = if parent.has_alias {
            "its aliases make this"
        } else {
            "this is"
        };
        Err(self.error(span, &format!("{subject} {fault}")))
    }

    fn entries(
        &mut self,
        span: &mut Span,
        extent: &mut Extent,
        depth: usize,
        mut lists: Option<&mut (dyn Items + '_)>,
    ) -> Result<Vec<Entry>, FileError> {
        let mut entries = Vec::new();
        while let Some((key_node, of_key)) = self.child(span, depth)? {
            let key = match &key_node.content {
                Content::Text(text) => text.clone(),
                Content::List(_) | Content::Map(_) => {
                    return Err(self.syntax_error(key_node.span, "a key must be a plain value"));
                }
                _ => key_node.to_json().into(),
            };
            let (event, mut value_span) = self.next_inside(*span)?;
            if let (Some(lists), "items", Event::SequenceStart { .. }) = (&mut lists, key.as_str(), &event) {
                lists.start(&entries);
                while let Some((item, _)) = self.child(&mut value_span, depth)? {
                    lists.hand_over(item)?;
                }
                continue;
            }
            let (value, of_value) = self.node(event, value_span, depth + 1, None)?;
            self.grow(extent, of_key, *span)?;
            self.grow(extent, of_value, *span)?;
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

    fn merge(&self, value: &Node, entries: &mut Vec<Entry>) -> Result<(), FileError> {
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

fn trimmed<T>(mut items: Vec<T>) -> Rc<Vec<T>> {
    items.shrink_to_fit();
    Rc::new(items)
}
