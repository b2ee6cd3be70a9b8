//! What kustomizations say of the files around them. Usher does not build them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use super::{build::Build, kustomization::Kustomization};
use crate::{objects::Applied, source::files::text::name_of};

/// Overlays that include each other in many ways must not take for ever.
const MAX_BUILDS: usize = 4096;
const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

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
