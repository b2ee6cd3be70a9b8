//! What pools and policies must meet in files, beyond what they must in a cluster.

use foldhash::HashMap;

use super::decoded::Decoded;
use crate::{api, objects::FieldError, snapshot::Kind, source::files::Document};

/// One set of files. A later set may replace a pool or policy, but within a set that is a mistake.
#[derive(Default)]
pub struct RuleFiles {
    /// For each pool and policy so far, its spec as text, and its file.
    rules: HashMap<(Kind, String), (String, String)>,
}

impl RuleFiles {
    /// Reads the document, if snapshots hold its kind. Unlike a stored pool or policy, one in a file that
    /// cannot be read is an error: nothing is served from half a policy set.
    pub fn read(&mut self, document: &Document<'_>) -> Result<Option<Decoded>, FieldError> {
        let Some(kind) = kind_of(document)? else {
            return Ok(None);
        };
        let decoded = Decoded::of(kind, &document.json)?;
        if let Some(error) = decoded.object.error() {
            return Err(error.clone());
        }
        if kind.is_rule() {
            let (name, spec) = (&decoded.metadata.name, format!("{:?}", decoded.object));
            let entry = self.rules.entry((kind, name.clone()));
            let (first_spec, first_file) = entry.or_insert((spec.clone(), document.file().to_owned()));
            if *first_spec != spec {
                let message = format!("{name:?} is also defined, differently, in {first_file}; rename or remove one");
                return Err(FieldError::new("metadata.name", message));
            }
        }
        Ok(Some(decoded))
    }
}

/// A misspelt kind or group must not pass for somebody else's resource, and be skipped.
pub(super) fn kind_of(document: &Document<'_>) -> Result<Option<Kind>, FieldError> {
    let group = document.group();
    let has_our_name = [Kind::Pool, Kind::Policy]
        .iter()
        .any(|ours| ours.name() == document.kind);
    match Kind::of(group, &document.kind) {
        None if group == api::GROUP && document.kind == api::TEST_KIND => Ok(None),
        None if group == api::GROUP => Err(FieldError::new(
            "kind",
            "write PlacementPool, PlacementPolicy or PlacementTest",
        )),
        None if has_our_name && (group.is_empty() || group.contains("usher")) => {
            Err(FieldError::new("apiVersion", format!("write {}", api::API_VERSION)))
        }
        kind => Ok(kind),
    }
}
