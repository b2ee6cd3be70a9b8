//! Fetches the objects that a review needs and the snapshot lacks.

use std::{fmt::Display, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use tokio::{
    sync::{Mutex, Semaphore},
    time::{Instant, Interval, MissedTickBehavior, timeout},
};

use crate::{
    admission::{Lookup, View},
    matching::names,
    snapshot::{Kind, Object},
    source::cluster::{Cluster, Collection},
};

const TIME_LIMIT: Duration = Duration::from_secs(2);
/// One review leaves half of the process's share to the others.
const AT_ONCE_FOR_A_REVIEW: usize = 4;
const AT_ONCE: usize = 8;
const PER_SECOND: u32 = 100;

/// The limit that all reviews share, so that pods that name unknown objects cannot flood the API server.
pub struct Throttle {
    slots: Semaphore,
    pace: Mutex<Interval>,
}

impl Default for Throttle {
    fn default() -> Self {
        let mut pace = tokio::time::interval(Duration::from_secs(1) / PER_SECOND);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            slots: Semaphore::new(AT_ONCE),
            pace: Mutex::new(pace),
        }
    }
}

impl Throttle {
    async fn run<T>(&self, request: impl Future<Output = T>) -> T {
        let _slot = self.slots.acquire().await;
        self.pace.lock().await.tick().await;
        request.await
    }
}

/// Fetches for one review, within its time.
pub struct Fetcher<'a> {
    cluster: &'a Cluster,
    throttle: &'a Throttle,
    time_left: Duration,
}

impl<'a> Fetcher<'a> {
    /// It stops well within the caller's timeout, so that the caller gets a reason.
    pub fn new(cluster: &'a Cluster, throttle: &'a Throttle, callers_timeout: Option<Duration>) -> Self {
        Self {
            cluster,
            throttle,
            time_left: callers_timeout.map_or(TIME_LIMIT, |timeout| TIME_LIMIT.min(timeout / 5 * 3)),
        }
    }

    /// Adds the objects to the view, or says why they cannot be had.
    pub async fn fetch(&mut self, lookups: Vec<Lookup>, view: &mut View<'_>) -> Result<(), String> {
        let started = Instant::now();
        let all = stream::iter(lookups)
            .map(|lookup| self.throttle.run(fetch_one(self.cluster, lookup)))
            .buffer_unordered(AT_ONCE_FOR_A_REVIEW);
        let found = timeout(self.time_left, all.try_collect::<Vec<_>>()).await;
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        for (lookup, object) in found.or(Err("the API server did not answer a look-up in time"))?? {
            view.add(lookup, object);
        }
        Ok(())
    }
}

async fn fetch_one(cluster: &Cluster, lookup: Lookup) -> Result<(Lookup, Option<Object>), String> {
    let Lookup { kind, namespace, name } = &lookup;
    let collection = Collection::of(kind.api()).within(Some(namespace));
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

#[tokio::test(start_paused = true)]
async fn all_look_ups_share_one_pace_and_a_few_slots() {
    let throttle = Throttle::default();
    for (each_takes, expected) in [(Duration::ZERO, PER_SECOND as usize), (Duration::MAX, AT_ONCE)] {
        // A quiet time earns no burst.
        tokio::time::sleep(Duration::from_mins(1)).await;
        let sent = std::cell::Cell::new(0);
        let request = async || {
            sent.set(sent.get() + 1);
            tokio::time::sleep(each_takes).await;
        };
        let flood = futures::future::join_all((0..1000).map(|_| throttle.run(request())));
        assert!(timeout(Duration::from_millis(995), flood).await.is_err());
        assert_eq!(sent.get(), expected);
    }
}
