//! `usher check`.

use std::path::PathBuf;

use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::{
    checked::Checked,
    diagnostics,
    manifests::Manifests,
    output::{self, BAD, DOUBTFUL, GOOD, HEADING, Report, counted, paint},
    sarif,
    state::{StateArgs, Wanted},
};
use crate::{objects::Scheduling, text::printable};

/// Show what each pod or workload will meet at admission
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher check deployment.yaml
  usher check --from policies/ -n shop manifests/
  helm template shop ./chart | usher check --from policies/ -n shop -o sarif -")]
pub struct Args {
    /// Files or folders of YAML or JSON; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: the context's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Sarif,
}

pub fn run(args: &Args, state: &StateArgs) -> anyhow::Result<Report> {
    let manifests = Manifests::read(&args.paths)?;
    let nodes = manifests
        .carriers
        .iter()
        .any(|manifest| !manifest.pod.node_name.is_empty());
    let mut state = state.load(&Wanted {
        nodes,
        ..Wanted::default()
    })?;
    let namespace = args.namespace.as_ref().unwrap_or(&state.default_namespace);
    manifests.add_companions(&mut state.store, namespace)?;
    let snapshot = state.store.snapshot();

    let results = manifests
        .carriers
        .iter()
        .map(|manifest| manifest.check(&snapshot, namespace))
        .collect::<anyhow::Result<Vec<_>>>()?;
    manifests.remark_on_skipped();
    let data = || json!({"results": results, "skipped": manifests.skipped});
    let text = match args.output {
        Format::Text => text(&results)?,
        Format::Json => output::json(&data())?,
        Format::Yaml => output::yaml(&data())?,
        Format::Sarif => output::json(&sarif::log(&results))?,
    };
    Ok(Report {
        text,
        is_fine: results.iter().all(|checked| checked.allowed),
    })
}

fn text(results: &[Checked]) -> anyhow::Result<String> {
    let mut lines = Vec::new();
    for checked in results {
        lines.extend(verdict_lines(checked));
        if checked.allowed {
            lines.extend(diff(&checked.change.0, &checked.change.1)?);
        }
        lines.push(String::new());
    }
    let denied = results.iter().filter(|checked| !checked.allowed).count();
    lines.push(format!(
        "{} checked, {denied} denied",
        counted(results.len(), "workload")
    ));
    Ok(output::lines(lines))
}

pub fn verdict_lines(checked: &Checked) -> Vec<String> {
    let summary = paint(if checked.allowed { GOOD } else { BAD }, checked.summary());
    let mut lines = vec![format!("{}: {summary}", paint(HEADING, checked.subject()))];
    lines.extend(checked.violations.iter().map(|violation| match violation.place.line {
        0 => format!(
            "{}: {}",
            paint(BAD, format!("error[{}]", violation.code)),
            printable(&violation.message)
        ),
        _ => diagnostics::render(Some(violation.code), &violation.message, &violation.place),
    }));
    lines.extend(
        checked
            .warnings
            .iter()
            .map(|warning| format!("{}: {}", paint(DOUBTFUL, "warning"), printable(warning))),
    );
    lines
}

/// What Usher changes, as a diff of the pod's scheduling fields.
fn diff(before: &Scheduling, after: &Scheduling) -> anyhow::Result<Vec<String>> {
    let (before, after) = (scheduling_yaml(before)?, scheduling_yaml(after)?);
    if before == after {
        return Ok(Vec::new());
    }
    let diff = TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(&before, &after);
    let lines = diff.iter_all_changes().map(|change| {
        let line = printable(change.value().trim_end());
        match change.tag() {
            ChangeTag::Equal => format!("    {line}"),
            ChangeTag::Insert => paint(GOOD, format_args!("  + {line}")),
            ChangeTag::Delete => paint(BAD, format_args!("  - {line}")),
        }
    });
    Ok(lines.collect())
}

fn scheduling_yaml(scheduling: &Scheduling) -> anyhow::Result<String> {
    let mut spec = json!({"tolerations": scheduling.tolerations});
    if !scheduling.node_selector.is_empty() {
        spec["nodeSelector"] = json!(scheduling.node_selector);
    }
    if let Some(terms) = &scheduling.required {
        spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
            json!({"nodeSelectorTerms": terms});
    }
    if !scheduling.preferred.is_empty() {
        spec["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] =
            json!(scheduling.preferred);
    }
    if !scheduling.priority_class.is_empty() {
        spec["priorityClassName"] = Value::from(scheduling.priority_class.as_str());
    }
    output::yaml(&spec)
}
