//! Fetches the objects that a review needs and the snapshot lacks.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use futures::{StreamExt, TryStreamExt, stream};
use tokio::runtime::Handle;

use super::workers::run_within;
use crate::{
    admission::{Lookup, View},
    matching::names,
    snapshot::{Kind, Object},
    source::cluster::{Cluster, Resource},
};

/// Well within the webhook's timeout, so that the caller gets a reason rather than a timeout.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 4;
/// One pod must not be able to send the API server thousands of requests.
const MAX_LOOKUPS: usize = 64;

/// Fetches for one review, within its limits.
pub struct Fetcher<'a> {
    /// The API client's connections belong there, and not on a thread that answers reviews.
    runtime: &'a Handle,
    cluster: &'a Cluster,
    time_left: Duration,
    count: usize,
}

impl<'a> Fetcher<'a> {
    pub fn new(runtime: &'a Handle, cluster: &'a Cluster) -> Self {
        Self {
            runtime,
            cluster,
            time_left: TIME_LIMIT,
            count: 0,
        }
    }

    /// Adds the objects to the view, or else why they cannot be had.
    pub async fn fetch(&mut self, lookups: Vec<Lookup>, view: &mut View) {
        self.count += lookups.len();
        if self.count > MAX_LOOKUPS {
            return view.fail(format!(
                "it names more than {MAX_LOOKUPS} objects that Usher has not seen"
            ));
        }
        let (cluster, started) = (self.cluster.clone(), Instant::now());
        let all = stream::iter(lookups)
            .map(move |lookup| fetch_one(cluster.clone(), lookup))
            .buffer_unordered(AT_ONCE);
        match run_within(self.time_left, self.runtime, all.try_collect::<Vec<_>>()).await {
            Some(Ok(found)) => found.into_iter().for_each(|(lookup, object)| view.add(lookup, object)),
            Some(Err(cause)) => view.fail(cause),
            None => view.fail("the API server did not answer a look-up in time".to_owned()),
        }
        self.time_left = self.time_left.saturating_sub(started.elapsed());
    }
}

async fn fetch_one(cluster: Cluster, lookup: Lookup) -> Result<(Lookup, Option<Object>), String> {
    let Lookup { kind, namespace, name } = &lookup;
    let resource = if kind.is_namespaced() {
        Resource::of(*kind).within(namespace)
    } else {
        Resource::of(*kind)
    };
    let shown = names::bounded(name);
    let failed = |cause: &dyn Display| format!("{} {shown:?} cannot be fetched ({cause})", kind.name());
    let json = cluster
        .get(&resource, name)
        .await
        .map_err(|error| failed(&error.cause()))?;
    if json.is_none() && *kind == Kind::Namespace {
        return Err(failed(&"it does not exist"));
    }
    let object = json
        .map(|json| kind.read(&json))
        .transpose()
        .map_err(|error| failed(&error))?;
    Ok((lookup, object))
}
