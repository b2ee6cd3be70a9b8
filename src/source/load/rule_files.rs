//! What pools and policies must meet in files, beyond what they must in a cluster.

use foldhash::HashMap;

use crate::{
    api,
    objects::{FieldError, Named, parse},
    snapshot::Kind,
    source::files::Document,
};

/// One set of files. A later set may replace a pool or policy, but within a set that is a mistake.
#[derive(Default)]
pub struct RuleFiles {
    /// For each pool and policy so far, its spec as text, and its file.
    rules: HashMap<(Kind, String), (String, String)>,
}

impl RuleFiles {
    /// Returns the document's kind, if snapshots hold it. Unlike a stored pool or policy, one in a file that
    /// cannot be read is an error: nothing is served from half a policy set.
    pub fn check(&mut self, document: &Document<'_>) -> Result<Option<Kind>, FieldError> {
        let kind = match kind_of(document)? {
            Some(kind) if kind.is_rule() => kind,
            other => return Ok(other),
        };
        let object = kind.read(&document.json)?;
        if let Some(error) = object.error() {
            return Err(error.clone());
        }
        let name = parse::<Named>(&document.json)?.metadata.name;
        let spec = format!("{object:?}");
        let entry = self.rules.entry((kind, name.clone()));
        let (first_spec, first_file) = entry.or_insert((spec.clone(), document.file().to_owned()));
        if *first_spec != spec {
            let message = format!("{name:?} is also defined, differently, in {first_file}; rename or remove one");
            return Err(FieldError::new("metadata.name", message));
        }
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
