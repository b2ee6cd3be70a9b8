//! What the pod of one manifest will meet, with what the verdict rests on.

use super::checked::Checked;
use crate::{
    decision::{Field, Role},
    forecast::Manifest,
    objects::Pod,
    place::Place,
    snapshot::Snapshot,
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
        missing_classes: missing_classes(snapshot, &manifest.pod, path),
        ..Checked::of(manifest.subject(default_namespace), &preview, path, |field| {
            locate(&field.within(path))
        })
    };
    checked
        .warnings
        .extend(claimed.map(|role| warn_of_claim(role, is_strict)));
    checked.warnings.extend_from_slice(&checked.missing_classes);
    if manifest.is_loose() {
        checked.warnings.push(format!(
            "{path} is no whole pod spec. Its tolerations, nodeSelector and affinity were checked; its pods' resource \
                 requests and labels are not known, and were not."
        ));
    }
    if !checked.warnings.is_empty() || !snapshot.namespaces.contains_key(&checked.subject.namespace) {
        checked.place = locate("metadata.name");
    }
    Ok(checked)
}

fn warn_of_claim(claimed: Role, is_strict: bool) -> String {
    let what = if claimed == Role::Mirror {
        "a mirror pod"
    } else {
        "a DaemonSet's pod"
    };
    if is_strict {
        format!("It says that it is {what}, which --strict does not believe.")
    } else {
        format!("It has a status, so it is believed to be {what}. Created by hand, it would be an ordinary pod.")
    }
}

fn missing_classes(snapshot: &Snapshot, pod: &Pod, spec_path: &str) -> Vec<String> {
    let (runtime, priority) = (&pod.runtime_class, &pod.scheduling.priority_class);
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
    let among = if snapshot.options.is_from_files {
        " in these files"
    } else {
        ""
    };
    missing
        .map(|(field, kind, name, _)| {
            format!(
                "{} names {kind} {name:?}, which does not exist{among}. Kubernetes denies the pod until it does.",
                field.within(spec_path)
            )
        })
        .collect()
}
