//! Keeps a loop that retries from repeating itself in the log.

use std::fmt::Display;

#[derive(Default)]
pub struct ErrorDedup {
    last: Option<String>,
}

impl ErrorDedup {
    /// Takes each attempt's error, or `None` for a success. Returns its text unless the last attempt had the same.
    pub fn if_new(&mut self, error: Option<impl Display>) -> Option<&str> {
        let before = std::mem::replace(&mut self.last, error.map(|error| format!("{error:#}")));
        if self.last == before {
            None
        } else {
            self.last.as_deref()
        }
    }
}
