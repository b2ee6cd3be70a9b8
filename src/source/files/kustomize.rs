//! What kustomizations say of the files around them. Usher does not build them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    build::{Build, Target, target_of},
    text::{json_of_yaml, text_of},
};
use crate::objects::{Applied, mentions_placement};

/// Overlays that include each other in many ways must not take for ever.
const MAX_BUILDS: usize = 4096;
const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    namespace: Option<String>,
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
struct Kustomization {
    file: PathBuf,
    /// It is among the files that were asked for, and does not only lie beside them.
    is_given: bool,
    namespace: Option<String>,
    /// Files and folders.
    resources: BTreeSet<PathBuf>,
    patches: BTreeSet<PathBuf>,
    inputs: BTreeSet<PathBuf>,
    /// What its patches and charts that bear on placement apply to.
    patched: BTreeSet<Target>,
}

impl Kustomization {
    fn read(file: &Path, is_given: bool) -> Option<Self> {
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
        let mut patched: BTreeSet<_> = entries
            .iter()
            .filter_map(|entry| target_of(entry, file.parent()?))
            .collect();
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
        if replaces
            || sets_values
            || values
                .iter()
                .any(|file| text_of(file).is_some_and(|text| mentions_placement(&text)))
        {
            // No object of the files has this kind, so each keeps its verdict.
            patched.insert(("Kustomization".to_owned(), String::new()));
        }
        Some(Self {
            file: file.to_owned(),
            is_given,
            namespace: written.namespace.filter(|name| !name.is_empty()),
            resources: paths(
                [written.resources, written.bases, written.components]
                    .into_iter()
                    .flatten()
                    .flatten()
                    .collect(),
            ),
            patched,
            inputs: &paths(generated.chain(settings).collect()) | &values,
            patches: patch_files,
        })
    }
}

/// What a file is to the kustomizations around it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    #[default]
    None,
    /// No kustomization names it, but one is in its folder or the one above.
    Beside,
    /// It holds data or settings, and no objects.
    Input,
    Patch,
    Resource,
}

#[derive(Default)]
pub struct Kustomizations {
    /// By their folders.
    all: BTreeMap<PathBuf, Kustomization>,
    uses: BTreeMap<PathBuf, Use>,
    builds: BTreeMap<PathBuf, BTreeSet<Build>>,
}

impl Kustomizations {
    /// Those among the files, in their folders, and in the folders above those.
    pub fn around(files: &[PathBuf]) -> Self {
        let given: BTreeSet<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let folders: BTreeSet<_> = given.iter().flat_map(|file| file.ancestors().skip(1).take(2)).collect();
        let mut found = Self::default();
        for folder in folders {
            let mut candidates = FILE_NAMES
                .iter()
                .map(|name| folder.join(name))
                .filter(|file| file.is_file());
            let read = candidates
                .find_map(|file| Kustomization::read(&file, given.contains(&file) || file.extension().is_none()));
            found.all.extend(read.map(|one| (folder.to_owned(), one)));
        }
        for one in found.all.values() {
            for (paths, how) in [
                (&one.inputs, Use::Input),
                (&one.patches, Use::Patch),
                (&one.resources, Use::Resource),
            ] {
                for path in paths {
                    let known = found.uses.entry(path.clone()).or_default();
                    *known = how.max(*known);
                }
            }
        }

        found
    }

    /// Works out the builds of these files. `applied` are the folders that Flux and Argo CD apply, each with the file that says so.
    pub fn follow(&mut self, files: &[PathBuf], applied: Vec<(&PathBuf, Applied)>) {
        let files: BTreeSet<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let mut left = Vec::new();
        for (
            file,
            Applied {
                folder,
                namespace,
                overrides,
            },
        ) in applied
        {
            // The repository's root is one of the folders above.
            let file = file.canonicalize().unwrap_or_default();
            let mut candidates = file
                .ancestors()
                .skip(1)
                .filter_map(|root| root.join(folder.trim_start_matches('/')).canonicalize().ok());
            let Some(folder) = candidates
                .find(|folder| folder.is_dir())
                .filter(|folder| !file.starts_with(folder))
            else {
                continue;
            };
            let build = Build {
                namespace: overrides.then(|| namespace.clone()),
                default_namespace: Some(namespace),
                ..Build::default()
            };
            for file in files
                .range(folder.clone()..)
                .take_while(|file| file.starts_with(&folder))
            {
                let outermost = file
                    .ancestors()
                    .filter(|above| above.starts_with(&folder) && self.all.contains_key(*above))
                    .last();
                left.push((outermost.unwrap_or(file).to_owned(), build.clone()));
            }
        }
        let given = || self.all.iter().filter(|(_, one)| one.is_given);
        let included: BTreeSet<_> = given()
            .flat_map(|(_, one)| &one.resources)
            .chain(left.iter().map(|(path, _)| path))
            .cloned()
            .collect();
        left.extend(
            given()
                .filter(|(folder, _)| !included.contains(*folder))
                .map(|(folder, _)| (folder.clone(), Build::default())),
        );
        while let Some((path, mut build)) = left.pop() {
            let known = self.builds.entry(path.clone()).or_default();
            if known.len() < MAX_BUILDS
                && known.insert(build.clone())
                && let Some(one) = self.all.get(&path)
            {
                // The outermost kustomization that sets a namespace decides.
                build.namespace = build.namespace.or(one.namespace.clone());
                build.patched.extend(one.patched.iter().cloned());
                left.extend(
                    one.resources
                        .iter()
                        .chain(&one.patches)
                        .map(|path| (path.clone(), build.clone())),
                );
            }
        }
    }

    pub fn use_of(&self, file: &Path) -> Use {
        let Some(file) = Some(file)
            .filter(|_| !self.all.is_empty())
            .and_then(|file| file.canonicalize().ok())
        else {
            return Use::None;
        };
        let is_beside = file
            .ancestors()
            .skip(1)
            .take(2)
            .any(|folder| self.all.contains_key(folder));
        self.uses
            .get(&file)
            .copied()
            .unwrap_or(if is_beside { Use::Beside } else { Use::None })
    }

    pub fn builds_of(&self, file: &Path) -> Vec<Build> {
        let known = file.canonicalize().ok().and_then(|file| self.builds.get(&file));
        known.map_or(vec![Build::default()], |all| all.iter().cloned().collect())
    }

    /// Whether it is a kustomization whose patches or charts bear on where pods run.
    pub fn changes_placement(&self, file: &Path) -> bool {
        let file = file.canonicalize().unwrap_or_default();
        let own = file.parent().and_then(|folder| self.all.get(folder));
        own.is_some_and(|one| one.file == file && !one.patched.is_empty())
    }
}
