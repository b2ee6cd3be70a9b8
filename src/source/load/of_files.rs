//! The state from manifests and dumps.

use std::path::PathBuf;

use serde_json::Value;

use super::{
    rule_files::StateFiles,
    wanted::{ClusterState, Wanted},
};
use crate::{
    cli::render::{output::remark_on_strays, progress::Bar},
    objects::{Named, parse},
    progress::Progress,
    source::{files, files::FileError},
};

/// A later call replaces the objects of the same names.
pub fn read_files(state: &mut ClusterState, paths: &[PathBuf], wanted: &Wanted<'_>) -> Result<(), FileError> {
    let (mut set, mut strays) = (StateFiles::default(), Vec::new());
    let (bar, mut count) = (Bar::new("Reading objects"), 0);
    files::read(paths, &mut |document| {
        count += 1;
        bar.report(count, 0);
        strays.extend(document.is_stray().then(|| document.file().to_owned()));
        set.add(&mut state.store, &document, "default")?;
        let (group, kind) = (document.group(), &*document.kind);
        state
            .take_stock(group, kind, &document.json, wanted)
            .map_err(|error| document.error(&error))?;
        if let Some(target) = wanted.target.filter(|target| target.kind.is(group, kind)) {
            let found = parse::<Named>(&document.json)
                .map_err(|error| document.error(&error))?
                .metadata;
            if found.name == target.name && found.namespace_or("default") == target.namespace.unwrap_or("default") {
                // An item of a typed list has no kind of its own.
                let mut object: Value = parse(&document.json).map_err(|error| document.error(&error))?;
                object["apiVersion"] = document.api_version.into();
                object["kind"] = document.kind.into();
                state.target = Some(object.to_string());
            }
        }
        Ok(())
    })?;
    drop(bar);
    remark_on_strays(&strays);
    Ok(())
}
