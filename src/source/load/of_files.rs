//! The state from manifests and dumps.

use std::path::PathBuf;

use serde_json::Value;

use super::{rule_files::RuleFiles, state::ClusterState, wanted::Wanted};
use crate::{
    objects::{FieldError, Named, parse},
    progress::{Reporter, Silent},
    snapshot::{Options, Snapshot},
    source::files::{self, Document, Exclusion, FileError},
    text::listing,
};

/// All that the webhook needs.
pub fn snapshot_of_files(paths: &[PathBuf], options: Options) -> Result<Snapshot, FileError> {
    let mut state = ClusterState::new(options, "default");
    read(&mut state, (paths, &[]), &Wanted::default(), &Silent)?;
    Ok(state.finish().snapshot)
}

pub fn snapshot_of_text(name: &str, text: &[u8], options: Options) -> Result<Snapshot, FileError> {
    let (mut state, mut rules) = (ClusterState::new(options, "default"), RuleFiles::default());
    files::read_from(name, text, &mut |document| {
        add(&mut state, &mut rules, &document, &Wanted::default()).map_err(|error| document.error(&error))
    })?;
    Ok(state.finish().snapshot)
}

/// A later call replaces the objects of the same names.
pub(super) fn read(
    state: &mut ClusterState,
    (paths, excluded): (&[PathBuf], &[Exclusion]),
    wanted: &Wanted<'_>,
    reporter: &dyn Reporter,
) -> Result<(), FileError> {
    let (mut rules, mut strays) = (RuleFiles::default(), Vec::new());
    let (progress, mut count) = (reporter.start("Reading objects"), 0);
    files::read(paths, excluded, &mut |document| {
        count += 1;
        progress.report(count, 0);
        if document.is_stray() {
            strays.push(document.file().to_owned());
        }
        add(state, &mut rules, &document, wanted).map_err(|error| document.error(&error))
    })?;
    drop(progress);
    remark_on_strays(&strays, reporter);
    Ok(())
}

fn add(
    state: &mut ClusterState,
    rules: &mut RuleFiles,
    document: &Document<'_>,
    wanted: &Wanted<'_>,
) -> Result<(), FieldError> {
    let (group, kind) = (document.group(), &*document.kind);
    state.add(rules.read(document)?, (group, kind), &document.json, wanted)?;
    if let Some(target) = wanted.target
        && target.kind.is(group, kind)
    {
        let found = parse::<Named>(&document.json)?.metadata;
        if found.name == target.name && found.namespace_or("default") == target.namespace.unwrap_or("default") {
            // An item of a typed list has no kind of its own.
            let mut object: Value = parse(&document.json)?;
            object["apiVersion"] = document.api_version.as_str().into();
            object["kind"] = kind.into();
            state.target = Some(object.to_string());
        }
    }
    Ok(())
}

pub(super) fn remark_on_strays(files: &[String], reporter: &dyn Reporter) {
    if !files.is_empty() {
        reporter.remark(&format!(
            "note: skipped what Helm or kustomize left in: {}",
            listing(files)
        ));
    }
}
