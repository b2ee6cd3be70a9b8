//! Keeps each namespace's NamespacePlacement equal to the plan.

use std::{
    convert::Infallible,
    mem,
    pin::pin,
    time::{Duration, Instant},
};

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, PostParams, Preconditions},
    core::DeserializeGuard,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event, watcher},
    },
};

use super::progress::Shared;
use crate::{
    api::NamespacePlacement,
    source::{
        ErrorDedup,
        cluster::{ClusterError, FIELD_MANAGER, Live, WATCH_SECONDS},
    },
    standby::{Digest, Plan, spec_of},
};

/// An object that another release wrote may be unreadable, and must not stall the watch.
type Watched = DeserializeGuard<NamespacePlacement>;

const IDLE_PAUSE: Duration = Duration::from_millis(100);
const BUSY_PAUSE: Duration = Duration::from_millis(5);
/// Between two batches the publisher looks for changes, which go ahead of the rest.
const BATCH: usize = 64;
const AT_ONCE: usize = 8;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_mins(1);

struct Stored {
    version: Option<String>,
    /// `None` if it must be written again whatever the plan says.
    digest: Option<Digest>,
}

struct Publisher<'a> {
    live: &'a Live,
    owner: &'a OwnerReference,
    plan: Plan,
    stored: HashMap<String, Stored>,
    /// The namespaces of a listing that has not ended yet.
    listed: HashSet<String>,
    has_listed: bool,
    /// The namespaces to compare with the plan, the most recently changed last.
    due: Vec<String>,
    /// For each namespace whose write failed: when it is tried again, and the pause before that.
    retries: HashMap<String, (Instant, Duration)>,
    errors: ErrorDedup,
}

pub async fn keep_published(live: &Live, owner: &OwnerReference, progress: &Shared) -> Infallible {
    let config = watcher::Config::default()
        .fields(&format!("metadata.name={}", NamespacePlacement::NAME))
        .page_size(100)
        .timeout(WATCH_SECONDS);
    let mut events = pin!(watcher(Api::<Watched>::all(live.cluster.client()), config).default_backoff());
    let mut publisher = Publisher {
        live,
        owner,
        plan: Plan::default(),
        stored: HashMap::new(),
        listed: HashSet::new(),
        has_listed: false,
        due: Vec::new(),
        retries: HashMap::new(),
        errors: ErrorDedup::default(),
    };
    loop {
        let is_busy = publisher.has_listed && !(publisher.due.is_empty() && publisher.plan.is_complete());
        let mut pause = pin!(tokio::time::sleep(if is_busy { BUSY_PAUSE } else { IDLE_PAUSE }));
        let mut arrived = events.as_mut().take_until(&mut pause);
        while let Some(event) = arrived.next().await {
            publisher.note(event);
        }
        if publisher.has_listed {
            publisher.follow_snapshot().await;
            if publisher.write_batch().await || !progress.borrow().has_published {
                publisher.report(progress);
            }
        }
    }
}

