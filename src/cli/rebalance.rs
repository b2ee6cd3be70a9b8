//! `usher rebalance`.

use std::time::Duration;

use anyhow::{Context, ensure};

use super::{
    duration::duration,
    render::{
        output::{Format, Report},
        pod_row::PodRow,
        progress::Bar,
        rebalance::{Data, Planned, write},
    },
    state::{ScopeArgs, StateArgs, runtime},
};
use crate::{
    analysis::{
        misplaced::Misplaced,
        rebalance::{Step, plan},
    },
    operations::evict::{Eviction, Evictor, Run},
    snapshot::{PoolId, Snapshot},
    source::load::wanted::{ClusterState, Wanted},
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

pub fn run(args: &Args, source: &StateArgs) -> anyhow::Result<Report> {
    let wanted = Wanted {
        may_lack_crds: false,
        ..Wanted::for_moving()
    };
    let runtime = runtime()?;
    let (cluster, mut state) = if args.apply {
        ensure!(
            source.from.is_empty(),
            "--apply evicts from a cluster; leave out --from"
        );
        let cluster = runtime.block_on(source.connect())?;
        let state = runtime.block_on(source.read(&cluster, &wanted))?;
        let unseen = state.unseen.join(", ");
        ensure!(
            state
                .unseen
                .iter()
                .all(|plural| ["nodepools", "deviceclasses"].contains(&&**plural)),
            "nothing is evicted on a plan that leaves out {unseen}; grant `list` on those"
        );
        (Some(cluster), state)
    } else {
        (None, source.load(&wanted)?)
    };
    state.check_namespace(args.scope.only_namespace())?;
    let snapshot = state.store.snapshot();
    let steps = steps(args, &snapshot, &state)?;
    let mut run = Run::default();
    if let Some(cluster) = &cluster {
        let evictor = Evictor {
            cluster,
            has_standby: state.has_standby,
            batch: args.batch.into(),
            timeout: args.timeout,
        };
        run = runtime.block_on(evictor.run(&steps));
    }
    let is_fine =
        run.stopped.is_none() && (0..steps.len()).all(|at| run.evictions.get(&at).is_some_and(Eviction::is_done));
    let rows = steps.iter().enumerate().map(|(at, step)| {
        let action = if step.to.is_some() { "evict" } else { "keep" };
        let moves_to = step.to.map(|node| &*node.name);
        PodRow::of(
            step.running,
            Planned {
                action,
                reason: &step.reason,
                moves_to,
                eviction: run.evictions.remove(&at),
            },
        )
    });
    let data = Data {
        pods: rows.collect(),
        stopped: run.stopped,
    };
    let text = args.output.render(&data, |out| write(out, &data, args.apply))?;
    Ok(Report { text, is_fine })
}

fn steps<'a>(args: &'a Args, snapshot: &'a Snapshot, state: &'a ClusterState) -> anyhow::Result<Vec<Step<'a>>> {
    let named = args.pool.as_deref().map(PoolId::parse);
    let named = named.as_ref().map(|id| (id.object.as_str(), id.value()));
    let find = |(name, value): (&str, Option<_>)| {
        let pool = snapshot
            .rules
            .pools
            .named(name)
            .with_context(|| format!("there is no pool {name:?}; see `usher pools`"))?;
        let has_node = |value| {
            snapshot
                .nodes
                .values()
                .any(|node| pool.selects(node) && pool.partition_of(node) == Some(value))
        };
        ensure!(
            value.is_none_or(has_node),
            "pool {name:?} has no node in partition {:?}; see `usher pools`",
            value.unwrap_or_default()
        );
        anyhow::Ok((pool, value))
    };
    let pool = named.map(find).transpose()?;
    let only = args.scope.only_namespace();
    let is_wanted = |Misplaced {
                         running,
                         node,
                         forecast,
                         ..
                     }: &Misplaced<'_>| {
        let is_concerned = pool.is_none_or(|(pool, value)| {
            let runs_there = pool.selects(node) && value.is_none_or(|value| pool.partition_of(node) == Some(value));
            let mut chosen = forecast.best_guess().preview.verdict.chosen.iter();
            runs_there || chosen.any(|own| own.id.object == pool.name && (value.is_none() || own.id.value() == value))
        });
        is_concerned && only.is_none_or(|only| running.pod.namespace == only)
    };
    Ok(plan(snapshot, &state.inventory, is_wanted, &Bar::new("Planning")))
}
