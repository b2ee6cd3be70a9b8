//! `/mutate` and `/validate`.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::Body,
    http::{
        HeaderValue, Method, Request, StatusCode,
        header::{ALLOW, CONNECTION, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use futures::FutureExt;
use hyper::body::Incoming;

use super::{
    App,
    body::{self, Received},
    listener::Handler,
    lookups::Fetcher,
    rejection::Rejection,
    workers::run_within,
};
use crate::{
    admission::{Answer, Hook, Lookup, Review, View},
    api::Mode,
    matching::names::bounded,
};

/// How long a large review may wait for those before it.
const TURN_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Reviews(pub Arc<App>);

/// A `Router` would add a twentieth to each review's cost, for two routes.
impl Handler for Reviews {
    async fn handle(&self, request: Request<Incoming>) -> Response {
        const USAGE: &str = "POST an AdmissionReview to /mutate or /validate\n";
        let app = &self.0;
        let hook = match request.uri().path() {
            "/mutate" => Hook::Mutate,
            "/validate" => Hook::Validate,
            _ => return (StatusCode::NOT_FOUND, USAGE).into_response(),
        };
        if request.method() != Method::POST {
            return (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")], USAGE).into_response();
        }
        let result = contain_panic(respond(app, hook, request.into_body())).await;
        let mut response = result.unwrap_or_else(|rejection| {
            app.metrics.count_rejection(&rejection);
            rejection.into_response()
        });
        // This is how the API server is moved to another replica before the listener closes.
        if app.is_draining() {
            response
                .headers_mut()
                .insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

async fn contain_panic<T>(work: impl Future<Output = Result<T, Rejection>>) -> Result<T, Rejection> {
    AssertUnwindSafe(work)
        .catch_unwind()
        .await
        .unwrap_or(Err(Rejection::Panic))
}

async fn respond(app: &Arc<App>, hook: Hook, body: Incoming) -> Result<Response, Rejection> {
    let body = body::read(body, &app.large_bodies).await?;
    let mut pending = Pending {
        hook,
        body,
        started: Instant::now(),
        view: None,
    };
    let mut fetcher = app
        .state
        .live()
        .map(|live| Fetcher::new(&app.main_runtime, &live.cluster));
    loop {
        let attempt = if pending.body.is_large() {
            pending.attempt_in_turn(app).await
        } else {
            pending.attempt(app)
        };
        pending = match attempt? {
            Attempt::Answered(response) => return Ok(response),
            Attempt::Lacks(pending, mut view, lookups) => {
                let fetcher = fetcher.as_mut().expect("only a cluster's state is ever found lacking");
                fetcher.fetch(lookups, &mut view).await;
                Pending {
                    view: Some(view),
                    ..pending
                }
            }
        };
    }
}

/// A review that is not yet answered. It waits as text, which takes far less memory than what is
/// read from it.
struct Pending {
    hook: Hook,
    body: Received,
    started: Instant,
    /// Once anything has been fetched for it.
    view: Option<View>,
}

enum Attempt {
    Answered(Response),
    Lacks(Pending, View, Vec<Lookup>),
}

impl Pending {
    /// Large reviews take turns on a thread of their own, so they stall no ordinary one.
    async fn attempt_in_turn(self, app: &Arc<App>) -> Result<Attempt, Rejection> {
        let (limit, shared) = (TURN_LIMIT.saturating_sub(self.started.elapsed()), app.clone());
        let attempt = run_within(limit, &app.large_reviews.handle, async move { self.attempt(&shared) }).await;
        attempt.unwrap_or(Err(Rejection::Overloaded))
    }

    fn attempt(mut self, app: &App) -> Result<Attempt, Rejection> {
        let review = Review::parse(self.hook, &self.body.bytes)?;
        let view = self.view.take().or_else(|| app.state.snapshot().map(View::new));
        let answer = match (review.answer_without_state(&app.options), view) {
            (Some(answer), _) => answer,
            (None, None) => in_the_dark(&review, None, "the cluster's state is not loaded yet")?,
            (None, Some(view)) => match view.failure() {
                Some(cause) => in_the_dark(&review, Some(&view), cause)?,
                None => match app.state.live().map(|_| review.lookups(&view)) {
                    Some(lookups) if !lookups.is_empty() => return Ok(Attempt::Lacks(self, view, lookups)),
                    _ => review.answer(&view),
                },
            },
        };
        let mut response = Response::new(Body::from(answer.to_json(&review.uid)));
        response
            .headers_mut()
            .insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        if !answer.findings.is_empty() {
            log(&review, &answer);
        }
        app.metrics.count_review(&review, &answer, self.started.elapsed());
        Ok(Attempt::Answered(response))
    }
}

fn in_the_dark(review: &Review, view: Option<&View>, cause: &str) -> Result<Answer, Rejection> {
    let (kind, namespace, name) = (bounded(&review.kind), bounded(&review.namespace), bounded(&review.name));
    tracing::warn!(kind, namespace, name, "cannot be decided in full: {cause}");
    review
        .answer_in_the_dark(view, cause)
        .ok_or_else(|| Rejection::NoState(cause.to_owned()))
}

/// Only names and codes are logged. A violation's message can quote the pod.
fn log(review: &Review, answer: &Answer) {
    for mode in [Mode::Enforce, Mode::Warn, Mode::Audit] {
        let found = answer.findings.iter().filter(|(found_in, _)| *found_in == mode);
        let codes = found.map(|(_, code)| code.as_str()).collect::<Vec<_>>().join(",");
        if !codes.is_empty() {
            tracing::info!(
                kind = bounded(&review.kind),
                namespace = bounded(&review.namespace),
                name = bounded(&review.name),
                user = bounded(&review.user),
                uid = bounded(&review.uid),
                mode = mode.as_str(),
                codes,
                "{}",
                if mode == Mode::Enforce {
                    "denied"
                } else {
                    "would be denied or changed"
                }
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_among_the_large_reviews_leaves_their_thread_at_work() {
        let worker = crate::server::Worker::start("test").unwrap();
        let request = |fails: bool| {
            let work = run_within(Duration::MAX, &worker.handle, async move { assert!(!fails) });
            contain_panic(work.map(Ok))
        };
        assert!(matches!(request(true).await, Err(Rejection::Panic)));
        assert!(matches!(request(false).await, Ok(Some(()))));
    }

    #[test]
    fn a_panic_ends_only_its_own_request() {
        let request = |fails: bool| {
            let work = async move {
                assert!(!fails);
                Ok(())
            };
            contain_panic(work).now_or_never()
        };
        assert!(matches!(request(true), Some(Err(Rejection::Panic))));
        assert!(matches!(request(false), Some(Ok(()))));
    }
}
