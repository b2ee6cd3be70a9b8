//! A bar on standard error, if that is a terminal and the work turns out to be long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::output::remark;
use crate::progress::{Progress, Reporter};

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
}

pub struct Terminal;

impl Reporter for Terminal {
    fn start(&self, title: &str) -> Box<dyn Progress> {
        Box::new(Bar::new(title))
    }

    fn remark(&self, text: &str) {
        remark(text);
    }
}

impl Progress for Bar {
    fn remark(&self, text: &str) {
        self.0.suspend(|| remark(text));
    }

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
