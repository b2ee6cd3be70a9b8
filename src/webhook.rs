//! The webhook as a value, for testing policies and for benchmarks.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    admission,
    admission::{Hook, View},
    snapshot::{Options, Snapshot},
    source::load,
};

/// Answers reviews exactly as `usher serve --from` does, with no server and no cluster.
#[derive(Clone, Debug)]
pub struct Webhook(Arc<Snapshot>);

/// Input that cannot be read. Its text names the place and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

fn error(cause: impl std::error::Error) -> Error {
    Error(cause.to_string())
}

impl Webhook {
    /// Reads pools, policies, namespaces, nodes, classes and claims from YAML or JSON.
    ///
    /// # Errors
    /// If any of them cannot be read, or a pool or policy is invalid.
    pub fn from_manifests(manifests: &[u8]) -> Result<Self, Error> {
        Self::with_options(manifests, Options::default())
    }

    pub(crate) fn with_options(manifests: &[u8], mut options: Options) -> Result<Self, Error> {
        options.is_from_files = true;
        let snapshot = load::snapshot_of_text("manifests", manifests, options).map_err(error)?;
        Ok(Self(snapshot.into()))
    }

    /// The AdmissionReview that `/mutate` answers with.
    ///
    /// # Errors
    /// If `review` is no AdmissionReview.
    pub fn mutate(&self, review: &[u8]) -> Result<Vec<u8>, Error> {
        self.review(Hook::Mutate, review)
    }

    /// The AdmissionReview that `/validate` answers with.
    ///
    /// # Errors
    /// If `review` is no AdmissionReview.
    pub fn validate(&self, review: &[u8]) -> Result<Vec<u8>, Error> {
        self.review(Hook::Validate, review)
    }

    fn review(&self, hook: Hook, body: &[u8]) -> Result<Vec<u8>, Error> {
        let snapshot = self
            .0
            .after_expiry(Timestamp::now)
            .map_or_else(|| self.0.clone(), Arc::new);
        let view = View::new(&self.0.options, Some(snapshot));
        let reviewed = admission::review(hook, body, &view).map_err(error)?;
        serde_json::to_vec(&reviewed.response.to_review(hook, &reviewed.request.uid)).map_err(error)
    }
}
