//! What kustomizations say of the files around them. Usher does not build them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    build::{Build, Patch},
    text::{json_of_yaml, name_of, text_of},
};
use crate::objects::{Applied, mentions_placement};

/// Overlays that include each other in many ways must not take for ever.
const MAX_BUILDS: usize = 4096;
const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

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
struct Kustomization {
    file: PathBuf,
    /// It is among the files that were asked for, and does not only lie beside them.
    is_given: bool,
    own: Build,
    /// Files and folders.
    resources: BTreeSet<PathBuf>,
    patch_files: BTreeSet<PathBuf>,
    inputs: BTreeSet<PathBuf>,
    /// Its patches, replacements or charts bear on where pods run.
    changes_placement: bool,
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

fn within<'a>(folder: &'a Path, files: &'a BTreeSet<PathBuf>) -> impl Iterator<Item = &'a PathBuf> {
    files
        .range(folder.to_owned()..)
        .take_while(move |file| file.starts_with(folder))
}

/// Its path starts at the repository's root: the outermost folder above the applier's file from which it leads to any of the files.
fn folder_of(applied: &Applied, source: &Path, files: &BTreeSet<PathBuf>) -> Option<PathBuf> {
    let source = source.canonicalize().ok()?;
    let mut found = None;
    for root in source.ancestors().skip(1) {
        let folder = root.join(applied.folder.trim_start_matches('/')).canonicalize().ok();
        found = folder.filter(|folder| within(folder, files).next().is_some()).or(found);
        if root.join(".git").exists() {
            break;
        }
    }
    // One that applies itself, as Flux's first does, says nothing new.
    found.filter(|folder| !source.starts_with(folder))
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
                (&one.patch_files, Use::Patch),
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
        for (file, applied) in applied {
            let Some(folder) = folder_of(&applied, file, &files) else {
                continue;
            };
            let build = Build::of_applied(&applied);
            for file in within(&folder, &files) {
                let above = file.ancestors().filter(|above| above.starts_with(&folder));
                let outermost = above.filter(|above| self.all.contains_key(*above)).last();
                if applied.has_subfolders || outermost.or(file.parent()) == Some(&folder) {
                    left.push((outermost.unwrap_or(file).to_owned(), build.clone()));
                }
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
                build.include(&one.own);
                left.extend(
                    one.resources
                        .iter()
                        .chain(&one.patch_files)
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

    /// The kustomizations in use whose patches or charts bear on where pods run, named as in `files` if they are there.
    pub fn changing_placement(&self, files: &[PathBuf]) -> Vec<String> {
        let in_use = self.all.iter().filter(|(folder, _)| self.builds.contains_key(*folder));
        let mut changing = in_use
            .map(|(_, one)| one)
            .filter(|one| one.changes_placement)
            .peekable();
        let mut given = BTreeMap::new();
        if changing.peek().is_some() {
            given.extend(files.iter().filter_map(|file| Some((file.canonicalize().ok()?, file))));
        }
        changing
            .map(|one| name_of(given.get(&one.file).unwrap_or(&&one.file)))
            .collect()
    }
}
