//! Answers for pods and pod templates.

use super::{Answer, Hook, Lookup, Review, View, patch, request::Subject};
use crate::{
    decision::{self, Context, Role},
    objects::{Pod, PodCarrier},
    snapshot::{Kind, Snapshot},
};

pub fn lookups(view: &View, namespace: &str, pod: &Pod, role: Role) -> Vec<Lookup> {
    let Some(tenant) = view.snapshot.namespaces.get(namespace) else {
        return vec![Lookup::cluster_wide(Kind::Namespace, namespace)];
    };
    let lacking = decision::lacking_objects(Context::new(&view.snapshot, tenant, role), pod);
    lacking
        .into_iter()
        .map(|(kind, name)| Lookup {
            namespace: namespace.to_owned(),
            ..Lookup::cluster_wide(kind, name)
        })
        .collect()
}

pub fn answer(review: &Review, snapshot: &Snapshot) -> Answer {
    let tenant = snapshot.namespace_or_bare(&review.namespace);
    let context = |role| Context::new(snapshot, &tenant, role);
    match (&review.subject, review.hook) {
        (Subject::Pod(pod, role), Hook::Mutate) => mend(context(*role), pod, PodCarrier::Pod),
        (Subject::Pod(pod, role), Hook::Validate) => Answer::of(&decision::judge(context(*role), pod)),
        (Subject::PodUpdate(update, role), _) => {
            Answer::of(&decision::judge_update(context(*role), &update.old, &update.new))
        }
        (Subject::Workload(template, carrier), Hook::Mutate) => {
            mend(context(Role::of_manifest(*carrier)), template, *carrier)
        }
        (Subject::Workload(template, carrier), Hook::Validate) => {
            foretell(context(Role::of_manifest(*carrier)), template, *carrier)
        }
        _ => Answer::default(),
    }
}

fn mend(context: Context<'_>, pod: &Pod, carrier: PodCarrier) -> Answer {
    let placement = decision::place(context, pod);
    let patch = patch::between(pod, &placement.scheduling, carrier.pointer());
    Answer {
        patch,
        warnings: placement.warnings,
        ..Answer::default()
    }
}

/// Tells whoever applies a workload what its pods will meet, since a controller's refusals are
/// seen only in events.
fn foretell(context: Context<'_>, template: &Pod, carrier: PodCarrier) -> Answer {
    let preview = decision::preview(context, template.clone());
    let refusals = preview
        .verdict
        .violations
        .iter()
        .map(|violation| violation.line(carrier.field_prefix()));
    let mut warnings: Vec<_> = refusals
        .map(|line| format!("Usher will refuse its pods: {line}"))
        .collect();
    warnings.extend(preview.warnings);
    warnings.extend(preview.verdict.warnings(carrier.field_prefix()));
    Answer {
        warnings,
        ..Answer::default()
    }
}
