//! One object from a file, and the way back from a field to its line.

use std::{borrow::Cow, fmt, rc::Rc};

use super::{tree::Node, yaml};
use crate::objects::{FieldError, printable};

pub struct Document<'a> {
    pub api_version: String,
    pub kind: String,
    pub json: Cow<'a, str>,
    pub(super) file: Rc<str>,
    pub(super) origin: Origin,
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
        Self {
            file: file.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn in_text(file: &str, text: &str, span: super::tree::Span) -> Self {
        const LONGEST_EXCERPT: usize = 1000;
        let start = text.floor_char_boundary(span.start);
        let from = text.floor_char_boundary(start.saturating_sub(LONGEST_EXCERPT));
        let to = text.floor_char_boundary(start + LONGEST_EXCERPT);
        let line_start = text[from..start]
            .rfind('\n')
            .map(|at| from + at + 1)
            .or((from == 0).then_some(0));
        let line_end = text[start..to]
            .find(['\r', '\n'])
            .map(|at| start + at)
            .or((to == text.len()).then_some(to));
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
        if self.line == 0 {
            f.write_str(&self.file)
        } else {
            write!(f, "{}:{}:{}", self.file, self.line, self.column)
        }
    }
}

impl FileError {
    pub(super) fn at(place: Place, message: impl fmt::Display) -> Self {
        Self {
            place: Box::new(place),
            message: printable(&message.to_string()),
        }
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
        Document {
            json: Cow::Owned(self.json.into_owned()),
            ..self
        }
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
            let span = node
                .as_ref()
                .map_or(super::tree::Span::START, |node| node.span_of(field));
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
