//! Reads a request's body within limits of size, time and total memory.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use futures::FutureExt;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::admission::ORDINARY_BYTES;

/// An update carries two objects of up to 3 MiB each.
const MAX_BYTES: usize = 8 << 20;
const BUDGET_BYTES: usize = 32 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// What the bodies above the ordinary size share. Ordinary reviews never wait for either part.
pub struct Budget {
    bytes: Semaphore,
    /// Deciding takes many times a body's size in memory, so large ones take turns.
    pub turn: Semaphore,
}

impl Default for Budget {
    fn default() -> Self {
        Self { bytes: Semaphore::new(BUDGET_BYTES), turn: Semaphore::new(1) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("the body is over 8 MiB")]
    TooLarge,
    #[error("the body did not arrive within 10 s")]
    TooSlow,
    #[error("too many large requests are under way; try again")]
    Overloaded,
    #[error("the body was cut off")]
    Broken,
}

pub struct Received<'a> {
    pub bytes: Bytes,
    /// Held for a large body, until it is answered.
    pub reservation: Option<SemaphorePermit<'a>>,
}

pub async fn read(body: Body, budget: &Budget) -> Result<Received<'_>, Rejection> {
    let mut is_queued = false;
    let result = {
        let mut reading = std::pin::pin!(read_all(body, budget, &mut is_queued));
        // Most bodies are already here, and need no timer.
        match reading.as_mut().now_or_never() {
            Some(result) => Ok(result),
            None => tokio::time::timeout(TIME_LIMIT, reading).await,
        }
    };
    result.unwrap_or(Err(if is_queued { Rejection::Overloaded } else { Rejection::TooSlow }))
}

async fn read_all<'a>(mut body: Body, budget: &'a Budget, is_queued: &mut bool) -> Result<Received<'a>, Rejection> {
    let declared = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    if declared.is_some_and(|length| length > MAX_BYTES) {
        return Err(Rejection::TooLarge);
    }
    let (mut buffer, mut reservation) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame.map_err(|_| Rejection::Broken)?.into_data() else { continue };
        let length = buffer.len() + chunk.len();
        if length > MAX_BYTES {
            return Err(Rejection::TooLarge);
        }
        // A client must really send a large body before it can hold any of the budget.
        if length > ORDINARY_BYTES && reservation.is_none() {
            let whole = declared.unwrap_or(MAX_BYTES);
            *is_queued = true;
            reservation = budget.bytes.acquire_many(u32::try_from(whole).unwrap_or(u32::MAX)).await.ok();
            *is_queued = false;
            buffer.reserve_exact(whole - buffer.len());
        } else if buffer.is_empty() && declared == Some(length) {
            return Ok(Received { bytes: chunk, reservation });
        } else if buffer.is_empty() {
            buffer.reserve_exact(declared.unwrap_or(0).min(ORDINARY_BYTES));
        }
        buffer.extend_from_slice(&chunk);
    }
    Ok(Received { bytes: buffer.into(), reservation })
}
