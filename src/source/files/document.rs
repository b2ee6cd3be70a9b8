//! One object from a file, and the way back from a field to its line.

use std::{borrow::Cow, fmt, mem, rc::Rc};

use serde::de::{self, Deserializer, IgnoredAny};

use super::{Visit, tree::Node, yaml};
use crate::objects::{FieldError, printable};

pub struct Document<'a> {
    pub api_version: String,
    pub kind: String,
    pub json: Cow<'a, str>,
    file: Rc<str>,
    origin: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    Yaml {
        text: Rc<String>,
        node: Rc<Node>,
    },
    /// The document's JSON is the file's own text, from this line and column on.
    Json {
        line: usize,
        column: usize,
    },
}

/// Lines and columns count from 1. Line 0 means the file as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The text of the line, unless it is too long to show.
    #[serde(skip)]
    pub excerpt: Option<String>,
    /// How many characters of the line are meant.
    #[serde(skip)]
    pub width: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct FileError {
    pub place: Box<Place>,
    pub message: String,
}

impl Place {
    pub(super) fn of_file(file: &str) -> Self {
        Self { file: file.to_owned(), ..Self::default() }
    }

    pub(super) fn in_text(file: &str, text: &str, span: super::tree::Span) -> Self {
        const LONGEST_EXCERPT: usize = 1000;
        let start = text.floor_char_boundary(span.start);
        let from = text.floor_char_boundary(start.saturating_sub(LONGEST_EXCERPT));
        let to = text.floor_char_boundary(start + LONGEST_EXCERPT);
        let line_start = text[from..start].rfind('\n').map(|at| from + at + 1).or((from == 0).then_some(0));
        let line_end = text[start..to].find(['\r', '\n']).map(|at| start + at).or((to == text.len()).then_some(to));
        let end = text.floor_char_boundary(span.end).clamp(start, line_end.unwrap_or(to));
        Self {
            file: file.to_owned(),
            line: span.line,
            column: span.column,
            excerpt: line_start.zip(line_end).map(|(from, to)| text[from..to].to_owned()),
            width: text[start..end].trim_end().chars().count().max(1),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 { f.write_str(&self.file) } else { write!(f, "{}:{}:{}", self.file, self.line, self.column) }
    }
}

impl FileError {
    pub(super) fn at(place: Place, message: impl fmt::Display) -> Self {
        Self { place: Box::new(place), message: printable(&message.to_string()) }
    }

    pub(super) fn of_file(file: &str, message: impl fmt::Display) -> Self {
        Self::at(Place::of_file(file), message)
    }
}

impl Document<'_> {
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    pub fn into_owned(self) -> Document<'static> {
        Document { json: Cow::Owned(self.json.into_owned()), ..self }
    }

    pub fn error(&self, error: &FieldError) -> FileError {
        FileError::at(self.locator()(&error.field), format!("{}: {error}", self.kind))
    }

    /// Finds fields such as `spec.tolerations[1]`, or the nearest thing above one that is absent.
    pub fn locator(&self) -> impl Fn(&str) -> Place + '_ {
        // JSON is YAML, so the YAML reader can find places in it when they are wanted.
        let (text, node, lines_before, columns_before) = match &self.origin {
            Origin::Yaml { text, node } => (text.as_str(), Some(node.clone()), 0, 0),
            Origin::Json { line, column } => (&*self.json, yaml::tree_of(&self.json), line - 1, column - 1),
        };
        move |field| {
            let span = node.as_ref().map_or(super::tree::Span::START, |node| node.span_of(field));
            let mut place = Place::in_text(&self.file, text, span);
            if place.line == 1 && columns_before > 0 {
                place.column += columns_before;
                place.excerpt = None;
            }
            place.line += lines_before;
            place
        }
    }
}

/// Hands objects to the visitor, giving the items of a typed list, such as a `PodList`, their kind.
pub(super) struct Dispatcher<'a, 'v> {
    pub file: Rc<str>,
    visit: &'a mut Visit<'v>,
    /// Items with no kind of their own, met before their list's.
    waiting: Vec<Document<'static>>,
    list_type: TypeMeta,
}

#[derive(Clone, Default)]
pub(super) struct TypeMeta {
    pub api_version: String,
    pub kind: String,
}

impl<'a, 'v> Dispatcher<'a, 'v> {
    pub fn new(file: &str, visit: &'a mut Visit<'v>) -> Self {
        Self { file: file.into(), visit, waiting: Vec::new(), list_type: TypeMeta::default() }
    }

    fn document<'j>(&self, json: &'j str, origin: Origin) -> Document<'j> {
        let TypeMeta { api_version, kind } = TypeMeta::peek(json);
        Document { api_version, kind, json: json.into(), file: self.file.clone(), origin }
    }

    pub fn object(&mut self, json: &str, origin: Origin) -> Result<(), FileError> {
        self.deliver(self.document(json, origin))
    }

    pub fn start_list(&mut self, known_so_far: TypeMeta) {
        self.list_type = known_so_far;
    }

    pub fn item(&mut self, json: &str, origin: Origin) -> Result<(), FileError> {
        let document = self.document(json, origin);
        if document.kind.is_empty() && (self.list_type.kind.is_empty() || self.list_type.api_version.is_empty()) {
            self.waiting.push(document.into_owned());
            return Ok(());
        }
        self.deliver_item(document)
    }

    pub fn end_list(&mut self, list_type: TypeMeta) -> Result<(), FileError> {
        self.list_type = list_type;
        mem::take(&mut self.waiting).into_iter().try_for_each(|document| self.deliver_item(document))
    }

    fn deliver_item(&mut self, mut document: Document<'_>) -> Result<(), FileError> {
        if document.kind.is_empty() {
            self.list_type.kind.strip_suffix("List").unwrap_or_default().clone_into(&mut document.kind);
            document.api_version.clone_from(&self.list_type.api_version);
        }
        self.deliver(document)
    }

    fn deliver(&mut self, document: Document<'_>) -> Result<(), FileError> {
        let fault = if document.kind.is_empty() || document.api_version.is_empty() {
            "this is no Kubernetes object; give it an apiVersion and a kind"
        } else if document.kind == "List" {
            "a List inside a List is not read; move its items up"
        } else {
            return (self.visit)(document);
        };
        Err(FileError::at(document.locator()(""), fault))
    }
}

impl TypeMeta {
    /// Reads no further than the two fields, which usually come first.
    pub fn peek(json: &str) -> Self {
        struct Visitor<'a>(&'a mut TypeMeta);

        impl<'de> de::Visitor<'de> for Visitor<'_> {
            type Value = ();

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
                while self.0.api_version.is_empty() || self.0.kind.is_empty() {
                    match map.next_key::<String>()?.as_deref() {
                        Some("apiVersion") => self.0.api_version = map.next_value()?,
                        Some("kind") => self.0.kind = map.next_value()?,
                        Some(_) => drop(map.next_value::<IgnoredAny>()?),
                        None => break,
                    }
                }
                Ok(())
            }
        }

        let mut found = Self::default();
        // Stopping early is an error to serde_json; whatever was found by then is the result.
        let _ = serde_json::Deserializer::from_str(json).deserialize_map(Visitor(&mut found));
        found
    }
}
