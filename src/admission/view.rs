//! A snapshot, with the objects that were fetched for one request laid over it.

use std::{collections::BTreeMap, sync::Arc};

use crate::snapshot::{Kind, Object, Snapshot};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lookup {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Lookup {
    pub fn cluster_wide(kind: Kind, name: &str) -> Self {
        Self {
            kind,
            namespace: String::new(),
            name: name.to_owned(),
        }
    }
}

pub struct View {
    pub(super) snapshot: Arc<Snapshot>,
    /// Every look-up made. Pools and policies that were found stay here; the rest join the snapshot.
    tried: BTreeMap<Lookup, Option<Object>>,
    failure: Option<String>,
}

impl View {
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        Self {
            snapshot,
            tried: BTreeMap::new(),
            failure: None,
        }
    }

    /// UsherAnnotations why something that the review needs cannot be had.
    pub fn fail(&mut self, cause: String) {
        self.failure = Some(cause);
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// `found` is `None` where the API server says that there is no such object.
    pub fn add(&mut self, lookup: Lookup, mut found: Option<Object>) {
        if let Some(object) = found.take_if(|_| !lookup.kind.is_rule()) {
            Arc::make_mut(&mut self.snapshot).insert(lookup.kind.key(&lookup.namespace, &lookup.name), object);
        }
        self.tried.insert(lookup, found);
    }

    pub(super) fn has_tried(&self, lookup: &Lookup) -> bool {
        self.tried.contains_key(lookup)
    }

    /// The pool or policy as the API server has it now.
    pub(super) fn fetched(&self, lookup: &Lookup) -> Option<&Object> {
        self.tried.get(lookup)?.as_ref()
    }
}
