//! Notices when files that serve as a cluster's state are not what their kustomizations make of them.

use std::collections::BTreeSet;

use super::build::Build;
use crate::{
    objects::{ApiKind, Edits, Named, Namespace, parse},
    place::Place,
    source::files::{document::Document, place::FileError},
};

const REMEDY: &str = "pipe `kubectl kustomize` into `--from -`";

#[derive(Default)]
pub struct Unbuilt {
    /// The JSON of the policies.
    policies: BTreeSet<String>,
    relabelled: Vec<(Namespace, Edits, Place)>,
}

impl Unbuilt {
    pub fn add(&mut self, document: &Document<'_>, builds: &[Build]) -> Result<(), FileError> {
        let is = |kind: ApiKind| kind.is(document.group(), &document.kind);
        if is(ApiKind::POLICY) {
            self.policies.insert(document.json.to_string());
        }
        if ![ApiKind::POOL, ApiKind::POLICY, ApiKind::NAMESPACE].into_iter().any(is) || builds == [Build::default()] {
            return Ok(());
        }
        let (kind, name) = (
            &document.kind,
            parse::<Named>(&document.json).unwrap_or_default().metadata.name,
        );
        let place = || document.locator()("metadata.name");
        let is_renamed =
            |build: &Build| is(ApiKind::NAMESPACE) && build.namespace.as_ref().is_some_and(|new| *new != name);
        if builds
            .iter()
            .any(|build| build.changes_spec_of(kind, &name) || is_renamed(build))
        {
            return Err(FileError::at(
                place(),
                format!("a kustomization may change this {kind}; {REMEDY}"),
            ));
        }
        if is(ApiKind::NAMESPACE)
            && let Ok(namespace) = parse(&document.json)
        {
            let mut edits = Edits::default();
            for build in builds {
                build.add_edits_of(kind, &name, None, &mut edits);
            }
            if edits != Edits::default() {
                self.relabelled.push((namespace, edits, place()));
            }
        }
        Ok(())
    }

    /// Most labels that kustomize adds are in no policy.
    pub fn finish(self) -> Result<(), FileError> {
        let keys = self
            .relabelled
            .iter()
            .flat_map(|(_, edits, _)| &edits.labels)
            .map(|(key, _)| key);
        let mut keys: BTreeSet<_> = keys.collect();
        keys.retain(|key| self.policies.iter().any(|json| json.contains(&format!("\"{key}\""))));
        for (namespace, edits, place) in &self.relabelled {
            if edits.changes_any_label || keys.iter().any(|key| edits.may_change(key, &namespace.labels)) {
                let message =
                    format!("a kustomization may change a label of this Namespace that a policy goes by; {REMEDY}");
                return Err(FileError::at(place.clone(), message));
            }
        }
        Ok(())
    }
}
