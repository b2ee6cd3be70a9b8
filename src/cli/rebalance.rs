//! `usher rebalance`.

use std::time::Duration;

use super::{
    duration::duration,
    render::{
        self,
        output::{Format, Report},
        progress::Bar,
    },
    state::ScopeArgs,
};
use crate::{
    analysis::rebalance::{Scope, plan},
    operations::evict::{Evictor, Run},
    source::load::{Loader, Wanted},
};

/// Move the pods that run where their enforced policies would not put them now
///
/// It prints a plan, and changes nothing without --apply.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher rebalance
  usher rebalance -n shop --apply
  usher rebalance --pool gpu -o json")]
pub struct Args {
    #[command(flatten)]
    scope: ScopeArgs,
    /// Only the pods that run in this pool or belong in it; POOL/VALUE is one partition
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
    /// Evict the pods, through the Eviction API
    #[arg(long)]
    apply: bool,
    /// How many pods to evict at a time, each of another workload
    #[arg(long, value_name = "COUNT", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    batch: u8,
    /// How long to wait for replacements before stopping
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    timeout: Duration,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let wanted = Wanted {
        may_lack_crds: false,
        ..Wanted::for_moving()
    };
    let cluster = if args.apply {
        Some(loader.needed_cluster("--apply evicts from a cluster").await?)
    } else {
        None
    };
    let state = loader.load(&wanted).await?;
    let evictor = cluster
        .map(|cluster| Evictor::new(cluster, &state, args.batch.into(), args.timeout))
        .transpose()?;
    state.check_namespace(args.scope.only_namespace())?;
    let scope = Scope::new(&state.snapshot, args.scope.only_namespace(), args.pool.as_deref())?;
    let steps = plan(&state.snapshot, &state.inventory, &scope, &Bar::new("Planning"));
    let run = match evictor {
        Some(evictor) => evictor.run(&steps, &Bar::new("Evicting")).await,
        None => Run::default(),
    };
    let is_fine = run.has_moved_all(&steps);
    let text = render::rebalance::text(args.output, &steps, run, args.apply)?;
    Ok(Report { text, is_fine })
}
