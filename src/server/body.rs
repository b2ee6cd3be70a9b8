//! Reads a request's body within limits of size, time and total memory.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::rejection::Rejection;
use crate::admission::ORDINARY_BYTES;

/// An update carries two objects of up to 3 MiB each.
const MAX_BYTES: usize = 8 << 20;
const BUDGET_BYTES: usize = 32 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The bytes that the bodies above the ordinary size share. Ordinary reviews never wait for them.
pub struct Budget(Arc<Semaphore>);

impl Default for Budget {
    fn default() -> Self {
        Self(Semaphore::new(BUDGET_BYTES).into())
    }
}

pub struct Received {
    pub bytes: Bytes,
    /// Held for a large body, until it is answered.
    reservation: Option<OwnedSemaphorePermit>,
}

impl Received {
    pub fn is_large(&self) -> bool {
        self.reservation.is_some()
    }
}

pub async fn read(body: Incoming, budget: &Budget) -> Result<Received, Rejection> {
    let mut is_queued = false;
    let result = {
        let mut reading = std::pin::pin!(read_all(body, budget, &mut is_queued));
        // Most bodies are already here, and need no timer.
        match reading.as_mut().now_or_never() {
            Some(result) => Ok(result),
            None => tokio::time::timeout(TIME_LIMIT, reading).await,
        }
    };
    result.unwrap_or(Err(if is_queued {
        Rejection::Overloaded
    } else {
        Rejection::TooSlow
    }))
}

async fn read_all(mut body: Incoming, budget: &Budget, is_queued: &mut bool) -> Result<Received, Rejection> {
    let declared = body
        .size_hint()
        .exact()
        .map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    if declared.is_some_and(|length| length > MAX_BYTES) {
        return Err(Rejection::TooLarge);
    }
    let (mut buffer, mut reservation) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame.map_err(|_| Rejection::CutOff)?.into_data() else {
            continue;
        };
        let length = buffer.len() + chunk.len();
        if length > MAX_BYTES {
            return Err(Rejection::TooLarge);
        }
        // A client must really send a large body before it can hold any of the budget.
        if length > ORDINARY_BYTES && reservation.is_none() {
            let whole = declared.unwrap_or(MAX_BYTES);
            *is_queued = true;
            reservation = budget
                .0
                .clone()
                .acquire_many_owned(u32::try_from(whole).unwrap_or(u32::MAX))
                .await
                .ok();
            *is_queued = false;
            buffer.reserve_exact(whole - buffer.len());
        } else if buffer.is_empty() && declared == Some(length) {
            return Ok(Received {
                bytes: chunk,
                reservation,
            });
        } else if buffer.is_empty() {
            buffer.reserve_exact(declared.unwrap_or(0).min(ORDINARY_BYTES));
        }
        buffer.extend_from_slice(&chunk);
    }
    Ok(Received {
        bytes: buffer.into(),
        reservation,
    })
}
