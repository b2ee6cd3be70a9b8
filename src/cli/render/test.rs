//! What `test` shows.

use std::fmt::Write;

use maud::html;
use serde_json::Map;

use super::{
    output,
    output::{BAD, GOOD, paint},
};
use crate::{
    operations::test::CheckResult,
    text::{counted, printable},
};

pub fn text(results: &[CheckResult]) -> anyhow::Result<String> {
    let mut text = String::new();
    for result in results {
        let word = if result.passed {
            paint(GOOD, "ok  ")
        } else {
            paint(BAD, "FAIL")
        };
        let place = if result.passed {
            String::new()
        } else {
            format!(" ({})", result.place)
        };
        writeln!(text, "{word} {}: {}{place}", result.test, printable(&result.check))?;
        for line in details(result)?.lines() {
            writeln!(text, "     {line}")?;
        }
    }
    let failed = results.iter().filter(|result| !result.passed).count();
    writeln!(text, "{}, {failed} failed", counted(results.len(), "check"))?;
    Ok(text)
}

/// Each failure, with a pod that proves the first.
fn details(result: &CheckResult) -> anyhow::Result<String> {
    let mut text = String::new();
    for failure in &result.failures {
        writeln!(text, "{}", printable(&failure.message))?;
    }
    for note in &result.notes {
        writeln!(text, "note: {}", printable(note))?;
    }
    if let Some(witness) = result.failures.first().and_then(|failure| failure.witness.as_ref()) {
        let node = &witness["node"];
        let place = match (
            node["exists"] == true,
            node["labels"].as_object().is_some_and(Map::is_empty),
        ) {
            (true, _) => node["name"].as_str().unwrap_or_default().to_owned(),
            (false, true) => "a node in no pool".to_owned(),
            (false, false) => format!("a node with the labels {}", node["labels"]),
        };
        writeln!(text, "This is admitted, and can land on {}:", printable(&place))?;
        let manifests: Vec<_> = witness["manifests"]
            .as_array()
            .into_iter()
            .flatten()
            .map(output::yaml)
            .collect::<Result<_, _>>()?;
        for line in manifests.join("---\n").lines() {
            writeln!(text, "  {line}")?;
        }
    }
    Ok(text)
}

/// Maud escapes text as XML needs it, and `printable` has removed what XML cannot hold.
pub fn junit(results: &[CheckResult]) -> anyhow::Result<String> {
    let failed = |results: &[CheckResult]| results.iter().filter(|result| !result.passed).count();
    let page = html! {
        testsuites name="usher" tests=(results.len()) failures=(failed(results)) {
            @for suite in results.chunk_by(|a, b| (&a.test, &a.place.file) == (&b.test, &b.place.file)) {
                testsuite name=(suite[0].test) tests=(suite.len()) failures=(failed(suite)) errors="0" {
                    @for result in suite {
                        testcase name=(printable(&result.check)) classname=(result.test) file=(result.place.file) line=(result.place.line) {
                            @if let Some(first) = result.failures.first() {
                                failure message=(printable(&first.message)) { (details(result)?) }
                            }
                        }
                    }
                }
            }
        }
    };
    Ok(format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n",
        page.into_string()
    ))
}
