//! What long work tells the user on its way.

pub trait Progress {
    /// A total of zero stands for one that is not known.
    fn report(&self, done: usize, total: usize);

    /// A line that stays once the work is over.
    fn remark(&self, text: &str);
}

pub trait Reporter {
    fn start(&self, title: &str) -> Box<dyn Progress>;

    fn remark(&self, text: &str);
}

/// For the webhook, which has no terminal.
pub struct Silent;

impl Progress for Silent {
    fn report(&self, _: usize, _: usize) {}

    fn remark(&self, _: &str) {}
}

impl Reporter for Silent {
    fn start(&self, _: &str) -> Box<dyn Progress> {
        Box::new(Self)
    }

    fn remark(&self, _: &str) {}
}
