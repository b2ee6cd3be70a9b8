//! Fills a store from files.

use std::{collections::HashMap, path::PathBuf};

use crate::{
    api,
    objects::{FieldError, Named, parse},
    snapshot::{Kind, Options, Snapshot, Store},
    source::files::{Document, FileError, read},
};

pub fn read_state(paths: &[PathBuf], options: Options) -> Result<Snapshot, FileError> {
    let mut store = Store::new(options);
    let mut files = StateFiles::default();
    read(paths, &mut |document| {
        files.add(&mut store, &document, "default").map(drop)
    })?;
    Ok(store.snapshot())
}

/// One set of files. A later set may replace a pool or policy, but within a set that is a mistake.
#[derive(Default)]
pub struct StateFiles {
    /// For each pool and policy so far, its spec as text, and its file.
    rules: HashMap<(Kind, String), (String, String)>,
}

impl StateFiles {
    /// Adds the document if it is of a kind that snapshots hold, and returns that kind. Unlike a
    /// stored pool or policy, one in a file that cannot be read is an error: nothing is served from
    /// half a policy set.
    pub fn add(
        &mut self,
        store: &mut Store,
        document: &Document<'_>,
        default_namespace: &str,
    ) -> Result<Option<Kind>, FileError> {
        let at = |error: FieldError| document.error(&error);
        let Some(kind) = kind_of(document).map_err(at)? else {
            return Ok(None);
        };
        let object = kind.read(&document.json).map_err(at)?;
        if let Some(error) = object.error() {
            return Err(document.error(error));
        }
        let metadata = parse::<Named>(&document.json).map_err(at)?.metadata;
        let name = &metadata.name;
        if kind.is_rule() {
            let spec = format!("{object:?}");
            let entry = self.rules.entry((kind, name.clone()));
            let (first_spec, first_file) = entry.or_insert((spec.clone(), document.file().to_owned()));
            if *first_spec != spec {
                let message = format!("{name:?} is also defined, differently, in {first_file}; rename or remove one");
                return Err(at(FieldError::new("metadata.name", message)));
            }
        }
        let namespace = metadata.namespace_or(default_namespace);
        store.insert(kind.key(namespace, name), object);
        Ok(Some(kind))
    }
}

/// A misspelt kind or group must not pass for somebody else's resource, and be skipped.
fn kind_of(document: &Document<'_>) -> Result<Option<Kind>, FieldError> {
    let group = document.group();
    let has_our_name = [Kind::Pool, Kind::Policy]
        .iter()
        .any(|ours| ours.name() == document.kind);
    match Kind::of(group, &document.kind) {
        None if group == api::GROUP => Err(FieldError::new("kind", "write PlacementPool or PlacementPolicy")),
        None if has_our_name && (group.is_empty() || group.contains("usher")) => {
            Err(FieldError::new("apiVersion", format!("write {}", api::API_VERSION)))
        }
        kind => Ok(kind),
    }
}
