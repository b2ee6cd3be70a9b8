//! One kustomization file.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::build::{Build, Patch};
use crate::{
    objects::mentions_placement,
    source::files::text::{json_of_yaml, text_of},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    namespace: Option<String>,
    name_prefix: Option<String>,
    name_suffix: Option<String>,
    common_labels: Value,
    labels: Option<Vec<Value>>,
    resources: Option<Vec<String>>,
    bases: Option<Vec<String>>,
    components: Option<Vec<String>>,
    patches: Option<Vec<Value>>,
    patches_strategic_merge: Option<Vec<Value>>,
    patches_json6902: Option<Vec<Value>>,
    config_map_generator: Option<Vec<Generator>>,
    secret_generator: Option<Vec<Generator>>,
    helm_charts: Option<Vec<Chart>>,
    configurations: Option<Vec<String>>,
    crds: Option<Vec<String>>,
    replacements: Option<Vec<Value>>,
    openapi: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Generator {
    files: Option<Vec<String>>,
    envs: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Chart {
    values_inline: Value,
    values_file: Option<String>,
    additional_values_files: Option<Vec<String>>,
}

/// All its paths are canonical.
pub struct Kustomization {
    pub file: PathBuf,
    /// It is among the files that were asked for, and does not only lie beside them.
    pub is_given: bool,
    pub own: Build,
    /// Files and folders.
    pub resources: BTreeSet<PathBuf>,
    pub patch_files: BTreeSet<PathBuf>,
    pub inputs: BTreeSet<PathBuf>,
    /// Its patches, replacements or charts bear on where pods run.
    pub changes_placement: bool,
}

impl Kustomization {
    pub fn read(file: &Path, is_given: bool) -> Option<Self> {
        let json = json_of_yaml(&text_of(file)?)?;
        let written: Written = serde_json::from_str(&json).ok()?;
        let paths = |names: Vec<String>| -> BTreeSet<_> {
            names
                .iter()
                .filter_map(|name| file.parent()?.join(name).canonicalize().ok())
                .collect()
        };
        let path_of = |entry: Value| entry.as_str().or(entry["path"].as_str()).map(str::to_owned);
        let entries: Vec<_> = [
            written.patches,
            written.patches_json6902,
            written.patches_strategic_merge,
        ]
        .into_iter()
        .flatten()
        .flatten()
        .collect();
        let labels = written.labels.iter().flatten().map(|entry| &entry["pairs"]);
        let own = Build {
            namespace: written.namespace.filter(|name| !name.is_empty()),
            default_namespace: None,
            renames: written.name_prefix.is_some() || written.name_suffix.is_some(),
            patches: (entries.iter().flat_map(|entry| Patch::of_entry(entry, file.parent())))
                .chain(labels.chain([&written.common_labels]).map(Patch::of_labels))
                .collect(),
        };
        let patch_files = paths(entries.into_iter().filter_map(path_of).collect());
        let replaces = mentions_placement(&json!(written.replacements).to_string());
        let sets_values = written
            .helm_charts
            .iter()
            .flatten()
            .any(|chart| mentions_placement(&chart.values_inline.to_string()));
        let generators = [written.config_map_generator, written.secret_generator]
            .into_iter()
            .flatten()
            .flatten();
        let generated = generators.flat_map(|one| [one.files, one.envs]).flatten().flatten();
        // A generator's file may be given as `key=path`.
        let generated = generated.map(|name| name.split_once('=').map_or(&*name, |(_, path)| path).to_owned());
        let charts = written.helm_charts.into_iter().flatten();
        let values = paths(
            charts
                .flat_map(|chart| {
                    chart
                        .values_file
                        .into_iter()
                        .chain(chart.additional_values_files.into_iter().flatten())
                })
                .collect(),
        );
        let settings = [written.configurations, written.crds].into_iter().flatten().flatten();
        let settings = settings.chain(
            written
                .replacements
                .into_iter()
                .flatten()
                .chain(written.openapi)
                .filter_map(path_of),
        );
        let changes_placement = replaces
            || sets_values
            || own.patches.iter().any(|patch| patch.changes_placement)
            || values
                .iter()
                .any(|file| text_of(file).is_some_and(|text| mentions_placement(&text)));
        Some(Self {
            file: file.to_owned(),
            is_given,
            own,
            resources: paths(
                [written.resources, written.bases, written.components]
                    .into_iter()
                    .flatten()
                    .flatten()
                    .collect(),
            ),
            changes_placement,
            inputs: &paths(generated.chain(settings).collect()) | &values,
            patch_files,
        })
    }
}
