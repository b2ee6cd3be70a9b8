//! A bar on standard error, if that is a terminal and the work turns out to be long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::progress::Progress;

const QUIET_START: Duration = Duration::from_millis(300);

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(title: impl Into<String>) -> Self {
        Self(
            ProgressBar::hidden()
                .with_message(title.into())
                .with_finish(ProgressFinish::AndClear),
        )
    }

    /// Writes a line to standard error, above the bar.
    pub fn remark(&self, text: impl std::fmt::Display) {
        self.0.suspend(|| super::output::remark(text));
    }
}

/// A total of zero stands for one that is not known.
impl Progress for Bar {
    fn report(&self, done: usize, total: usize) {
        if self.0.length().is_none() && self.0.elapsed() > QUIET_START {
            let template = if total == 0 {
                "{spinner} {msg}: {human_pos}"
            } else {
                "{msg} {bar:30} {human_pos}/{human_len}"
            };
            self.0
                .set_style(ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()));
            self.0.set_length(total as u64);
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.set_position(done as u64);
    }
}
