//! `usher audit`.

use std::path::PathBuf;

use super::{
    render,
    render::{
        output::{Format, Report, remark},
        progress::Bar,
    },
    state::ScopeArgs,
};
use crate::{
    analysis::audit,
    operations::reports::{Reports, Written},
    source::load::{InventoryPart, Loader, Wanted},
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

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let only = args.scope.only_namespace();
    let wanted = Wanted {
        only,
        with: &args.with,
        without: &args.without,
        may_lack_crds: !args.with.is_empty(),
        ..Wanted::of(&[
            InventoryPart::Pods,
            InventoryPart::Workloads,
            InventoryPart::Volumes,
            InventoryPart::NodeGroups,
        ])
    };
    let mut reports = None;
    if args.write_reports {
        let cluster = loader.needed_cluster("--write-reports writes to a cluster").await?;
        reports = Some(Reports::find(cluster, only).await?);
    }
    let state = loader.load(&wanted).await?;
    let snapshot = &state.snapshot;
    let is_wanted = |namespace: &str| only.is_none_or(|only| only == namespace);
    let mut findings = audit::of_workloads(snapshot, &state.inventory, is_wanted, &Bar::new("Auditing pods"));
    if only.is_none() {
        findings.extend(audit::of_cluster(snapshot, &state.inventory));
    }
    if let Some(reports) = reports {
        let Written { written, removed } = reports.write(&findings).await?;
        remark(format!("Wrote {}, and removed {removed}.", counted(written, "report")));
    }
    let pods = state
        .inventory
        .pods
        .iter()
        .filter(|running| is_wanted(&running.pod.namespace));
    let text = render::audit::text(args.output, &findings, pods.count(), snapshot.nodes.len())?;
    // A CronJob that has written its findings has not failed.
    let is_fine = findings.is_empty() || args.write_reports;
    Ok(Report { text, is_fine })
}
