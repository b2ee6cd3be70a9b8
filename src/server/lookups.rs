//! Fetches the objects that a review needs and the snapshot lacks.

use std::{fmt::Display, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};

use crate::{
    admission::{Lookup, View},
    snapshot::{Kind, Object},
    source::cluster::{Cluster, Resource},
};

/// Well within the webhook's timeout, so that the caller gets a reason rather than a timeout.
const DEADLINE: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 4;
/// One pod must not be able to send the API server thousands of requests.
const MAX_LOOKUPS: usize = 64;

/// What one review has used of its limits.
#[derive(Default)]
pub struct Fetcher {
    deadline: Option<Instant>,
    count: usize,
}

impl Fetcher {
    /// Adds the objects to the view, or else why they cannot be had.
    pub async fn fetch(&mut self, cluster: &Cluster, lookups: Vec<Lookup>, view: &mut View) {
        self.count += lookups.len();
        if self.count > MAX_LOOKUPS {
            return view.fail(format!("it names more than {MAX_LOOKUPS} objects that Usher has not seen"));
        }
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + DEADLINE);
        let all = stream::iter(lookups).map(|lookup| fetch_one(cluster, lookup)).buffer_unordered(AT_ONCE);
        match timeout_at(deadline, all.try_collect::<Vec<_>>()).await {
            Ok(Ok(found)) => found.into_iter().for_each(|(lookup, object)| view.add(lookup, object)),
            Ok(Err(cause)) => view.fail(cause),
            Err(_) => view.fail("the API server did not answer a look-up in time".to_owned()),
        }
    }
}

async fn fetch_one(cluster: &Cluster, lookup: Lookup) -> Result<(Lookup, Option<Object>), String> {
    let Lookup { kind, namespace, name } = &lookup;
    let resource = if kind.is_namespaced() { Resource::of(*kind).within(namespace) } else { Resource::of(*kind) };
    let shown = &name[..name.floor_char_boundary(253)];
    let failed = |cause: &dyn Display| format!("{} {shown:?} cannot be fetched ({cause})", kind.name());
    let json = cluster.get(&resource, name).await.map_err(|error| failed(&error.cause()))?;
    if json.is_none() && *kind == Kind::Namespace {
        return Err(failed(&"it does not exist"));
    }
    let object = json.map(|json| kind.read(&json)).transpose().map_err(|error| failed(&error))?;
    Ok((lookup, object))
}
