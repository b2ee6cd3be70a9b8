//! The response to a review, and its JSON.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use json_patch::Patch;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusDetails;
use serde::{Serialize, Serializer, ser::Error};

use super::{hook::Hook, request::API_VERSION};
use crate::{
    api::Mode,
    decision::{Cause, Change, Code, Verdict, Violation},
    objects::PodCarrier,
    text::{listing, printable, with_commas},
};

/// A pod with thousands of faults gets a response that a person can still read.
const MAX_LINES: usize = 100;

#[derive(Default)]
pub struct Response {
    pub verdict: Verdict,
    pub patch: Patch,
    pub warnings: Vec<String>,
    /// What the violations' fields are in.
    pub carrier: PodCarrier,
    /// With the patch, an updated template has the scheduling that it is stored with.
    pub keeps_stored_placement: bool,
    /// The pod is admitted, and is sent back in a denial at its sender's wish.
    pub shown: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionReview<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: AdmissionResponse<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionResponse<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(serialize_with = "as_base64", skip_serializing_if = "<[_]>::is_empty")]
    patch: &'a Patch,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(serialize_with = "as_map", skip_serializing_if = "Vec::is_empty")]
    audit_annotations: Vec<(&'static str, String)>,
}

#[derive(Serialize)]
struct Status {
    code: u16,
    reason: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<StatusDetails>,
}

impl Status {
    /// Kubernetes' clients retry a 503 that says when, and take a 403 as final.
    fn of(verdict: &Verdict, carrier: PodCarrier) -> Self {
        let violations = &verdict.violations;
        let mut lines = first_lines(
            violations.iter().map(|violation| violation.within(carrier.spec_path())),
            usize::MAX,
        );
        lines.extend(
            verdict
                .contact()
                .map(|contact| format!("Contact: {}", printable(contact))),
        );
        let message = lines.join("\n");
        let (code, reason, retry_after_seconds) = match violations[0].cause {
            Cause::LookupFailed(_) => (503, "ServiceUnavailable", Some(1)),
            _ => (403, "Forbidden", None),
        };
        let details = retry_after_seconds.map(|_| StatusDetails {
            retry_after_seconds,
            ..StatusDetails::default()
        });
        Self {
            code,
            reason,
            message,
            details,
        }
    }
}

impl From<Verdict> for Response {
    fn from(verdict: Verdict) -> Self {
        Self {
            warnings: verdict.warnings("spec".into()),
            verdict,
            ..Self::default()
        }
    }
}

impl Response {
    pub(super) fn warning(lines: impl IntoIterator<Item: ToString>) -> Self {
        Self {
            warnings: lines.into_iter().map(|line| line.to_string()).collect(),
            ..Self::default()
        }
    }

    pub(super) fn denial(violation: Violation) -> Self {
        Verdict {
            violations: vec![violation],
            ..Verdict::default()
        }
        .into()
    }

    pub fn is_allowed(&self) -> bool {
        self.verdict.violations.is_empty()
    }

    /// What each mode found, with the codes. A change that was not made counts as `not-placed`.
    pub fn found(&self) -> impl Iterator<Item = (Mode, BTreeSet<Code>, &[Violation], &[Change])> {
        let Verdict {
            violations, dry_runs, ..
        } = &self.verdict;
        let dry_runs = dry_runs.iter().map(|run| (run.mode, &*run.violations, &*run.changes));
        let all = [(Mode::Enforce, &**violations, &[][..])].into_iter().chain(dry_runs);
        all.filter_map(|(mode, violations, changes)| {
            let mut codes: BTreeSet<_> = violations.iter().map(Violation::code).collect();
            codes.extend(changes.first().map(|_| Code::NotPlaced));
            (!codes.is_empty()).then_some((mode, codes, violations, changes))
        })
    }

    pub fn to_review<'a>(&'a self, hook: Hook, uid: &'a str) -> impl Serialize {
        // The API server passes on 4 KiB of warnings for a request, from both calls together.
        let warning_bytes = match hook {
            Hook::Mutate => 1024,
            Hook::Validate => 3072,
        };
        let status = match &self.shown {
            Some(message) => Some(Status {
                code: 403,
                reason: "Forbidden",
                message: message.clone(),
                details: None,
            }),
            None => (!self.is_allowed()).then(|| Status::of(&self.verdict, self.carrier)),
        };
        let response = AdmissionResponse {
            uid,
            allowed: status.is_none(),
            status,
            patch_type: (!self.patch.is_empty()).then_some("JSONPatch"),
            patch: &self.patch,
            warnings: first_lines(self.warnings.iter(), warning_bytes),
            audit_annotations: self.audit_annotations(),
        };
        AdmissionReview {
            api_version: API_VERSION,
            kind: "AdmissionReview",
            response,
        }
    }

    fn audit_annotations(&self) -> Vec<(&'static str, String)> {
        let Verdict {
            violations,
            policies,
            chosen,
            dry_runs,
            ..
        } = &self.verdict;
        let changes: Vec<_> = dry_runs.iter().flat_map(|run| &run.changes).collect();
        let mut all = vec![
            ("policies", with_commas(policies.iter().map(|policy| &*policy.name))),
            ("pools", with_commas(chosen.iter().map(|pool| &*pool.name))),
            ("violations", codes(violations.iter())),
            ("would-deny", codes(dry_runs.iter().flat_map(|run| &run.violations))),
        ];
        all.retain(|(_, value)| !value.is_empty());
        if !changes.is_empty() {
            all.push(("would-change", listing(changes).to_string()));
        }
        all
    }
}

fn as_map<S: Serializer>(pairs: &[(&str, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

fn as_base64<S: Serializer>(patch: &Patch, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(serde_json::to_vec(patch).map_err(S::Error::custom)?))
}

fn codes<'a>(violations: impl Iterator<Item = &'a Violation>) -> String {
    let distinct: BTreeSet<_> = violations.map(|violation| violation.code().as_str()).collect();
    with_commas(distinct)
}

/// As many lines as fit, and a count of the rest. No one line takes more than half the room.
fn first_lines(all: impl ExactSizeIterator<Item: ToString>, room: usize) -> Vec<String> {
    const ROOM_FOR_COUNT: usize = 64;
    let (total, mut lines, mut left) = (all.len(), Vec::new(), room - ROOM_FOR_COUNT);
    for line in all.take(MAX_LINES) {
        let mut line = printable(&line.to_string());
        if line.len() > room / 2 {
            line.replace_range(line.floor_char_boundary(room / 2).., "...");
        }
        let Some(rest) = left.checked_sub(line.len()) else {
            break;
        };
        left = rest;
        lines.push(line);
    }
    if total > lines.len() {
        lines.push(format!(
            "and {} more; `usher check` lists them all",
            total - lines.len()
        ));
    }
    lines
}
