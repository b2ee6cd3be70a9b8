//! `usher audit`.

use std::path::PathBuf;

use super::{
    render::{
        self,
        output::{Format, Report},
    },
    state::ScopeArgs,
};
use crate::{
    operations::audit::{AuditRequest, audit},
    source::load::Loader,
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
    let request = AuditRequest {
        namespace: args.scope.only_namespace(),
        with: &args.with,
        without: &args.without,
        writes_reports: args.write_reports,
    };
    let audit = audit(loader, request).await?;
    let text = render::audit::text(args.output, &audit)?;
    // A CronJob that has written its findings has not failed.
    let is_fine = audit.findings.is_empty() || args.write_reports;
    Ok(Report { text, is_fine })
}
