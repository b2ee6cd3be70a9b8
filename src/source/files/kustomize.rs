//! What kustomizations say of the files around them. Usher does not build them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::text::json_of_file;
use crate::objects::mentions_placement;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    namespace: Option<String>,
    resources: Option<Vec<String>>,
    bases: Option<Vec<String>>,
    components: Option<Vec<String>>,
    patches: Option<Vec<serde_json::Value>>,
    patches_strategic_merge: Option<Vec<String>>,
    patches_json6902: Option<Vec<serde_json::Value>>,
    config_map_generator: Option<Vec<Generator>>,
    secret_generator: Option<Vec<Generator>>,
    helm_charts: Option<Vec<Chart>>,
    configurations: Option<Vec<String>>,
    crds: Option<Vec<String>>,
    replacements: Option<Vec<serde_json::Value>>,
    openapi: Option<serde_json::Value>,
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
    changes_placement: bool,
}

impl Kustomization {
    fn read(file: &Path, is_given: bool) -> Option<Self> {
        let json = json_of_file(file)?;
        let written: Written = serde_json::from_str(&json).ok()?;
        let paths = |names: Vec<String>| -> BTreeSet<_> {
            names
                .iter()
                .filter_map(|name| file.parent()?.join(name).canonicalize().ok())
                .collect()
        };
        let path_of = |entry: serde_json::Value| entry.as_str().or(entry["path"].as_str()).map(str::to_owned);
        let patches = [written.patches, written.patches_json6902]
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(path_of);
        let patches = paths(
            patches
                .chain(written.patches_strategic_merge.into_iter().flatten())
                .collect(),
        );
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
        let is_about_placement = |path: &PathBuf| {
            path.is_file() && fs::read(path).is_ok_and(|bytes| mentions_placement(&String::from_utf8_lossy(&bytes)))
        };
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
            changes_placement: mentions_placement(&json.replace("/gpu", ""))
                || patches.iter().chain(&values).any(is_about_placement),
            inputs: &paths(generated.chain(settings).collect()) | &values,
            patches,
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
    /// For each file, the namespace that each kustomization which builds it sets, if it sets one.
    namespaces: BTreeMap<PathBuf, BTreeSet<Option<String>>>,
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
            let read = candidates.find_map(|file| Kustomization::read(&file, given.contains(&file)));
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
        found.hand_down_namespaces();
        found
    }

    /// The outermost kustomization that sets a namespace decides.
    fn hand_down_namespaces(&mut self) {
        let given = || self.all.iter().filter(|(_, one)| one.is_given);
        let included: BTreeSet<_> = given().flat_map(|(_, one)| &one.resources).collect();
        let mut left: Vec<_> = given()
            .filter(|(folder, _)| !included.contains(folder))
            .map(|(folder, _)| (folder, None))
            .collect();
        while let Some((path, outer)) = left.pop() {
            let is_new = self.namespaces.entry(path.clone()).or_default().insert(outer.clone());
            if let Some(one) = self.all.get(path).filter(|_| is_new) {
                let namespace = outer.or(one.namespace.clone());
                left.extend(
                    one.resources
                        .iter()
                        .chain(&one.patches)
                        .map(|path| (path, namespace.clone())),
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

    /// One for each way in which the file is built. `None` leaves its objects' namespaces as they are.
    pub fn namespaces_of(&self, file: &Path) -> Vec<Option<String>> {
        let known = file.canonicalize().ok().and_then(|file| self.namespaces.get(&file));
        known.map_or(vec![None], |all| all.iter().cloned().collect())
    }

    /// Whether it is a kustomization whose patches or charts bear on where pods run.
    pub fn changes_placement(&self, file: &Path) -> bool {
        let file = file.canonicalize().unwrap_or_default();
        let own = file.parent().and_then(|folder| self.all.get(folder));
        own.is_some_and(|one| one.file == file && one.changes_placement)
    }
}
