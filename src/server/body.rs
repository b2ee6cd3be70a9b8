//! Reads a request's body within limits of size, time and total memory.
//!
//! `DefaultBodyLimit` and a timeout layer would give the first two. No layer has a budget that all
//! requests share.

use std::{sync::Arc, time::Duration};

use axum::{
    body::HttpBody,
    extract::{FromRequest, Request},
};
use http_body_util::BodyExt;
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, timeout_at},
};

use super::{app::App, rejection::Rejection};
use crate::admission::ORDINARY_BYTES;

/// An update carries two objects of up to 3 MiB each.
const MAX_BYTES: u32 = 8 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub struct Received {
    pub bytes: Vec<u8>,
    /// Held for a large body, until it is answered.
    pub reservation: Option<OwnedSemaphorePermit>,
}

impl FromRequest<Arc<App>> for Received {
    type Rejection = Rejection;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Rejection> {
        let deadline = Instant::now() + TIME_LIMIT;
        let mut body = request.into_body();
        let whole = match body.size_hint().exact().map(u32::try_from) {
            None => MAX_BYTES,
            Some(Ok(declared @ ..=MAX_BYTES)) => declared,
            Some(_) => return Err(Rejection::TooLarge),
        };
        let mut bytes = Vec::new();
        let mut reservation = None;
        while let Some(frame) = timeout_at(deadline, body.frame()).await.or(Err(Rejection::TooSlow))? {
            let chunk = frame.or(Err(Rejection::CutOff))?.into_data().unwrap_or_default();
            let length = bytes.len() + chunk.len();
            if length > MAX_BYTES as usize {
                return Err(Rejection::TooLarge);
            }
            // A client must really send a large body before it can hold any of the budget.
            if length > ORDINARY_BYTES && reservation.is_none() {
                let share = app.large_bodies.clone().acquire_many_owned(whole);
                reservation = timeout_at(deadline, share).await.or(Err(Rejection::Overloaded))?.ok();
                bytes.reserve_exact(whole as usize - bytes.len());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(Self { bytes, reservation })
    }
}
