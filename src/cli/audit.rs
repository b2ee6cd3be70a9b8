//! `usher audit`.

use std::path::PathBuf;

use serde_json::json;

use super::{
    output::{self, DOUBTFUL, Format, Report, counted, table},
    state::{ScopeArgs, StateArgs, Wanted, all_pods},
};
use crate::analysis::{Finding, audit};

/// Find running pods, nodes, pools and policies that are out of line
///
/// Pools and policies count in every mode, so the findings show what Enforce would do.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher audit
  usher audit -n shop
  usher audit --with proposed.yaml
  usher audit --from dump.json -o json")]
pub struct Args {
    /// Lay these pools, policies or namespaces over the cluster's, to preview a change; repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub fn run(args: &Args, state: &StateArgs) -> anyhow::Result<Report> {
    let only = args.scope.only_namespace();
    let pods = Some(all_pods().within(only));
    let mut state = state.load(&Wanted {
        nodes: true,
        pods,
        volumes: true,
        may_lack_crds: !args.with.is_empty(),
        named_pod: None,
    })?;
    state.read_files(&args.with, &Wanted::default())?;
    let snapshot = state.store.snapshot();

    let is_wanted = |namespace: &str| only.is_none_or(|only| only == namespace);
    let mut findings = audit::of_pods(&snapshot, &state.inventory, is_wanted);
    if only.is_none() {
        findings.extend(audit::of_cluster(&snapshot));
    }
    let pods = state
        .inventory
        .pods
        .iter()
        .filter(|running| is_wanted(&running.pod.namespace))
        .count();
    let summary = format!(
        "{} in {} and {}",
        counted(findings.len(), "finding"),
        counted(pods, "pod"),
        counted(snapshot.nodes.len(), "node")
    );
    let rows = findings.iter().map(|Finding { subject, problem, pods }| {
        json!({
            "code": problem.code(),
            "namespace": subject.namespace,
            "kind": subject.kind,
            "name": subject.name,
            "message": problem.to_string(),
            "pods": pods,
        })
    });
    let data = json!({"findings": rows.collect::<Vec<_>>()});
    Ok(Report {
        text: args.output.render(&data, || text(&findings, summary))?,
        is_fine: findings.is_empty(),
    })
}

fn text(findings: &[Finding], summary: String) -> String {
    let mut lines = Vec::new();
    if !findings.is_empty() {
        let rows = findings.iter().map(|Finding { subject, problem, pods }| {
            let pods = if pods.is_empty() {
                "-".to_owned()
            } else {
                pods.len().to_string()
            };
            (
                DOUBTFUL,
                [
                    problem.code().to_owned(),
                    subject.to_string(),
                    pods,
                    problem.to_string(),
                ],
            )
        });
        lines = table(["CODE", "OBJECT", "PODS", "MESSAGE"], rows);
        lines.push(String::new());
    }
    lines.push(summary);
    output::lines(lines)
}
