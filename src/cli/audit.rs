//! `usher audit`.

use std::path::PathBuf;

use super::{
    output::{self, DOUBTFUL, Format, Report, counted, table},
    state::{ScopeArgs, StateArgs, Wanted, all_pods},
};
use crate::analysis::audit::{self, Finding};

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
    let pods = Some(only.map_or_else(all_pods, |namespace| all_pods().within(namespace)));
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
    let data = std::collections::BTreeMap::from([("findings", &findings)]);
    Ok(Report {
        text: args.output.render(&data, || text(&findings, summary))?,
        is_fine: findings.is_empty(),
    })
}

fn text(findings: &[Finding], summary: String) -> String {
    let mut lines = Vec::new();
    if !findings.is_empty() {
        let rows = findings.iter().map(
            |Finding {
                 code,
                 subject,
                 message,
                 pods,
             }| {
                let pods = if pods.is_empty() {
                    "-".to_owned()
                } else {
                    pods.len().to_string()
                };
                (
                    DOUBTFUL,
                    [(*code).to_owned(), subject.to_string(), pods, message.clone()],
                )
            },
        );
        lines = table(["CODE", "OBJECT", "PODS", "MESSAGE"], rows);
        lines.push(String::new());
    }
    lines.push(summary);
    output::lines(lines)
}
