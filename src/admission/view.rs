//! A snapshot, with the objects that were fetched for one request laid over it.

use std::{borrow::Cow, collections::HashMap};

use crate::snapshot::{Kind, Object, Snapshot};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Lookup {
    pub fn cluster_wide(kind: Kind, name: &str) -> Self {
        Self { kind, namespace: String::new(), name: name.to_owned() }
    }
}

pub struct View<'a> {
    pub(super) snapshot: Cow<'a, Snapshot>,
    /// Every look-up made. Pools and policies that were found stay here; the rest join the snapshot.
    tried: HashMap<Lookup, Option<Object>>,
}

impl<'a> View<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot: Cow::Borrowed(snapshot), tried: HashMap::new() }
    }

    /// `found` is `None` where the API server says that there is no such object.
    pub fn add(&mut self, lookup: Lookup, mut found: Option<Object>) {
        if let Some(object) = found.take_if(|_| !matches!(lookup.kind, Kind::Pool | Kind::Policy)) {
            self.snapshot.to_mut().insert(lookup.kind.key(&lookup.namespace, &lookup.name), object);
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
