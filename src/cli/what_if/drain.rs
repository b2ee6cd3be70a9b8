//! `usher what-if drain`.

use super::nodes;
use crate::{
    analysis::what_if::drain::drain,
    cli::{
        render::{
            self,
            output::{Format, Report},
            progress::Bar,
        },
        state::ScopeArgs,
    },
    matching::Selector,
    source::load::{Loader, Wanted},
};

#[derive(clap::Args)]
pub struct Args {
    /// The nodes, all drained together
    #[arg(
        value_name = "NODE",
        required_unless_present = "selector",
        conflicts_with = "selector"
    )]
    nodes: Vec<String>,
    /// Drain every node that this label selector matches
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let state = loader.load(&Wanted::for_moving()).await?;
    state.check_namespace(args.scope.only_namespace())?;
    let snapshot = &state.snapshot;
    let nodes = nodes::named_or_selected(snapshot, &args.nodes, args.selector.as_ref())?;
    let mut fates = drain(snapshot, &state.inventory, &nodes, &Bar::new("Moving pods"));
    fates.retain(|(running, _)| {
        args.scope
            .only_namespace()
            .is_none_or(|only| running.pod.namespace == only)
    });
    render::drain::report(args.output, &nodes, fates)
}
