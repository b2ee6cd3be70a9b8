//! Requests to the API server, each with a deadline, and errors that say what to do.
//!
//! Lists and watches stay JSON text, so an object that cannot be decoded never spoils a list or a watch.

use std::{error::Error, fmt::Debug, path::Path, pin::pin, sync::Arc, time::Duration};

use futures::{AsyncBufRead, AsyncReadExt, StreamExt, stream::BoxStream};
use hyper::header::{DATE, WARNING};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use kube::{
    Api,
    api::{DynamicObject, GetParams, ListMeta, Patch, PatchParams},
    core::{Request, Status, request},
    runtime::{WatchStreamExt, watcher},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use super::{collection::Collection, connect, connect::ConnectError};
use crate::{
    api,
    matching::{names, wire::nullable},
    snapshot::Kind,
    text::printable,
};

pub const FIELD_MANAGER: &str = "usher";
/// The watcher takes a connection for dead once it has been silent for longer.
pub const WATCH_SECONDS: u32 = 30;
const REQUEST_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    config: Arc<kube::Config>,
    /// Made at its first use, since making a client may run the kubeconfig's login plugin.
    without_retries: Arc<OnceCell<kube::Client>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(transparent)]
    Unconfigured(#[from] ConnectError),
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
    Rejected { code: u16, message: String },
}

/// kube tries a throttled request again for longer than the deadline, and does not say so.
#[derive(Debug, thiserror::Error)]
#[error("no answer in {}s, or only 429, too many requests", REQUEST_DEADLINE.as_secs())]
struct Late;

/// One of k8s-openapi's types.
pub trait Typed: kube::Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static {}
impl<K: kube::Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static> Typed for K {}

type Built = Result<hyper::Request<Vec<u8>>, request::Error>;

#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow, default, deserialize_with = "nullable")]
    items: Vec<&'a RawValue>,
}

/// Where a listing ended, and so where a watch goes on from.
pub struct ListEnd {
    pub request: Request,
    pub resource_version: String,
}

impl ClusterError {
    pub(super) fn of_status(status: &Status) -> Self {
        match status.code {
            401 => Self::Unauthorized,
            403 => Self::Forbidden(printable(&status.message)),
            code => Self::Rejected {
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
        matches!(self, Self::Rejected { code, .. } if *code == wanted)
    }
}

/// The API server passes on the opaque parameters of a claim as its author sent them, UTF-8 or not.
pub(super) fn as_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// A watch that fails only wakes the loop, whose own reads then report the cause.
pub fn changes_of<K: Typed>(api: &Api<K>, name: &str) -> BoxStream<'static, ()> {
    let config = watcher::Config::default()
        .fields(&format!("metadata.name={name}"))
        .timeout(WATCH_SECONDS);
    watcher(api.clone(), config).default_backoff().map(drop).boxed()
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let last = std::iter::successors(Some(error), |&error| error.source()).last();
    printable(&last.unwrap_or(error).to_string())
}

impl Cluster {
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self, ClusterError> {
        let config = connect::config(kubeconfig, context).await?;
        Ok(Self {
            client: connect::client(config.clone())?,
            config: config.into(),
            without_retries: Arc::default(),
        })
    }

