//! What one pod or workload will meet, as `check` and `explain` report it.

use serde::Serialize;
use serde_json::Value;

use crate::{
    decision::{Field, Preview, Violation},
    objects::{ObjectRef, PodCarrier, Scheduling},
    source::files::Place,
    text::listing,
};

/// One entry of `results`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub allowed: bool,
    pub exempt: bool,
    pub violations: Vec<Located>,
    pub warnings: Vec<String>,
    pub policies: Vec<String>,
    pub pools: Vec<String>,
    pub pod_spec: Value,
    #[serde(skip)]
    pub contributions: Vec<(String, Vec<String>)>,
    #[serde(skip)]
    pub place: Place,
    /// The pod before and after Usher.
    #[serde(skip)]
    pub change: (Scheduling, Scheduling),
}

#[derive(Serialize)]
pub struct Located {
    pub code: &'static str,
    pub field: String,
    pub message: String,
    #[serde(flatten)]
    pub place: Place,
}

impl Checked {
    pub fn of(
        subject: ObjectRef,
        preview: &Preview<'_>,
        carrier: PodCarrier,
        locate: impl Fn(&Field) -> Place,
    ) -> Self {
        let verdict = &preview.verdict;
        Self {
            kind: subject.kind,
            namespace: subject.namespace,
            name: subject.name,
            allowed: verdict.violations.is_empty(),
            exempt: verdict.is_exempt,
            violations: verdict
                .violations
                .iter()
                .map(|violation| Located::new(violation, carrier, &locate))
                .collect(),
            warnings: preview.warnings(carrier),
            policies: verdict.policies.iter().map(|policy| policy.name.clone()).collect(),
            pools: verdict.chosen.iter().map(|pool| pool.name.clone()).collect(),
            pod_spec: Value::Null,
            contributions: verdict.contributions(),
            place: Place::default(),
            change: (preview.submitted.clone(), preview.admitted.scheduling.clone()),
        }
    }

    pub fn subject(&self) -> ObjectRef {
        ObjectRef {
            namespace: self.namespace.clone(),
            kind: self.kind.clone(),
            name: self.name.clone(),
        }
    }

    pub fn summary(&self) -> String {
        match (self.allowed, self.exempt, self.pools.len()) {
            (false, ..) => "denied".to_owned(),
            (_, true, _) => "allowed, as exempt".to_owned(),
            (_, _, 0) => "allowed".to_owned(),
            (_, _, count) => format!(
                "allowed, to pool{} {}",
                if count == 1 { "" } else { "s" },
                listing(&self.pools)
            ),
        }
    }
}

impl Located {
    fn new(violation: &Violation, carrier: PodCarrier, locate: impl Fn(&Field) -> Place) -> Self {
        let field = violation.field.within(carrier);
        Self {
            code: violation.code().as_str(),
            message: format!("{field} {}", violation.cause),
            field,
            place: locate(&violation.field),
        }
    }
}
