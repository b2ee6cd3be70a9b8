//! Reads a request's body within limits of size, time and total memory.
//!
//! `DefaultBodyLimit` and a timeout layer would give the first two. No layer has a budget that all
//! requests share.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};

use super::rejection::Rejection;
use crate::objects::size::ORDINARY_BYTES;

/// An update carries two objects of up to 3 MiB each.
const MAX_BYTES: usize = 8 << 20;
const SHARED_BYTES: usize = 24 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// How long a large body may take to arrive while memory is short. The API server needs a fraction of it.
const TIME_LIMIT_WHEN_FULL: Duration = Duration::from_secs(1);
const CHECK_EVERY: Duration = Duration::from_millis(100);

/// The memory for bodies above the ordinary size. Each is charged as it arrives, so a sender holds no
/// more than twice what it has sent.
pub struct Budget {
    bytes: Arc<Semaphore>,
    /// Lets one body finish whatever the others hold, or half-read bodies could wait on each other.
    overdraft: Arc<Semaphore>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            bytes: Semaphore::new(SHARED_BYTES).into(),
            overdraft: Semaphore::new(1).into(),
        }
    }
}

impl Budget {
    fn is_spent(&self) -> bool {
        self.overdraft.available_permits() == 0
    }
}

#[derive(Default)]
pub struct Received {
    pub bytes: Vec<u8>,
    shares: Vec<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl Received {
    pub fn is_large(&self) -> bool {
        self.bytes.len() > ORDINARY_BYTES
    }

    async fn grow_to(&mut self, capacity: usize, budget: &Budget) {
        let uncharged = capacity.saturating_sub(self.bytes.capacity().max(ORDINARY_BYTES));
        if self.overdraft.is_none()
            && let Ok(uncharged @ 1..) = u32::try_from(uncharged)
        {
            tokio::select! {
                biased;
                share = budget.bytes.clone().acquire_many_owned(uncharged) => self.shares.extend(share),
                overdraft = budget.overdraft.clone().acquire_owned() => self.overdraft = overdraft.ok(),
            }
        }
        self.bytes.reserve_exact(capacity - self.bytes.len());
    }

    pub async fn read(mut body: Body, budget: &Budget) -> Result<Self, Rejection> {
        let whole = match body.size_hint().exact().map(usize::try_from) {
            None => MAX_BYTES,
            Some(Ok(declared @ ..=MAX_BYTES)) => declared,
            Some(_) => return Err(Rejection::TooLarge),
        };
        let deadline = Instant::now() + TIME_LIMIT;
        // Waiting for memory is not the sender's fault, and does not count here.
        let mut sent_for = Duration::ZERO;
        let mut received = Self::default();
        loop {
            let asked = Instant::now();
            let frame = timeout(CHECK_EVERY, body.frame()).await;
            sent_for += asked.elapsed();
            let is_in_the_way = received.is_large() && sent_for > TIME_LIMIT_WHEN_FULL && budget.is_spent();
            let chunk = match frame {
                Ok(None) => return Ok(received),
                _ if is_in_the_way || asked > deadline => return Err(Rejection::TooSlow),
                Ok(Some(frame)) => frame.or(Err(Rejection::CutOff))?.into_data().unwrap_or_default(),
                Err(_) => continue,
            };
            let length = received.bytes.len() + chunk.len();
            if length > whole {
                return Err(Rejection::TooLarge);
            }
            if length > received.bytes.capacity() {
                let grown = received.grow_to(length.next_power_of_two().min(whole), budget);
                timeout_at(deadline, grown).await.or(Err(Rejection::Overloaded))?;
            }
            received.bytes.extend_from_slice(&chunk);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::{StreamExt, stream};

    use super::*;

    async fn receive(budget: Arc<Budget>, body: Body) -> Result<Received, Rejection> {
        Received::read(body, &budget).await
    }

    fn largest() -> Body {
        Body::from(vec![b' '; MAX_BYTES])
    }

    #[tokio::test(start_paused = true)]
    async fn senders_that_stall_give_way_to_one_that_does_not() {
        for (senders, bytes) in [(8, MAX_BYTES - 1), (600, ORDINARY_BYTES + 1)] {
            let budget = Arc::new(Budget::default());
            for _ in 0..senders {
                let start = stream::iter([Ok::<_, Rejection>(vec![b' '; bytes])]);
                tokio::spawn(receive(
                    budget.clone(),
                    Body::from_stream(start.chain(stream::pending())),
                ));
            }
            while !budget.is_spent() {
                tokio::task::yield_now().await;
            }
            // The clock is simulated.
            let received = timeout(TIME_LIMIT_WHEN_FULL * 3, receive(budget, largest())).await;
            assert_eq!(received.unwrap().unwrap().bytes.len(), MAX_BYTES);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_large_bodies_are_turned_away_while_the_memory_is_taken() {
        let budget = Arc::new(Budget::default());
        let mut unanswered = Vec::new();
        for _ in 0..4 {
            unanswered.push(receive(budget.clone(), largest()).await.unwrap());
        }
        let fifth = receive(budget.clone(), largest()).await;
        assert!(matches!(fifth, Err(Rejection::Overloaded)));
        assert!(receive(budget.clone(), vec![b' '; ORDINARY_BYTES].into()).await.is_ok());
        unanswered.pop();
        assert!(receive(budget, largest()).await.is_ok());
    }
}
