//! `usher access`.

use std::{path::PathBuf, slice};

use super::{
    render::{
        access::{Format, Shown},
        output::Report,
        progress::Bar,
    },
    state::ScopeArgs,
};
use crate::{
    analysis::access::{Access, Diff, Focus, Row},
    matching::Pattern,
    objects::ApiKind,
    operations::access,
    source::load::Loader,
};

/// Show every way onto each pool's nodes, or who gains and loses by a change
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher access pci
  usher access -n shop
  usher access pci --without policy/loan
  usher access --from new/ --against old/ -o markdown")]
pub struct Args {
    /// Only this pool; POOL/VALUE is one of its partitions
    pool: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Lay these pools, policies or namespaces over the cluster's, to preview a change; repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Preview the deletion of a pool or policy, or of those in a file; repeatable
    #[arg(long, value_name = "pool/NAME|policy/NAME|PATH")]
    without: Vec<PathBuf>,
    /// Show only what differs from the earlier state in these files, and exit 1 if anything is gained; repeatable
    #[arg(long, value_name = "PATH")]
    against: Vec<PathBuf>,
    /// In JSON and YAML, give each row a pod and a node that prove it
    #[arg(long)]
    witnesses: bool,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let state = access::load(loader, &[], &args.with, &args.without).await?;
    if args.without.is_empty() {
        state.check_files_hold(&[ApiKind::POOL])?;
    }
    let earlier = match args.against.as_slice() {
        [] => None,
        files => Some(access::load_earlier(loader, files, &state).await?),
    };
    let states: Vec<_> = [&state].into_iter().chain(&earlier).collect();
    let snapshots: Vec<_> = states.iter().map(|state| &state.snapshot).collect();
    let pool = args
        .pool
        .as_deref()
        .map(|name| access::pool_named(name, &snapshots))
        .transpose()
        .map_err(anyhow::Error::msg)?;
    let namespace = args.scope.only_namespace();
    namespace
        .map(|name| access::check_namespace(name, &snapshots))
        .transpose()
        .map_err(anyhow::Error::msg)?;
    let further = Vec::from_iter(namespace.map(Pattern::new));
    let keep = |mut rows: Vec<_>| {
        rows.retain(|row: &Row<'_>| pool.as_ref().is_none_or(|pool| row.concerns(pool)));
        rows
    };
    let shown = Shown {
        format: args.output,
        pool: pool.as_ref(),
        has_witnesses: args.witnesses,
        is_narrowed: pool.is_some() || namespace.is_some(),
    };
    let focus = Focus {
        pools: pool.as_ref().map(slice::from_ref),
        namespaces: namespace.as_ref().map(slice::from_ref),
    };
    let progress = Bar::new("Trying pods");
    if let Some(old) = &earlier {
        let diff = Diff::between(
            (&old.snapshot, &old.inventory),
            (&state.snapshot, &state.inventory),
            &further,
            focus,
            &progress,
        )?;
        let (gained, lost) = (keep(diff.gained()), keep(diff.lost()));
        return Ok(Report {
            text: shown.diff(&gained, &lost)?,
            is_fine: gained.is_empty(),
        });
    }
    let access = Access::of(&state.snapshot, &state.inventory, &further, focus, &progress)?;
    Ok(Report::fine(shown.access(&keep(access.rows()))?))
}