impl Publisher<'_> {
    fn note(&mut self, event: watcher::Result<Event<Watched>>) {
        match event {
            Ok(Event::Init) => self.listed.clear(),
            Ok(Event::InitApply(object)) => {
                self.listed.extend(object.namespace());
                self.note_stored(&object);
            }
            Ok(Event::InitDone) => {
                let listed = mem::take(&mut self.listed);
                let gone = self.stored.extract_if(|namespace, _| !listed.contains(namespace));
                self.due.extend(gone.map(|(namespace, _)| namespace));
                self.has_listed = true;
            }
            Ok(Event::Apply(object)) => self.note_stored(&object),
            Ok(Event::Delete(object)) => {
                let namespace = object.namespace().unwrap_or_default();
                self.stored.remove(&namespace);
                self.due.push(namespace);
            }
            Err(error) => {
                if let Some(cause) = self.errors.if_new(Some(error)) {
                    tracing::warn!(
                        resource = "namespaceplacements",
                        "the watch broke, and is being retried: {cause}"
                    );
                }
            }
        }
    }

    fn note_stored(&mut self, object: &Watched) {
        let (namespace, version) = (object.namespace().unwrap_or_default(), object.resource_version());
        // This is a write of its own. Should a webhook have changed it, writing again would never end.
        if self
            .stored
            .get(&namespace)
            .is_some_and(|known| known.version == version)
        {
            return;
        }
        let is_sound = object.owner_references() == [self.owner.clone()] && object.finalizers().is_empty();
        let digest = match &object.0 {
            Ok(readable) if is_sound => Some(Digest::of(&readable.spec)),
            _ => None,
        };
        self.stored.insert(namespace.clone(), Stored { version, digest });
        self.due.push(namespace);
    }

    async fn follow_snapshot(&mut self) {
        let Some(snapshot) = self.live.snapshot().filter(|snapshot| !self.plan.is_for(snapshot)) else {
            return;
        };
        // New rules for ten thousand namespaces take long enough to delay the watches.
        let mut plan = mem::take(&mut self.plan);
        let updated = tokio::task::spawn_blocking(move || (plan.update(snapshot), plan)).await;
        let (changed, plan) = updated.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        self.plan = plan;
        self.due.extend(changed);
    }

    /// Returns whether any namespace was due.
    async fn write_batch(&mut self) -> bool {
        let now = Instant::now();
        let retries = self.retries.iter().filter(|(_, (at, _))| *at <= now);
        // Retries go last, so that namespaces which take no object hold up no other.
        if self.due.is_empty() {
            self.due.extend(retries.map(|(namespace, _)| namespace.clone()));
        }
        let was_any_due = !self.due.is_empty();
        let mut batch = HashSet::new();
        while batch.len() < BATCH
            && let Some(namespace) = self.due.pop()
        {
            let stored = self.stored.get(&namespace).and_then(|stored| stored.digest);
            match self.plan.digests.get(&namespace) {
                Some(&wanted) if Some(wanted) != stored => _ = batch.insert(namespace),
                _ => drop(self.retries.remove(&namespace)),
            }
        }
        let writes = stream::iter(batch).map(|namespace| {
            let this = &*self;
            async move {
                let result = this.write(&namespace).await;
                // A first failure is mostly a race, of which the watch will tell.
                if result.is_err() && this.retries.contains_key(&namespace) {
                    this.withdraw(&namespace).await;
                }
                (result, namespace)
            }
        });
        for (result, namespace) in writes.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
            match result {
                Ok(stored) => {
                    self.retries.remove(&namespace);
                    self.stored.insert(namespace, stored);
                }
                Err(error) => self.note_failure(namespace, &error),
            }
        }
        was_any_due
    }

    async fn write(&self, namespace: &str) -> Result<Stored, ClusterError> {
        let (cluster, snapshot) = (&self.live.cluster, self.plan.snapshot());
        let spec = spec_of(snapshot, &snapshot.namespace_or_bare(namespace));
        // The plan's own digest is out of date while the namespace is unchecked.
        let digest = Digest::of(&spec);
        let mut object = NamespacePlacement::new(NamespacePlacement::NAME, spec);
        object.metadata.owner_references = Some(vec![self.owner.clone()]);
        object.metadata.resource_version = self.stored.get(namespace).and_then(|stored| stored.version.clone());
        let api = Api::namespaced(cluster.client(), namespace);
        let params = PostParams {
            dry_run: false,
            field_manager: Some(FIELD_MANAGER.to_owned()),
        };
        let written = match object.metadata.resource_version {
            Some(_) => {
                cluster
                    .call(api.replace(NamespacePlacement::NAME, &params, &object))
                    .await
            }
            None => cluster.call(api.create(&params, &object)).await,
        };
        Ok(Stored {
            version: written?.resource_version(),
            digest: Some(digest),
        })
    }

    /// Deletes an object that cannot be updated, since it may hold a grant that has been revoked. With none,
    /// the namespace starts no pod in an outage.
    async fn withdraw(&self, namespace: &str) {
        let Some(stored) = self.stored.get(namespace) else {
            return;
        };
        let params = DeleteParams::default().preconditions(Preconditions {
            resource_version: stored.version.clone(),
            uid: None,
        });
        let api = Api::<Watched>::namespaced(self.live.cluster.client(), namespace);
        match self
            .live
            .cluster
            .call(api.delete(NamespacePlacement::NAME, &params))
            .await
        {
            Ok(_) => tracing::warn!(namespace, "its NamespacePlacement cannot be updated, and is withdrawn"),
            Err(error) if error.has_code(404) || error.has_code(409) => {}
            Err(error) => tracing::warn!(
                namespace,
                "its NamespacePlacement cannot be withdrawn: {}",
                error.cause()
            ),
        }
    }

    fn note_failure(&mut self, namespace: String, error: &ClusterError) {
        let earlier = self.retries.get(&namespace).map(|&(_, pause)| pause);
        let pause = earlier.map_or(FIRST_RETRY, |pause| (pause * 2).min(LONGEST_RETRY));
        if earlier == Some(FIRST_RETRY) {
            tracing::warn!(namespace, "its NamespacePlacement cannot be written: {}", error.cause());
        }
        self.retries.insert(namespace, (Instant::now() + pause, pause));
    }

    fn report(&self, progress: &Shared) {
        let [mut published, mut stale, mut unpublished] = [0; 3];
        for (namespace, &wanted) in &self.plan.digests {
            match self.stored.get(namespace) {
                Some(stored) if stored.digest == Some(wanted) => published += 1,
                Some(_) => stale += 1,
                None => unpublished += 1,
            }
        }
        progress.send_modify(|progress| {
            progress.has_published |= self.due.is_empty();
            (progress.published, progress.stale, progress.unpublished) = (published, stale, unpublished);
        });
    }
}
