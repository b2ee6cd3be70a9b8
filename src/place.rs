//! A place in a file.

use std::fmt;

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
    /// The template that Helm made the line from, and the line within what that template gave.
    #[serde(skip)]
    pub helm_source: Option<(String, usize)>,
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

impl Place {
    pub fn new(file: &str, line: usize, column: usize) -> Self {
        Self {
            file: file.to_owned(),
            line,
            column,
            ..Self::default()
        }
    }
}
