//! Keeps a snapshot in step with the cluster.

use std::{
    convert::Infallible,
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use foldhash::HashSet;
use futures::future::select_all;
use jiff::Timestamp;
use kube::api::ObjectMeta;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use super::{
    client::Cluster,
    collection::Collection,
    contacts::Contacts,
    watch::{Change, follow},
};
use crate::{
    objects::{Identity, parse},
    snapshot::{Kind, Object, Options, Snapshot, Store},
};

/// A burst of changes is published in a few steps, not one by one. A new pool or policy has its kind indexed
/// again, so the pause grows with that work, which then takes a small share of a core at any rate of change.
fn pause_after(work: Duration) -> Duration {
    (work * 40).clamp(Duration::from_millis(5), Duration::from_millis(200))
}

pub struct Live {
    pub cluster: Cluster,
    state: Mutex<Watched>,
    published: ArcSwapOption<Snapshot>,
    changed: Notify,
    pub contacts: Contacts,
}

/// What the API server holds of a pool or policy, beside its spec.
#[derive(serde::Deserialize)]
pub struct Reported {
    pub metadata: ObjectMeta,
    pub status: Option<Box<RawValue>>,
}

#[derive(Default)]
struct Watched {
    store: Store,
    reported: imbl::HashMap<(Kind, String), Arc<Reported>>,
}

impl Watched {
    /// Trouble with the claims API need not keep a replica from starting where claims decide nothing.
    /// Once it serves, it fetches each claim that it lacks.
    fn whole_snapshot(&mut self, contacts: &Contacts, is_serving: bool) -> Option<Snapshot> {
        let is_listed = |kind: &Kind| contacts.is_listed(*kind);
        if Kind::ALL.iter().any(|kind| !kind.is_for_devices() && !is_listed(kind)) {
            return None;
        }
        let snapshot = self.store.snapshot_at(Timestamp::now());
        let needs_devices = !is_serving && snapshot.rules.pools.device_reservation().is_some();
        (!needs_devices || Kind::ALL.iter().all(is_listed)).then_some(snapshot)
    }
}

impl Live {
    pub fn new(cluster: Cluster, options: Options) -> Self {
        let state = Watched {
            store: Store::new(options),
            ..Watched::default()
        };
        Self {
            cluster,
            state: Mutex::new(state),
            published: ArcSwapOption::empty(),
            changed: Notify::new(),
            contacts: Contacts::default(),
        }
    }

    /// `None` until every kind that matters has been listed in full. After that, the last known state.
    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.published.load_full()
    }

    /// A replica whose watches are behind would only undo the others' writes.
    pub fn is_fresh(&self) -> bool {
        self.snapshot().is_some() && self.contacts.are_fresh()
    }

    /// The newest state, with the stored statuses of the same moment.
    pub fn snapshot_with_statuses(&self) -> (Snapshot, imbl::HashMap<(Kind, String), Arc<Reported>>) {
        let mut state = self.state();
        (state.store.snapshot_at(Timestamp::now()), state.reported.clone())
    }

    pub fn is_current(&self, key: &(Kind, String), reported: &Arc<Reported>) -> bool {
        self.state()
            .reported
            .get(key)
            .is_some_and(|now| Arc::ptr_eq(now, reported))
    }

    fn state(&self) -> MutexGuard<'_, Watched> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn run(&self) -> Infallible {
        let watches = select_all(Kind::ALL.map(|kind| Box::pin(self.watch(kind))));
        tokio::select! {
            (never, ..) = watches => never,
            never = self.publish() => never,
        }
    }

    async fn publish(&self) -> Infallible {
        loop {
            tokio::select! { () = self.changed.notified() => {} () = self.next_expiry() => {} }
            let started = Instant::now();
            let snapshot = self.state().whole_snapshot(&self.contacts, self.snapshot().is_some());
            let snapshot = snapshot.map(Arc::new);
            if snapshot.is_some() && self.published.swap(snapshot).is_none() {
                tracing::info!("the cluster's state is loaded");
            }
            tokio::time::sleep(pause_after(started.elapsed())).await;
        }
    }

    /// The wall clock can be set or stand still, so a long wait goes in steps.
    async fn next_expiry(&self) {
        let Some(expiry) = self.snapshot().and_then(|snapshot| snapshot.rules.next_expiry) else {
            return std::future::pending().await;
        };
        while let Ok(left) = Duration::try_from(expiry.duration_since(Timestamp::now())) {
            tokio::time::sleep(left.min(Duration::from_secs(1))).await;
        }
    }

    /// Stores an object, and says whether that changed anything that Usher reads.
    fn apply(&self, kind: Kind, identity: &Identity, json: &str) -> bool {
        let key = kind.key(&identity.namespace, &identity.name);
        let object = kind.read(json);
        let error = object.as_ref().map_or_else(Some, Object::error).cloned();
        let mut state = self.state();
        if kind.is_rule()
            && let Ok(mut reported) = parse::<Reported>(json)
        {
            reported.metadata.managed_fields = None;
            reported.metadata.annotations = None;
            let earlier = state.reported.insert((kind, key.clone()), Arc::new(reported));
            // A new UID means that it was created again, so the cached spec goes.
            if earlier.is_some_and(|earlier| earlier.metadata.uid != identity.uid) {
                state.store.remove(kind, &key);
            }
        }
        // An unreadable object of a built-in kind is left out, so a pod that needs it fails its look-up.
        let is_changed = match object {
            Ok(object) => state.store.insert(key, object),
            Err(_) => state.store.remove(kind, &key),
        };
        if let Some(error) = error
            && (is_changed || !kind.is_rule())
        {
            tracing::warn!(kind = kind.name(), name = identity.name, "cannot be read: {error}");
        }
        is_changed
    }

    async fn watch(&self, kind: Kind) -> Infallible {
        // A listed object is stored at once, so a relist never holds the cluster twice. Pools and
        // policies wait for its end, since half a listing of them may grant what no whole one did.
        let mut listed = HashSet::default();
        let mut waiting = Vec::new();
        follow(&self.cluster, &Collection::of(kind.api()), |change| {
            let is_changed = match change {
                Change::ListStarted => {
                    // Claims come and go, and those of listings that never end would pile up.
                    if kind.is_claim() && !listed.is_empty() {
                        self.state().store.retain(kind, &HashSet::default());
                    }
                    listed.clear();
                    waiting.clear();
                    return;
                }
                Change::Listed(identity, json) => {
                    listed.insert(kind.key(&identity.namespace, &identity.name));
                    if kind.is_rule() {
                        waiting.push((identity.clone(), json.to_owned()));
                    } else {
                        self.apply(kind, identity, json);
                    }
                    return;
                }
                Change::ListEnded => {
                    for (identity, json) in mem::take(&mut waiting) {
                        self.apply(kind, &identity, &json);
                    }
                    let listed = mem::take(&mut listed);
                    let mut state = self.state();
                    state.store.retain(kind, &listed);
                    state
                        .reported
                        .retain(|(of, name), _| *of != kind || listed.contains(name));
                    true
                }
                Change::Applied(identity, json) => self.apply(kind, identity, json),
                Change::Deleted(identity) => {
                    let key = kind.key(&identity.namespace, &identity.name);
                    let mut state = self.state();
                    state.reported.remove(&(kind, key.clone()));
                    state.store.remove(kind, &key)
                }
                Change::Heartbeat => false,
                Change::CrdMissing => return self.contacts.note_missing_crd(kind),
            };
            self.contacts.note_answer(kind);
            if is_changed {
                self.changed.notify_one();
            }
        })
        .await
    }
}
