//! `/mutate` and `/validate`.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Instant};

use axum::{
    Router,
    body::Body,
    extract::State,
    http::{
        HeaderValue, StatusCode,
        header::{CONNECTION, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::post,
};
use futures::FutureExt;

use super::{
    App,
    body::{self, Rejection},
};
use crate::{
    admission::{Answer, Hook, Review, View},
    api::Mode,
};

pub(super) fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/mutate", post(|State(app), body| handle(app, Hook::Mutate, body)))
        .route("/validate", post(|State(app), body| handle(app, Hook::Validate, body)))
        .fallback(|| async { (StatusCode::NOT_FOUND, "POST an AdmissionReview to /mutate or /validate\n") })
        .with_state(app)
}

async fn handle(app: Arc<App>, hook: Hook, body: Body) -> Response {
    let mut response = contain_panic(receive(&app, hook, body)).await.unwrap_or_else(|| {
        reject(&app, StatusCode::INTERNAL_SERVER_ERROR, "panic", &"Usher failed on this request; its log says where")
    });
    // This is how the API server is moved to another replica before the listener closes.
    if app.is_draining() {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn contain_panic<T>(work: impl Future<Output = T>) -> Option<T> {
    AssertUnwindSafe(work).catch_unwind().await.ok()
}

async fn receive(app: &App, hook: Hook, body: Body) -> Response {
    let received = match body::read(body, &app.large_bodies).await {
        Ok(received) => received,
        Err(rejection) => {
            let (status, reason) = match rejection {
                Rejection::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too-large"),
                Rejection::TooSlow => (StatusCode::REQUEST_TIMEOUT, "too-slow"),
                Rejection::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
                Rejection::Broken => (StatusCode::BAD_REQUEST, "malformed"),
            };
            return reject(app, status, reason, &rejection);
        }
    };
    if received.reservation.is_none() {
        return respond(app, hook, &received.bytes).await;
    }
    // A large review moves off the workers, so that it stalls no other.
    let _turn = app.large_bodies.turn.acquire().await;
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(respond(app, hook, &received.bytes)))
}

async fn respond(app: &App, hook: Hook, body: &[u8]) -> Response {
    let started = Instant::now();
    let review = match Review::parse(hook, body) {
        Ok(review) => review,
        Err(malformed) => return reject(app, StatusCode::BAD_REQUEST, "malformed", &malformed),
    };
    let answer = match decide(app, &review).await.or_else(|cause| review.answer_in_the_dark(&cause).ok_or(cause)) {
        Ok(answer) => answer,
        Err(cause) => {
            return reject(
                app,
                StatusCode::SERVICE_UNAVAILABLE,
                "no-state",
                &format_args!("Usher cannot decide: {cause}"),
            );
        }
    };
    let json = answer.to_json(&review.uid);
    log(&review, &answer);
    app.metrics.count_review(&review, &answer, started.elapsed());
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response()
}

async fn decide(app: &App, review: &Review) -> Result<Answer, String> {
    if let Some(answer) = review.answer_without_state(&app.options) {
        return Ok(answer);
    }
    let snapshot = app.state.snapshot().ok_or("the cluster's state is not loaded yet")?;
    let mut view = View::new(&snapshot);
    app.state.complete(review, &mut view).await?;
    Ok(review.answer(&view))
}

fn reject(app: &App, status: StatusCode, reason: &'static str, message: &dyn std::fmt::Display) -> Response {
    app.metrics.count_rejection(reason);
    (status, format!("{message}\n")).into_response()
}

/// Only names and codes are logged. A violation's message can quote the pod.
fn log(review: &Review, answer: &Answer) {
    for mode in [Mode::Enforce, Mode::Warn, Mode::Audit] {
        let found = answer.findings.iter().filter(|(found_in, _)| *found_in == mode);
        let codes = found.map(|(_, code)| code.as_str()).collect::<Vec<_>>().join(",");
        if !codes.is_empty() {
            let short = |text: &str| text.chars().take(253).collect::<String>();
            tracing::info!(
                kind = short(&review.kind),
                namespace = short(&review.namespace),
                name = short(&review.name),
                user = short(&review.user),
                uid = short(&review.uid),
                mode = mode.as_str(),
                codes,
                "{}",
                if mode == Mode::Enforce { "denied" } else { "would be denied or changed" }
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_ends_only_its_own_request() {
        let request = |fails: bool| contain_panic(async move { assert!(!fails) }).now_or_never();
        assert_eq!(request(true), Some(None));
        assert_eq!(request(false), Some(Some(())));
    }
}
