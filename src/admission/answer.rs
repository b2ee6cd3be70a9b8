//! The answer to a review, and its JSON.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use json_patch::Patch;
use serde::Serialize;

use super::request::API_VERSION;
use crate::{
    api::Mode,
    decision::{Code, Verdict, Violation, listing},
};

/// A pod with thousands of faults gets an answer that a person can still read.
const MAX_LINES: usize = 100;

#[derive(Debug, Default)]
pub struct Answer {
    /// A line for each violation, if the request is refused.
    pub refusal: Option<String>,
    pub patch: Patch,
    pub warnings: Vec<String>,
    /// Each code found, with the mode that found it.
    pub findings: BTreeSet<(Mode, Code)>,
    pub audit: BTreeMap<&'static str, String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: &'a BTreeMap<&'static str, String>,
}

#[derive(Serialize)]
struct Status<'a> {
    code: u16,
    reason: &'static str,
    message: &'a str,
}

impl Answer {
    pub(super) fn warning(text: String) -> Self {
        Self { warnings: vec![text], ..Self::default() }
    }

    pub(super) fn refusal(violations: &[Violation]) -> Self {
        let mut answer = Self::default();
        if !violations.is_empty() {
            answer.refusal = Some(first_lines(violations.iter().map(|violation| violation.line(""))).join("\n"));
            answer.findings.extend(violations.iter().map(|violation| (Mode::Enforce, violation.code)));
            answer.note("violations", codes(violations.iter()));
        }
        answer
    }

    pub(super) fn of(verdict: &Verdict<'_>) -> Self {
        let mut answer = Self { warnings: verdict.warnings(""), ..Self::refusal(&verdict.violations) };
        let joined = |names: Vec<&str>| names.join(",");
        answer.note("policies", joined(verdict.policies.iter().map(|policy| policy.name.as_str()).collect()));
        answer.note("pools", joined(verdict.chosen.iter().map(|pool| pool.name.as_str()).collect()));
        answer.note("would-deny", codes(verdict.trials.iter().flat_map(|trial| &trial.violations)));
        for trial in &verdict.trials {
            answer.findings.extend(trial.violations.iter().map(|violation| (trial.mode, violation.code)));
            answer.findings.extend(trial.changes.first().map(|_| (trial.mode, Code::NotPlaced)));
        }
        let mut changes = verdict.trials.iter().flat_map(|trial| &trial.changes).peekable();
        if changes.peek().is_some() {
            answer.note("would-change", listing(changes));
        }
        answer
    }

    fn note(&mut self, key: &'static str, value: String) {
        if !value.is_empty() {
            self.audit.insert(key, value);
        }
    }

    pub fn to_json(&self, uid: &str) -> Vec<u8> {
        let patch = (!self.patch.is_empty()).then(|| to_vec(&self.patch));
        let response = Response {
            uid,
            allowed: self.refusal.is_none(),
            status: self.refusal.as_deref().map(|message| Status { code: 403, reason: "Forbidden", message }),
            patch_type: patch.as_ref().map(|_| "JSONPatch"),
            patch: patch.map(|json| STANDARD.encode(json)),
            warnings: first_lines(self.warnings.iter().cloned()),
            audit_annotations: &self.audit,
        };
        to_vec(&Envelope { api_version: API_VERSION, kind: "AdmissionReview", response })
    }
}

/// Starts with room for a usual answer, which saves growing the buffer several times.
fn to_vec(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(2048);
    // Writing strings and numbers to memory cannot fail.
    let _ = serde_json::to_writer(&mut json, value);
    json
}

fn codes<'a>(violations: impl Iterator<Item = &'a Violation>) -> String {
    let distinct: BTreeSet<_> = violations.map(|violation| violation.code.as_str()).collect();
    Vec::from_iter(distinct).join(",")
}

fn first_lines(mut lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let mut first: Vec<_> = lines.by_ref().take(MAX_LINES).collect();
    if lines.len() > 0 {
        first.push(format!("and {} more; `usher check` lists them all", lines.len()));
    }
    first
}
