//! `usher what-if drain`.

use std::str::FromStr;

use super::nodes;
use crate::{
    analysis::what_if::drain::{Drain, drain},
    cli::{
        render,
        render::{
            output::{Format, Report},
            progress::Bar,
        },
        state::ScopeArgs,
    },
    matching::Selector,
    objects::ApiKind,
    operations::drain::try_successors,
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
    #[arg(short = 'l', long, value_parser = with_its_text)]
    selector: Option<(Selector, String)>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

/// The `kubectl drain` line repeats it as it was typed.
fn with_its_text(text: &str) -> Result<(Selector, String), <Selector as FromStr>::Err> {
    Ok((text.parse()?, text.to_owned()))
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let (selector, selector_text) = args.selector.as_ref().map(|(parsed, text)| (parsed, text)).unzip();
    let mut state = loader.load(&Wanted::for_moving(false)).await?;
    state.check_namespace(args.scope.only_namespace())?;
    state.check_files_hold(&[ApiKind::NODE, ApiKind::POD])?;
    let nodes: Vec<_> = nodes::named_or_selected(&state.snapshot, &args.nodes, selector)?
        .into_iter()
        .cloned()
        .collect();
    let was_tried = try_successors(loader, &mut state, &nodes).await?;
    let nodes: Vec<_> = nodes.iter().collect();
    let Drain { mut fates, flags } = drain(&state.snapshot, &state.inventory, &nodes, &Bar::new("Moving pods"));
    fates.retain(|(running, _)| {
        args.scope
            .only_namespace()
            .is_none_or(|only| running.pod.namespace == only)
    });
    let command = render::drain::kubectl_line(loader, &nodes, selector_text.map(String::as_str), &flags);
    render::drain::report(args.output, &nodes, fates, command, was_tried)
}