    /// For requests whose 429 is an answer, as an eviction's is.
    pub(super) async fn client_without_retries(&self) -> Result<kube::Client, ConnectError> {
        let make = || async {
            let mut config = kube::Config::clone(&self.config);
            config.default_retry = false;
            connect::client(config)
        };
        self.without_retries.get_or_try_init(make).await.cloned()
    }

    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(super) fn unreachable(&self, cause: &(dyn Error + 'static)) -> ClusterError {
        ClusterError::Unreachable {
            url: self.config.cluster_url.to_string(),
            cause: root_cause(cause),
        }
    }

    pub async fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, ClusterError> {
        let result = tokio::time::timeout(REQUEST_DEADLINE, request)
            .await
            .map_err(|_| self.unreachable(&Late))?;
        result.map_err(|error| match error {
            kube::Error::Api(status) => ClusterError::of_status(&status),
            other => self.unreachable(&other),
        })
    }

    async fn open(&self, request: Built) -> kube::Result<impl AsyncBufRead + use<>> {
        self.client
            .request_stream(request.map_err(kube::Error::BuildRequest)?)
            .await
    }

    pub(super) async fn stream(&self, request: Built) -> Result<impl AsyncBufRead + use<>, ClusterError> {
        self.call(self.open(request)).await
    }

    async fn text(&self, request: Built) -> Result<String, ClusterError> {
        let mut bytes = Vec::new();
        let read = async {
            pin!(self.open(request).await?)
                .read_to_end(&mut bytes)
                .await
                .map_err(kube::Error::ReadEvents)
        };
        self.call(read).await?;
        Ok(as_text(bytes))
    }

    pub async fn get(&self, collection: &Collection, name: &str) -> Result<Option<String>, ClusterError> {
        // The name may come from a pod that nobody has validated yet.
        if !names::is_object_name(name) {
            return Ok(None);
        }
        for request in collection.requests() {
            match self.text(request.get(name, &GetParams::default())).await {
                Err(error) if error.has_code(404) => {}
                result => return result.map(Some),
            }
        }
        Ok(None)
    }

    /// Anyone may ask this, whereas a list that is not allowed is refused whether or not its API exists.
    pub async fn serves(&self, collection: &Collection) -> bool {
        for version in collection.api_versions() {
            if self.call(self.client.list_api_group_resources(version)).await.is_ok() {
                return true;
            }
        }
        false
    }

    /// Visits each object, a page at a time. `None` means that the cluster lacks an optional API.
    pub async fn list(
        &self,
        collection: &Collection,
        mut visit: impl FnMut(&str),
    ) -> Result<Option<ListEnd>, ClusterError> {
        'versions: for request in collection.requests() {
            // A page is held in memory, and any tenant can make claims of a megabyte each.
            let mut params = collection
                .params
                .clone()
                .limit(if collection.resource().group == "resource.k8s.io" {
                    25
                } else {
                    250
                });
            loop {
                let text = match self.text(request.list(&params)).await {
                    Err(error) if error.has_code(404) && collection.resource().group == api::GROUP => {
                        return Err(ClusterError::MissingCrds);
                    }
                    Err(error)
                        if error.has_code(404) && collection.kind.is_optional && params.continue_token.is_none() =>
                    {
                        continue 'versions;
                    }
                    result => result?,
                };
                let page: Page<'_> = serde_json::from_str(&text).map_err(|error| self.unreachable(&error))?;
                for item in page.items {
                    visit(item.get());
                }
                params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
                if params.continue_token.is_none() {
                    let resource_version = page.metadata.resource_version.unwrap_or_default();
                    return Ok(Some(ListEnd {
                        request,
                        resource_version,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// A `metadata.resourceVersion` in the patch makes it fail with 409 if another writer came first.
    pub async fn patch<K: Typed>(
        &self,
        api: &Api<K>,
        name: &str,
        patch: Patch<impl Serialize + Debug>,
    ) -> Result<K, ClusterError> {
        self.call(api.patch(name, &PatchParams::apply(FIELD_MANAGER), &patch))
            .await
    }

    pub async fn force_apply<K: Typed + Serialize>(
        &self,
        api: &Api<K>,
        name: &str,
        object: &K,
    ) -> Result<K, ClusterError> {
        let params = PatchParams::apply(FIELD_MANAGER).force();
        self.call(api.patch(name, &params, &Patch::Apply(object))).await
    }

    /// The time by the API server's clock, to the second.
    pub(super) async fn time(&self) -> Result<Timestamp, ClusterError> {
        let exchange = async {
            let request = hyper::Request::get("/version").body(Vec::new().into());
            self.client.send(request.map_err(kube::Error::HttpError)?).await
        };
        let response = self.call(exchange).await?;
        let date = response.headers().get(DATE).map_or(&[][..], |date| date.as_bytes());
        DateTimeParser::new()
            .parse_timestamp(date)
            .map_err(|error| self.unreachable(&error))
    }

    /// The warnings in the response to a request, which kube's `Api` drops.
    pub(super) async fn warnings(&self, request: Built) -> Result<Vec<String>, ClusterError> {
        let exchange = async {
            let request = request.map_err(kube::Error::BuildRequest)?.map(Into::into);
            let (head, body) = self.client.send(request).await?.into_parts();
            if !head.status.is_success() {
                let status = serde_json::from_slice(&body.collect_bytes().await?);
                return Err(status.map_or_else(kube::Error::SerdeError, kube::Error::Api));
            }
            let values = head.headers.get_all(WARNING).iter();
            Ok(values
                .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
                .collect())
        };
        self.call(exchange).await
    }

    /// The API server answers with the object, whose spec may be one that no type of Usher's can hold.
    pub async fn patch_status(
        &self,
        kind: Kind,
        name: &str,
        change: impl Serialize + Debug,
    ) -> Result<DynamicObject, ClusterError> {
        let api = Api::all_with(self.client(), Collection::of(kind.api()).resource());
        self.call(api.patch_status(name, &PatchParams::apply(FIELD_MANAGER), &Patch::Merge(change)))
            .await
    }
}
