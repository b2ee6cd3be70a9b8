//! Why a request gets an HTTP error in place of an answer.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};

use crate::admission::Undecided;

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error(transparent)]
    Undecided(#[from] Undecided),
    #[error("the body was cut off")]
    CutOff,
    #[error("the body is over 8 MiB")]
    TooLarge,
    #[error("the body did not arrive in time")]
    TooSlow,
    #[error("too many large requests are under way; try again")]
    Overloaded,
    #[error("Usher failed on this request; its log says where")]
    Panic,
}

impl Rejection {
    pub const REASONS: [&str; 7] = [
        "malformed",
        "too-large",
        "too-slow",
        "overloaded",
        "no-state",
        "panic",
        Self::ABANDONED,
    ];
    /// The caller gave up first, so there is nobody to answer.
    pub const ABANDONED: &str = "abandoned";

    pub fn status_and_reason(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Undecided(Undecided::Malformed(_)) | Self::CutOff => (StatusCode::BAD_REQUEST, "malformed"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too-large"),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, "too-slow"),
            Self::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
            Self::Undecided(_) => (StatusCode::SERVICE_UNAVAILABLE, "no-state"),
            Self::Panic => (StatusCode::INTERNAL_SERVER_ERROR, "panic"),
        }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        (self.status_and_reason().0, format!("{self}\n")).into_response()
    }
}
