//! Results as SARIF 2.1.0, which code review tools show against the changed lines.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::checked::Checked;
use crate::source::files::Place;

pub fn log(checked: &[Checked]) -> Value {
    let mut results = Vec::new();
    for one in checked {
        let subject = one.subject();
        let errors = one
            .violations
            .iter()
            .map(|violation| (violation.code, "error", &violation.message, &violation.place));
        let warnings = one
            .warnings
            .iter()
            .map(|warning| ("warning", "warning", warning, &one.place));
        results.extend(errors.chain(warnings).map(|(rule, level, message, place)| {
            json!({"ruleId": rule, "level": level, "message": {"text": format!("{subject}: {message}")}, "locations": [location(place)]})
        }));
    }
    let ids: BTreeSet<_> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rules: Vec<_> = ids.into_iter().map(|id| json!({"id": id})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "usher", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn location(place: &Place) -> Value {
    const UNSAFE_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    json!({"physicalLocation": {
        "artifactLocation": {"uri": utf8_percent_encode(place.file.trim_start_matches("./"), UNSAFE_IN_PATH).to_string()},
        "region": {"startLine": place.line, "startColumn": place.column, "endColumn": place.column + place.width},
    }})
}
