//! `usher audit`.

use std::{fmt::Write, path::PathBuf};

use serde_json::{Value, json};

use super::{
    output::{Format, Report, WARNING, counted, table},
    state::{ScopeArgs, StateArgs, Wanted, all_pods},
};
use crate::{
    analysis::{Finding, audit},
    objects::ObjectRef,
};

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
    let mut state = state.load(&Wanted {
        pods: Some(all_pods().within(only)),
        volumes: true,
        may_lack_crds: !args.with.is_empty(),
        ..Wanted::everything()
    })?;
    state.read_files(&args.with, &Wanted::default())?;
    let snapshot = state.store.snapshot();

    let is_wanted = |namespace: &str| only.is_none_or(|only| only == namespace);
    let mut findings = audit::of_pods(&snapshot, &state.inventory, is_wanted);
    if only.is_none() {
        findings.extend(audit::of_cluster(&snapshot));
    }
    let rows = findings.iter().map(|Finding { subject, problem, pods }| {
        let ObjectRef { namespace, kind, name } = subject;
        let (code, message) = (problem.code(), problem.to_string());
        json!({"code": code, "namespace": namespace, "kind": kind, "name": name, "message": message, "pods": pods})
    });
    let text = args
        .output
        .render(&json!({"findings": rows.collect::<Value>()}), |out| {
            if !findings.is_empty() {
                *out += &table(["CODE", "OBJECT", "PODS", "MESSAGE"], findings.iter().map(row));
            }
            let all = state.inventory.pods.iter();
            let pods = counted(all.filter(|running| is_wanted(&running.pod.namespace)).count(), "pod");
            let nodes = counted(snapshot.nodes.len(), "node");
            writeln!(out, "{} in {pods} and {nodes}", counted(findings.len(), "finding"))
        })?;
    let is_fine = findings.is_empty();
    Ok(Report { text, is_fine })
}

fn row(Finding { subject, problem, pods }: &Finding) -> (anstyle::Style, [String; 4]) {
    let pods = match pods.len() {
        0 => "-".to_owned(),
        count => count.to_string(),
    };
    let code = problem.code().to_owned();
    (WARNING, [code, subject.to_string(), pods, problem.to_string()])
}
