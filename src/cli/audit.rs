//! `usher audit`.

use std::{fmt::Write, path::PathBuf};

use anyhow::ensure;
use serde_json::{Value, json};

use super::{
    render::{
        output::{Format, Report, WARNING, table},
        progress::Bar,
    },
    state::{ScopeArgs, StateArgs, runtime},
};
use crate::{
    analysis::{InventoryKind, audit, audit::Finding},
    objects::{Named, ObjectRef, parse},
    operations::reports::Reports,
    snapshot::{Kind, Store},
    source::{
        files,
        load::{of_files::read_files, wanted::Wanted},
    },
    text::counted,
};

/// Find workloads, running pods, nodes, pools and policies that are out of line
///
/// Pools and policies count in every mode, so the findings show what Enforce would do.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher audit
  usher audit -n shop
  usher audit --with proposed.yaml
  usher audit --without policy/team-a
  usher audit --from dump.json -o json")]
pub struct Args {
    /// Lay these pools, policies or namespaces over the cluster's, to preview a change; repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Preview the deletion of a pool or policy, or of those in a file; repeatable
    #[arg(long, value_name = "pool/NAME|policy/NAME|PATH")]
    without: Vec<PathBuf>,
    /// Also write the findings to the cluster as OpenReports Reports, and remove those that no longer hold
    #[arg(long, conflicts_with_all = ["with", "without"])]
    write_reports: bool,
    #[command(flatten)]
    scope: ScopeArgs,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub fn run(args: &Args, state: &StateArgs) -> anyhow::Result<Report> {
    let only = args.scope.only_namespace();
    let wanted = Wanted {
        only,
        may_lack_crds: !args.with.is_empty(),
        ..Wanted::with(&[
            InventoryKind::Pods,
            InventoryKind::Workloads,
            InventoryKind::Volumes,
            InventoryKind::NodeGroups,
        ])
    };
    let runtime = runtime()?;
    let (reports, mut state) = if args.write_reports {
        ensure!(
            state.from.is_empty(),
            "--write-reports writes to a cluster; leave out --from"
        );
        runtime.block_on(async {
            let cluster = state.connect().await?;
            anyhow::Ok((
                Some(Reports::find(&cluster, only).await?),
                state.read(&cluster, &wanted).await?,
            ))
        })?
    } else {
        (None, state.load(&wanted)?)
    };
    for deleted in &args.without {
        remove(&mut state.store, deleted)?;
    }
    read_files(&mut state, &args.with, &Wanted::default())?;
    let snapshot = state.store.snapshot();
    let is_wanted = |namespace: &str| only.is_none_or(|only| only == namespace);
    let mut findings = audit::of_workloads(&snapshot, &state.inventory, is_wanted, &Bar::new("Auditing pods"));
    if only.is_none() {
        findings.extend(audit::of_cluster(&snapshot, &state.inventory));
    }
    if let Some(reports) = reports {
        runtime.block_on(reports.write(&findings))?;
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
    // A CronJob that has written its findings has not failed.
    let is_fine = findings.is_empty() || args.write_reports;
    Ok(Report { text, is_fine })
}

fn remove(store: &mut Store, deleted: &PathBuf) -> anyhow::Result<()> {
    let mut named = Vec::new();
    if deleted.exists() || deleted.as_os_str() == "-" {
        files::read(std::slice::from_ref(deleted), &mut |document| {
            let kind = Kind::of(document.group(), &document.kind).filter(|kind| kind.is_rule());
            named.extend(kind.map(|kind| (kind, parse::<Named>(&document.json).unwrap_or_default().metadata.name)));
            Ok(())
        })?;
    } else if let Some((kind, name)) = deleted.to_string_lossy().split_once('/') {
        let kind = kind.to_lowercase();
        named.extend(
            match kind.trim_start_matches("placement").trim_end_matches(".kube-usher.io") {
                "pool" | "pools" => Some((Kind::Pool, name.to_owned())),
                "policy" | "policies" => Some((Kind::Policy, name.to_owned())),
                _ => None,
            },
        );
    }
    ensure!(
        !named.is_empty(),
        "--without {} names no pool or policy; write pool/NAME or policy/NAME, or name a file with some",
        deleted.display()
    );
    for (kind, name) in named {
        ensure!(
            store.remove(kind, &name),
            "there is no {} {name:?}; see `kubectl get usher`",
            kind.name()
        );
    }
    Ok(())
}

fn row(Finding { subject, problem, pods }: &Finding) -> (anstyle::Style, [String; 4]) {
    let pods = match pods.len() {
        0 => "-".to_owned(),
        count => count.to_string(),
    };
    let code = problem.code().to_owned();
    (WARNING, [code, subject.to_string(), pods, problem.to_string()])
}
