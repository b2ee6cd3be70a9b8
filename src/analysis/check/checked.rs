//! What one pod or workload will meet, as `check` and `explain` report it.

use std::sync::Arc;

use serde::Serialize;

use super::warning::Warning;
use crate::{
    api::Mode,
    decision::{Code, Field, Violation},
    forecast::{PodSpec, Preview},
    objects::{ObjectRef, Scheduling, SpecPath},
    place::Place,
    snapshot::Pool,
    text::as_texts,
    view::contributions::contributions,
};

/// One entry of `results`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    #[serde(flatten)]
    pub subject: ObjectRef,
    /// Where the pod spec is in the object.
    pub path: String,
    /// The object has only some fields of a pod spec.
    pub partial: bool,
    /// `None` where the user can neither read the policies nor make a dry run.
    pub allowed: Option<bool>,
    pub exempt: bool,
    pub violations: Vec<Located>,
    #[serde(serialize_with = "as_texts")]
    pub warnings: Vec<Warning>,
    pub policies: Vec<String>,
    pub pools: Vec<String>,
    pub pod_spec: PodSpec,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contact: Option<String>,
    #[serde(skip)]
    pub is_custom: bool,
    /// `None` if the pod is exempt, or the policies cannot be read.
    #[serde(skip)]
    pub granted: Option<Vec<Arc<Pool>>>,
    /// What rules in Warn mode would deny, and where.
    #[serde(skip)]
    pub would_deny: Vec<Located>,

    /// For a DaemonSet, what its controller picks nodes by.
    #[serde(skip)]
    pub template: Option<Scheduling>,
    #[serde(skip)]
    pub contributions: Vec<(String, Vec<String>)>,
    /// Where the warnings are shown.
    #[serde(skip)]
    pub place: Place,
    /// The pod before and after Usher, if it is allowed and changed.
    #[serde(skip)]
    pub change: Option<(Scheduling, Scheduling)>,
}

#[derive(Serialize)]
pub struct Located {
    #[serde(skip)]
    pub rule: Option<Code>,
    pub code: String,
    pub field: String,
    pub message: String,
    #[serde(flatten)]
    pub place: Place,
}

impl Checked {
    pub fn of(
        subject: ObjectRef,
        preview: &Preview<'_>,
        spec_path: SpecPath<'_>,
        locate: impl Fn(&Field) -> Place,
    ) -> Self {
        let verdict = &preview.verdict;
        let located = |violation: &Violation| Located {
            rule: Some(violation.code()),
            code: violation.code().as_str().to_owned(),
            field: violation.field.within(spec_path),
            message: format!("{} {}", violation.field.within(spec_path), violation.text()),
            place: locate(&violation.field),
        };
        let warned = verdict.dry_runs.iter().filter(|run| run.mode == Mode::Warn);
        Self {
            subject,
            path: spec_path.path.to_owned(),
            allowed: Some(verdict.violations.is_empty()),
            contact: verdict.contact().map(str::to_owned),
            would_deny: warned.flat_map(|run| &run.violations).map(located).collect(),
            exempt: verdict.is_exempt,
            granted: (!verdict.is_exempt).then(|| verdict.granted.clone()),
            violations: verdict.violations.iter().map(located).collect(),
            warnings: preview
                .warnings(spec_path)
                .into_iter()
                .map(Warning::OfAdmission)
                .collect(),
            policies: verdict.policies.iter().map(|policy| policy.name.clone()).collect(),
            pools: verdict.chosen.iter().map(|pool| pool.name.clone()).collect(),

            contributions: contributions(verdict),
            template: preview.template.clone(),
            change: (verdict.violations.is_empty() && preview.submitted != preview.admitted.scheduling)
                .then(|| (preview.submitted.clone(), preview.admitted.scheduling.clone())),
            ..Self::default()
        }
    }

    pub fn is_denied(&self) -> bool {
        self.allowed == Some(false)
    }
}
