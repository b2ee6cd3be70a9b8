//! Requests to the API server, each with a deadline, and errors that say what to do.
//!
//! Objects stay JSON text here, so one that cannot be decoded never spoils a list or a watch.

use std::{error::Error, path::Path, pin::pin, time::Duration};

use futures::{AsyncBufRead, AsyncReadExt};
use hyper::{Method, Request, header::CONTENT_TYPE};
use kube::{
    config::{Config, KubeConfigOptions, Kubeconfig},
    core::Status,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::Resource;
use crate::{
    api,
    matching::{names, wire::nullable},
    objects::printable,
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);
const REQUEST_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    url: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("no cluster is configured ({0}); pass --kubeconfig or --context, or read files with --from")]
    Unconfigured(String),
    #[error(
        "cannot reach the cluster at {url} ({cause}); check the context and the network, or read files with --from"
    )]
    Unreachable { url: String, cause: String },
    #[error("the cluster does not accept these credentials; log in again, or choose another --context")]
    Unauthorized,
    #[error("{0}; grant that with a ClusterRole, or choose another --context")]
    Forbidden(String),
    #[error("Usher's CRDs are not installed; install the chart, or run `usher crds | kubectl apply -f -`")]
    MissingCrds,
    #[error("the API server, or a proxy before it, ended the watch early")]
    WatchCut,
    #[error("the API server answered {code}: {message}")]
    Refused { code: u16, message: String },
}

#[derive(Clone, Copy)]
pub enum PatchKind {
    Merge,
    Strategic,
    Apply,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMeta,
    #[serde(borrow, default, deserialize_with = "nullable")]
    items: Vec<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMeta {
    resource_version: String,
    r#continue: String,
}

/// Where a listing ended, and so where a watch goes on from.
pub struct Listing {
    pub resource: Resource,
    pub resource_version: String,
}

impl ClusterError {
    pub(super) fn of_status(status: &Status) -> Self {
        match status.code {
            401 => Self::Unauthorized,
            403 => Self::Forbidden(printable(&status.message)),
            code => Self::Refused {
                code,
                message: printable(&status.message),
            },
        }
    }

    /// For the author of a pod, who has no use for the cluster's address or for Usher's flags.
    pub fn cause(&self) -> String {
        match self {
            Self::Unreachable { cause, .. } => format!("Usher cannot reach the API server: {cause}"),
            Self::Unauthorized => "the API server does not accept Usher's credentials".to_owned(),
            Self::Forbidden(message) => message.clone(),
            other => other.to_string(),
        }
    }

    pub fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }
}

/// The API server passes on the opaque parameters of a claim as its author sent them, UTF-8 or not.
pub(super) fn as_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let last = std::iter::successors(Some(error), |&error| error.source()).last();
    printable(&last.unwrap_or(error).to_string())
}

impl Cluster {
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self, ClusterError> {
        let unconfigured = |error: &dyn Error| ClusterError::Unconfigured(printable(&error.to_string()));
        let options = KubeConfigOptions {
            context: context.map(str::to_owned),
            ..KubeConfigOptions::default()
        };
        let from_file = match kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Ok(file) => Config::from_custom_kubeconfig(file, &options).await,
            Err(error) => Err(error),
        };
        let mut config = match from_file {
            Ok(config) => config,
            Err(error) if kubeconfig.is_some() || context.is_some() => {
                return Err(unconfigured(&error));
            }
            Err(error) => Config::incluster().map_err(|_| unconfigured(&error))?,
        };
        config.connect_timeout = Some(CONNECT_DEADLINE);
        let url = config.cluster_url.to_string();
        Ok(Self {
            client: config.try_into().map_err(|error: kube::Error| unconfigured(&error))?,
            url,
        })
    }

    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(super) fn unreachable(&self, cause: &(dyn Error + 'static)) -> ClusterError {
        ClusterError::Unreachable {
            url: self.url.clone(),
            cause: root_cause(cause),
        }
    }

    async fn in_time<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, ClusterError> {
        let result = tokio::time::timeout(REQUEST_DEADLINE, request)
            .await
            .map_err(|late| self.unreachable(&late))?;
        result.map_err(|error| match error {
            kube::Error::Api(status) => ClusterError::of_status(&status),
            other => self.unreachable(&other),
        })
    }

    fn request(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Request<Vec<u8>>, ClusterError> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(CONTENT_TYPE, content_type)
            .body(body);
        request.map_err(|error| self.unreachable(&error))
    }

    async fn text(&self, path: &str) -> Result<String, ClusterError> {
        let request = self.request(Method::GET, path, "application/json", Vec::new())?;
        let read = async {
            let mut bytes = Vec::new();
            pin!(self.client.request_stream(request).await?)
                .read_to_end(&mut bytes)
                .await
                .map_err(kube::Error::ReadEvents)?;
            Ok(bytes)
        };
        self.in_time(read).await.map(as_text)
    }

    pub(super) async fn stream(&self, path: &str) -> Result<impl AsyncBufRead + use<>, ClusterError> {
        self.in_time(
            self.client
                .request_stream(self.request(Method::GET, path, "application/json", Vec::new())?),
        )
        .await
    }

    pub async fn get(&self, resource: &Resource, name: &str) -> Result<Option<String>, ClusterError> {
        // The name may come from a pod that nobody has validated yet, and must not steer the path.
        if !names::is_object_name(name) || resource.namespace.as_deref().is_some_and(|n| !names::is_object_name(n)) {
            return Ok(None);
        }
        for resource in resource.versions() {
            match self.text(&resource.object_path(name)).await {
                Err(error) if error.has_code(404) => {}
                result => return result.map(Some),
            }
        }
        Ok(None)
    }

    /// Visits each object, a page at a time. `None` means that the cluster lacks an optional API.
    pub async fn list(
        &self,
        resource: &Resource,
        mut visit: impl FnMut(&str),
    ) -> Result<Option<Listing>, ClusterError> {
        'versions: for resource in resource.versions() {
            let mut next = String::new();
            loop {
                let text = match self
                    .text(&resource.query(&[("limit", resource.page_size()), ("continue", &next)]))
                    .await
                {
                    Err(error) if error.has_code(404) && resource.group == api::GROUP => {
                        return Err(ClusterError::MissingCrds);
                    }
                    Err(error) if error.has_code(404) && resource.is_optional() && next.is_empty() => {
                        continue 'versions;
                    }
                    result => result?,
                };
                let page: Page<'_> = serde_json::from_str(&text).map_err(|error| self.unreachable(&error))?;
                for item in page.items {
                    visit(item.get());
                }
                next = page.metadata.r#continue;
                if next.is_empty() {
                    return Ok(Some(Listing {
                        resource,
                        resource_version: page.metadata.resource_version,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// A `metadata.resourceVersion` in the patch makes it fail with 409 if another writer came first.
    pub async fn patch(&self, path: &str, kind: PatchKind, change: &Value) -> Result<String, ClusterError> {
        let content_type = match kind {
            PatchKind::Merge => "application/merge-patch+json",
            PatchKind::Strategic => "application/strategic-merge-patch+json",
            PatchKind::Apply => "application/apply-patch+yaml",
        };
        let request = self.request(
            Method::PATCH,
            &format!("{path}?fieldManager=usher"),
            content_type,
            change.to_string().into(),
        )?;
        self.in_time(self.client.request_text(request)).await
    }
}
