//! `/mutate` and `/validate`.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, Uri, header::CONNECTION},
    response::{IntoResponse, Response},
    routing::post,
};
use tokio::{
    task::block_in_place,
    time::{Instant, timeout_at},
};
use tower_http::catch_panic::CatchPanicLayer;

use super::{app::App, body::Received, lookups::Fetcher, rejection::Rejection};
use crate::{
    admission::{self, Hook, Reviewed, Undecided, View},
    api::Mode,
    decision::{Code, Field, Violation},
    matching::names::bounded,
    text::{listing, with_commas},
};

/// How long a large review may wait for those before it.
const TURN_LIMIT: Duration = Duration::from_secs(10);
const USAGE: &str = "POST an AdmissionReview to /mutate or /validate\n";

pub fn router(app: Arc<App>) -> Router {
    let answer = |hook| {
        post(move |State::<Arc<App>>(app), request: Request| async move {
            let mut unanswered = Unanswered(Some(&app));
            let result = respond(&app, hook, request).await;
            unanswered.0 = None;
            finish(&app, result)
        })
    };
    let shared = app.clone();
    Router::new()
        .route("/mutate", answer(Hook::Mutate))
        .route("/validate", answer(Hook::Validate))
        .fallback((StatusCode::NOT_FOUND, USAGE))
        .method_not_allowed_fallback((StatusCode::METHOD_NOT_ALLOWED, USAGE))
        .layer(CatchPanicLayer::custom(move |_| finish(&shared, Err(Rejection::Panic))))
        .with_state(app)
}

/// Counts a review that is dropped halfway, as when the API server's timeout closes the connection.
struct Unanswered<'a>(Option<&'a App>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(app) = self.0
            && !std::thread::panicking()
        {
            app.metrics.count_rejection(Rejection::ABANDONED);
        }
    }
}

/// The API server says how long it will wait, as in `?timeout=2s`.
fn callers_timeout(uri: &Uri) -> Option<Duration> {
    let timeout: jiff::SignedDuration = uri.query()?.strip_prefix("timeout=")?.parse().ok()?;
    timeout.try_into().ok()
}

fn finish(app: &App, result: Result<Response, Rejection>) -> Response {
    if let Err(rejection) = &result {
        app.metrics.count_rejection(rejection.status_and_reason().1);
    }
    let mut response = result.into_response();
    // The API server keeps using a connection, whatever the probes say, until it is closed.
    if app.why_unwanted().is_some() {
        response
            .headers_mut()
            .insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// A pod can take forty times the memory of its JSON. So a review waits for its look-ups as text, and
/// is read again after them.
async fn respond(app: &App, hook: Hook, request: Request) -> Result<Response, Rejection> {
    let timeout = callers_timeout(request.uri());
    let body = Received::read(request.into_body(), &app.large_bodies).await?;
    let started = Instant::now();
    let mut view = View::new(&app.options, app.state.snapshot());
    let live = app.state.live();
    let mut fetcher = live.map(|live| Fetcher::new(&live.cluster, &app.lookups, timeout));
    loop {
        let decide = || {
            let _step = app.watchdog.begin("a review");
            let reviewed = admission::review(hook, &body.bytes, &view)?;
            let json = Json(reviewed.response.to_review(hook, &reviewed.request.uid)).into_response();
            log(&reviewed);
            app.metrics.count_review(hook, &reviewed, started.elapsed());
            Ok(json)
        };
        let result = if body.is_large() {
            let turn = timeout_at(started + TURN_LIMIT, app.large_reviews.acquire()).await;
            let _turn = turn.or(Err(Rejection::Overloaded))?;
            block_in_place(decide)
        } else {
            decide()
        };
        match (result, &mut fetcher) {
            (Err(Undecided::Needs(lookups)), Some(fetcher)) => {
                if let Err(failure) = fetcher.fetch(lookups, &mut view).await {
                    // The watches may have brought the objects in the meantime.
                    view = View::new(&app.options, app.state.snapshot());
                    view.failure = Some(failure);
                }
            }
            (result, _) => return Ok(result?),
        }
    }
}

/// Only names, codes and Usher's own field paths are logged. A violation's text can quote the pod.
fn log(Reviewed { request, response, .. }: &Reviewed<'_>) {
    let joined = |names: BTreeSet<String>| (!names.is_empty()).then(|| listing(names).joined_by(",").to_string());
    for (mode, codes, violations, changes) in response.found() {
        let [mut fields, mut policies, mut pools] = [const { BTreeSet::new() }; 3];
        for Violation { field, cause, .. } in violations {
            if !matches!(field, Field::Unreadable(_)) {
                fields.insert(field.to_string());
            }
            let (policy, concerned) = cause.policy_and_pools();
            policies.extend(policy.map(str::to_owned));
            pools.extend(concerned.into_iter().map(|pool| bounded(pool).to_owned()));
        }
        for change in changes {
            fields.insert(change.field().to_string());
            policies.extend(change.policy.clone());
            pools.extend(change.pools.iter().map(|pool| pool.name.clone()));
        }

        tracing::info!(
            kind = bounded(&request.kind.kind),
            namespace = bounded(&request.namespace),
            name = request.name.as_deref().map_or("", bounded),
            user = bounded(&request.user_info.username),
            uid = bounded(&request.uid),
            mode = mode.as_str(),
            codes = with_commas(codes.into_iter().map(Code::as_str)),
            fields = joined(fields),
            policies = joined(policies),
            pools = joined(pools),
            "{}",
            if mode == Mode::Enforce {
                "denied"
            } else {
                "would be denied or changed"
            }
        );
    }
}

#[cfg(test)]
mod tests {
    use axum::{body::Body, http::Request};
    use tower::ServiceExt;

    use super::*;

    async fn assert_rejected(app: &Arc<App>, body: Body, status: u16, counted: &str) {
        let response = router(app.clone()).oneshot(Request::post("/validate").body(body).unwrap());
        assert_eq!(response.await.unwrap().status(), status);
        assert!(
            app.metrics
                .render(&app.state, &app.certificates, true)
                .contains(counted)
        );
    }

    #[tokio::test]
    async fn a_panic_is_answered_with_500_and_counted() {
        let body = Body::from_stream(futures::stream::repeat_with(|| -> Result<&str, Rejection> { panic!() }));
        assert_rejected(&App::empty(), body, 500, r#""panic"} 1"#).await;
    }

    #[tokio::test(start_paused = true)]
    async fn a_large_review_that_gets_no_turn_is_counted_whether_or_not_its_caller_waits() {
        let app = App::empty();
        app.large_reviews.forget_permits(usize::MAX);
        let large = || Body::from(" ".repeat(70_000));
        assert_rejected(&app, large(), 503, r#""overloaded"} 1"#).await;
        let impatient = tokio::time::timeout(TURN_LIMIT / 2, assert_rejected(&app, large(), 0, ""));
        assert!(impatient.await.is_err());
        assert_rejected(&app, Body::from(" "), 400, r#""abandoned"} 1"#).await;
    }
}
