//! How far long work has come.

pub trait Progress {
    fn report(&self, done: usize, total: usize);
}
