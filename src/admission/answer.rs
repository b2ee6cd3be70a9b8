//! The answer to a review, and its JSON.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use base64::{Engine, engine};
use serde_json::json;

use super::append;
use crate::{
    api::Mode,
    decision::{Code, Verdict, Violation, listing},
};

/// A pod with thousands of faults gets an answer that a person can still read.
const MAX_LINES: usize = 100;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static BASE64: LazyLock<engine::Simd> = LazyLock::new(|| engine::Simd::standard(engine::general_purpose::PAD));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
static BASE64: LazyLock<engine::GeneralPurpose> = LazyLock::new(|| engine::general_purpose::STANDARD);

#[derive(Debug, Default)]
pub struct Answer {
    /// A line for each violation, if the request is refused.
    pub refusal: Option<String>,
    /// A JSON Patch, as JSON.
    pub patch: Option<Vec<u8>>,
    pub warnings: Vec<String>,
    /// Each code found, with the mode that found it.
    pub findings: BTreeSet<(Mode, Code)>,
    pub audit: BTreeMap<&'static str, String>,
}

impl Answer {
    pub(super) fn warning(text: String) -> Self {
        Self {
            warnings: vec![text],
            ..Self::default()
        }
    }

    pub(super) fn refusal(violations: &[Violation]) -> Self {
        let mut answer = Self::default();
        if !violations.is_empty() {
            answer.refusal = Some(first_lines(violations.iter().map(|violation| violation.line(""))).join("\n"));
            answer
                .findings
                .extend(violations.iter().map(|violation| (Mode::Enforce, violation.code)));
            answer.note("violations", codes(violations.iter()));
        }
        answer
    }

    pub(super) fn of(verdict: &Verdict<'_>) -> Self {
        let mut answer = Self {
            warnings: verdict.warnings(""),
            ..Self::refusal(&verdict.violations)
        };
        let joined = |names: Vec<&str>| names.join(",");
        answer.note(
            "policies",
            joined(verdict.policies.iter().map(|policy| policy.name.as_str()).collect()),
        );
        answer.note(
            "pools",
            joined(verdict.chosen.iter().map(|pool| pool.name.as_str()).collect()),
        );
        answer.note(
            "would-deny",
            codes(verdict.trials.iter().flat_map(|trial| &trial.violations)),
        );
        for trial in &verdict.trials {
            answer
                .findings
                .extend(trial.violations.iter().map(|violation| (trial.mode, violation.code)));
            answer
                .findings
                .extend(trial.changes.first().map(|_| (trial.mode, Code::NotPlaced)));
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

    /// Written piece by piece, so that the patch, which is most of it, is not searched for escapes.
    pub fn to_json(&self, uid: &str) -> Vec<u8> {
        let mut json = Vec::with_capacity(256 + self.patch.as_ref().map_or(0, |patch| patch.len() / 3 * 4));
        json.extend(br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"#);
        append(&mut json, &uid);
        json.extend(br#","allowed":"#);
        append(&mut json, &self.refusal.is_none());
        if let Some(message) = &self.refusal {
            json.extend(br#","status":"#);
            append(
                &mut json,
                &json!({"code": 403, "reason": "Forbidden", "message": message}),
            );
        }
        if let Some(patch) = &self.patch {
            json.extend(br#","patchType":"JSONPatch","patch":""#);
            json.extend(BASE64.encode(patch).as_bytes());
            json.push(b'"');
        }
        if !self.warnings.is_empty() {
            json.extend(br#","warnings":"#);
            append(&mut json, &first_lines(self.warnings.iter().cloned()));
        }
        if !self.audit.is_empty() {
            json.extend(br#","auditAnnotations":"#);
            append(&mut json, &self.audit);
        }
        json.extend(b"}}");
        json
    }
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
