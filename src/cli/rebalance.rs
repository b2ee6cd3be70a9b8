//! `usher rebalance`.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    duration::duration,
    render,
    render::output::{Format, Report},
    state::ScopeArgs,
};
use crate::{
    analysis::rebalance::Leave,
    operations::rebalance::{Pace, RebalanceRequest, rebalance},
    source::load::Loader,
};

/// Move the pods that run where their enforced policies would not put them now
///
/// It prints a plan, and changes nothing without --apply.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher rebalance
  usher rebalance -n shop --apply
  usher rebalance --restart --delete-emptydir-data --apply
  usher rebalance --pool gpu -o json")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    #[command(flatten)]
    scope: ScopeArgs,
    /// Only the pods that run in this pool or belong in it; POOL/VALUE is one partition
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
    /// Evict the pods, through the Eviction API
    #[arg(long)]
    apply: bool,
    /// Also restart Deployments of one replica, DaemonSets whose template is out of date, and workloads that an outage has hit
    #[arg(long)]
    restart: bool,
    /// Also evict pods that have an emptyDir volume, whose data is lost
    #[arg(long)]
    delete_emptydir_data: bool,
    /// Evict pods from a pool that they are not granted, even if they ask to stay or nothing can replace them
    #[arg(long)]
    force: bool,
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
    let request = RebalanceRequest {
        namespace: args.scope.only_namespace(),
        pool: args.pool.as_deref(),
        leave: Leave {
            restart: args.restart,
            delete_empty_dirs: args.delete_emptydir_data,
            force: args.force,
            now: Timestamp::now(),
        },
        apply: args.apply.then_some(Pace {
            batch: args.batch.into(),
            timeout: args.timeout,
        }),
    };
    let done = rebalance(loader, &request).await?;
    Ok(Report {
        text: render::rebalance::text(args.output, &done, args.apply)?,
        is_fine: done.is_all_done(),
    })
}
