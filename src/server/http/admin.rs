//! `/livez`, `/readyz` and `/metrics`, over plain HTTP.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::get,
};

use super::app::App;

pub fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/livez", get(liveness))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(app)
}

async fn liveness(State(app): State<Arc<App>>) -> impl IntoResponse {
    match app.watchdog.stuck_step() {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(step) => (StatusCode::SERVICE_UNAVAILABLE, format!("stuck in {step}\n")),
    }
}

async fn readiness(State(app): State<Arc<App>>) -> impl IntoResponse {
    match app.why_unready() {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    (
        [(
            CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        app.metrics
            .render(&app.state, &app.certificates, app.why_unready().is_none()),
    )
}

#[tokio::test(start_paused = true)]
async fn liveness_fails_while_a_review_is_stuck() {
    let app = App::empty();
    let status = async || liveness(State(app.clone())).await.into_response().status();
    let review = app.watchdog.begin("a review");
    assert_eq!(status().await, 200);
    tokio::time::advance(std::time::Duration::from_secs(31)).await;
    drop(app.watchdog.begin("a review"));
    assert_eq!(status().await, 503);
    drop(review);
    assert_eq!(status().await, 200);
}
