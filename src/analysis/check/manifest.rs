//! What the pod of one manifest will meet, with what the verdict rests on.

use super::{checked::Checked, warning::Warning};
use crate::{
    decision::Field,
    forecast::Manifest,
    objects::{Pod, SpecPath},
    place::Place,
    snapshot::Snapshot,
    text::listing,
};

/// `locate` finds a field of the object in its file.
pub fn check_manifest(
    snapshot: &Snapshot,
    manifest: &Manifest,
    default_namespace: &str,
    is_strict: bool,
    locate: impl Fn(&str) -> Place,
) -> anyhow::Result<Checked> {
    let claimed = manifest.claimed_role(&snapshot.options);
    let preview = manifest.preview(snapshot, default_namespace, if is_strict { None } else { claimed });
    let path = manifest.spec_path();
    let mut checked = Checked {
        pod_spec: manifest.admitted_spec(snapshot, &preview.admitted.scheduling)?,
        partial: manifest.is_loose(),
        is_custom: manifest.is_custom(),

        ..Checked::of(manifest.subject(default_namespace), &preview, path, |field| {
            locate(&field.within(path))
        })
    };
    checked.warnings.extend(claimed.map(if is_strict {
        Warning::ClaimNotBelieved
    } else {
        Warning::ClaimBelieved
    }));
    checked
        .warnings
        .extend(missing_classes(snapshot, &manifest.pod, &preview.admitted, path));
    if !manifest.default_devices.is_empty() {
        checked
            .warnings
            .push(Warning::DefaultDevices(listing(&manifest.default_devices)));
    }
    if manifest.is_loose() {
        checked.warnings.push(Warning::LooseSpec(path.path.to_owned()));
    }
    if !checked.warnings.is_empty() || !snapshot.namespaces.contains_key(&checked.subject.namespace) {
        checked.place = locate("metadata.name");
    }
    Ok(checked)
}

fn missing_classes(snapshot: &Snapshot, pod: &Pod, admitted: &Pod, spec_path: SpecPath<'_>) -> Vec<Warning> {
    let (runtime, priority) = (&admitted.scheduling.runtime_class, &pod.scheduling.priority_class);
    let named = [
        (
            Field::RuntimeClass,
            "RuntimeClass",
            runtime,
            snapshot.runtime_classes.contains_key(runtime),
        ),
        (
            Field::PriorityClass,
            "PriorityClass",
            priority,
            snapshot.has_priority_class(priority),
        ),
    ];
    let missing = named
        .into_iter()
        .filter(|(.., name, exists)| !name.is_empty() && !exists);
    let is_from_files = snapshot.options.is_from_files;
    missing
        .map(|(field, kind, name, _)| Warning::MissingClass {
            field: field.within(spec_path),
            kind,
            name: name.clone(),
            is_from_files,
        })
        .collect()
}
