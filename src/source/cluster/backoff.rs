//! How long to wait before listing again.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(100);
const USUAL_LIMIT: Duration = Duration::from_secs(3);
pub const LONGEST: Duration = Duration::from_secs(30);

/// While Usher waits it is blind to changes, so only a listing that is costly earns a long pause.
pub struct Backoff(Duration);

impl Default for Backoff {
    fn default() -> Self {
        Self(FIRST)
    }
}

impl Backoff {
    /// Takes how long the failed attempt listed and then watched; both are zero if the listing failed.
    pub fn pause(&mut self, listed_for: Duration, watched_for: Duration) -> Duration {
        let limit = (listed_for * 10).clamp(USUAL_LIMIT, LONGEST);
        let pause = if watched_for > USUAL_LIMIT {
            FIRST
        } else {
            self.0.min(limit)
        };
        self.0 = pause * 2;
        pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_costly_listings_that_no_watch_follows_wait_long() {
        let (mut backoff, seconds) = (Backoff::default(), Duration::from_secs);
        let mut after_many = |listed, watched| {
            std::iter::repeat_with(|| backoff.pause(seconds(listed), seconds(watched)))
                .nth(20)
                .unwrap()
        };
        assert_eq!(after_many(2, 0), seconds(20));
        assert_eq!(after_many(0, 0), USUAL_LIMIT);
        assert_eq!(after_many(2, 10), FIRST);
    }
}
