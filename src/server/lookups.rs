//! Fetches the objects that a review needs and the snapshot lacks.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    admission::{Lookup, View},
    matching::names,
    snapshot::{Kind, Object},
    source::cluster::{Cluster, Collection},
};

/// Well within the webhook's timeout, so that the caller gets a reason rather than a timeout.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 4;
/// One pod must not be able to send the API server thousands of requests.
const MAX_LOOKUPS: usize = 64;

/// Fetches for one review, within its limits.
pub struct Fetcher<'a> {
    cluster: &'a Cluster,
    time_left: Duration,
    count: usize,
}

impl<'a> Fetcher<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            time_left: TIME_LIMIT,
            count: 0,
        }
    }

    /// Adds the objects to the view, or else why they cannot be had.
    pub async fn fetch(&mut self, lookups: Vec<Lookup>, view: &mut View<'_>) {
        self.count += lookups.len();
        if self.count > MAX_LOOKUPS {
            view.failure = Some(format!(
                "it names more than {MAX_LOOKUPS} objects that Usher has not seen"
            ));
            return;
        }
        let started = Instant::now();
        let all = stream::iter(lookups)
            .map(|lookup| fetch_one(self.cluster, lookup))
            .buffer_unordered(AT_ONCE);
        match tokio::time::timeout(self.time_left, all.try_collect::<Vec<_>>()).await {
            Ok(Ok(found)) => found.into_iter().for_each(|(lookup, object)| view.add(lookup, object)),
            Ok(Err(cause)) => view.failure = Some(cause),
            Err(_) => view.failure = Some("the API server did not answer a look-up in time".to_owned()),
        }
        self.time_left = self.time_left.saturating_sub(started.elapsed());
    }
}

async fn fetch_one(cluster: &Cluster, lookup: Lookup) -> Result<(Lookup, Option<Object>), String> {
    let Lookup { kind, namespace, name } = &lookup;
    let collection = Collection::of(*kind).within(kind.is_namespaced().then_some(namespace));
    let failed =
        |cause: &dyn Display| format!("{} {:?} cannot be fetched ({cause})", kind.name(), names::bounded(name));
    let object = match cluster.get(&collection, name).await {
        Ok(Some(json)) => Some(kind.read(&json).map_err(|error| failed(&error))?),
        Ok(None) if *kind == Kind::Namespace => return Err(failed(&"it does not exist")),
        Ok(None) => None,
        Err(error) => return Err(failed(&error.cause())),
    };
    Ok((lookup, object))
}
