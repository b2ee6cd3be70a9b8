//! The objects that `check` and `explain` are given, sorted into workloads and the rest.

use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
    rc::Rc,
};

use serde::Deserialize;

use super::{decoded::Decoded, of_files::remark_on_strays, rule_files::RuleFiles};
use crate::{
    analysis::check::notice::{Gap, Notice},
    forecast::Manifest,
    objects::{FieldError, PodCarrier, Search},
    progress::Reporter,
    snapshot::Kind,
    source::files::{self, Document, FileError},
};

#[derive(Default)]
pub struct Manifests {
    pub workloads: Vec<(Manifest, Rc<Document<'static>>)>,
    /// Claims, namespaces and classes, which would be applied together with the workloads.
    pub companions: Vec<Decoded>,
    /// How many of each other kind there were.
    pub skipped: BTreeMap<String, usize>,
    /// The files with something of Helm's or kustomize's in them.
    strays: Vec<String>,
    pub notices: Vec<Notice>,
    has_rules: bool,
}

impl Manifests {
    pub fn read(paths: &[PathBuf]) -> Result<Self, FileError> {
        let mut manifests = Self::default();
        // Pools and policies among the files are checked, but a workload cannot bring its own.
        let mut rules = RuleFiles::default();
        files::read(paths, &mut |document| {
            if document.is_stray() {
                manifests.strays.push(document.file().to_owned());
            } else if let Some(carrier) = PodCarrier::of(document.group(), &document.kind) {
                manifests.add_built_in(&document.into_owned().into(), carrier)?;
            } else {
                match rules.read(&document).map_err(|error| document.error(&error))? {
                    Some(Decoded {
                        kind: kind @ (Kind::Pool | Kind::Policy | Kind::Node),
                        ..
                    }) => {
                        manifests.has_rules |= kind.is_rule();
                        manifests.skip(&document);
                    }
                    Some(decoded) => manifests.companions.push(decoded),
                    None => manifests.add_other(document),
                }
            }
            Ok(())
        })?;
        Ok(manifests)
    }

    /// A workload of the cluster.
    pub fn of_stored(json: &str) -> Result<Self, FileError> {
        let mut manifests = Self::default();
        files::read_from("the stored object", json.as_bytes(), &mut |document| {
            let carrier = PodCarrier::of(document.group(), &document.kind).unwrap_or(PodCarrier::Workload);
            manifests.add_built_in(&document.into_owned().into(), carrier)
        })?;
        Ok(manifests)
    }

    fn skip(&mut self, document: &Document<'_>) {
        *self.skipped.entry(document.kind.clone()).or_default() += 1;
    }

    fn add_built_in(&mut self, document: &Rc<Document<'static>>, carrier: PodCarrier) -> Result<(), FileError> {
        match Manifest::of_built_in(&document.kind, carrier, &document.json) {
            Ok(manifest) => self.workloads.push((manifest, document.clone())),
            Err(error) if is_kustomize_patch(document, &error) => self.strays.push(document.file().to_owned()),
            Err(error) => return Err(document.error(&error)),
        }
        Ok(())
    }

    fn add_other(&mut self, document: Document<'_>) {
        if let Some(known) = respelled(&document) {
            let message = format!(
                "Kubernetes has no kind {:?}, so it is not checked; write {known}",
                document.kind
            );
            self.notices
                .push(Gap::MisspeltKind.at(Some(document.locator()("kind")), message));
            return self.skip(&document);
        }
        let search = Search::of(document.group(), &document.json, usize::MAX);
        if search.is_cut_short {
            let message = format!("this {} is nested too deep to find all its pod specs", document.kind);
            self.notices
                .push(Gap::NotChecked.at(Some(document.locator()("")), message));
        }
        if search.found.is_empty() {
            return self.skip(&document);
        }
        let document = Rc::new(document.into_owned());
        for spec in search.found {
            match Manifest::of_found(document.group(), &document.kind, &document.json, spec) {
                Ok(manifest) => self.workloads.push((manifest, document.clone())),
                Err(error) => {
                    let FileError { place, message } = document.error(&error);
                    self.notices
                        .push(Gap::NotChecked.at(Some(*place), format!("a pod spec is not checked: {message}")));
                }
            }
        }
    }

    pub fn remark_on_skipped(&self, reporter: &dyn Reporter) {
        if !self.skipped.is_empty() {
            let counted = |(kind, count): (&String, _)| format!("{count} {}", kind.escape_debug());
            let kinds = self.skipped.iter().map(counted).collect::<Vec<_>>().join(", ");
            reporter.remark(&format!("note: skipped, as they hold no pod spec: {kinds}"));
        }
        remark_on_strays(&self.strays, reporter);
        if self.has_rules {
            reporter.remark("note: those pools and policies are valid; to put them in force, pass them with --from");
        }
    }
}

/// A patch of a workload's replicas or labels has no template. A file that is listed as a resource is no patch.
fn is_kustomize_patch(document: &Document<'_>, error: &FieldError) -> bool {
    #[derive(Deserialize)]
    struct Kustomization {
        resources: Vec<PathBuf>,
    }
    let file = Path::new(document.file());
    let folders = file.ancestors().skip(1).take(2);
    let paths = folders.flat_map(|folder| ["kustomization.yaml", "kustomization.yml"].map(|name| folder.join(name)));
    let kustomizations: Vec<_> = paths.filter(|path| path.exists()).collect();
    let lists_file = |path: &PathBuf| {
        let read = File::open(path)
            .ok()
            .and_then(|opened| serde_saphyr::from_reader(opened).ok());
        read.is_some_and(|Kustomization { resources }| {
            resources.iter().any(|resource| path.with_file_name(resource) == file)
        })
    };
    error.is_missing_field && file.is_file() && !kustomizations.is_empty() && !kustomizations.iter().any(lists_file)
}

/// The kind that Usher knows, if the document has it in another letter case.
fn respelled(document: &Document<'_>) -> Option<&'static str> {
    let known = PodCarrier::kinds().chain(Kind::ALL.map(Kind::api));
    let mut known = known.map(|kind| (kind.group, kind.name)).chain([("", "List")]);
    let found = known.find(|(group, kind)| {
        group.eq_ignore_ascii_case(document.group()) && kind.eq_ignore_ascii_case(&document.kind)
    });
    found.map(|(_, kind)| kind).filter(|kind| *kind != document.kind)
}
