//! `usher what-if drain`.

use std::fmt::Write;

use serde::Serialize;

use super::nodes;
use crate::{
    analysis::{
        scheduling::{fate::Fate, fit},
        what_if::drain::drain,
    },
    cli::{
        render::{
            fate::details,
            output::{BAD, Format, GOOD, Report, table},
            pod_row::PodRow,
            progress::Bar,
        },
        state::ScopeArgs,
    },
    matching::Selector,
    source::load::{Loader, Wanted},
    text::counted,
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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    clean: bool,
    nodes: Vec<&'a str>,
    pods: Vec<PodRow<'a, Fate>>,
    not_modelled: &'a str,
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
    let data = Data {
        clean: fates.iter().all(|(_, fate)| fate.is_clean()),
        nodes: nodes.iter().map(|node| &*node.name).collect(),
        pods: fates
            .into_iter()
            .map(|(running, fate)| PodRow::of(running, fate))
            .collect(),
        not_modelled: fit::NEVER_MODELLED,
    };
    let text = args.output.render(&data, |out| {
        let rows = data.pods.iter().map(|pod| {
            let style = if pod.more.is_clean() { GOOD } else { BAD };
            (style, pod.cells(pod.more.outcome.to_string(), details(&pod.more)))
        });
        if !data.pods.is_empty() {
            *out += &table(["OUTCOME", "NAMESPACE", "POD", "NODE", "OWNER", "DETAILS"], rows);
        }
        let alike = data.pods.chunk_by(|a, b| a.more.outcome == b.more.outcome);
        let counts: Vec<_> = alike
            .map(|pods| format!("{} {}", pods.len(), pods[0].more.outcome))
            .collect();
        let counts = if counts.is_empty() {
            "no pods".to_owned()
        } else {
            counts.join(", ")
        };
        let not = if data.clean { "" } else { "not " };
        writeln!(
            out,
            "A drain of {} would {not}go cleanly: {counts}.",
            counted(nodes.len(), "node")
        )?;
        writeln!(out, "Not modelled: {}.", data.not_modelled)
    })?;
    Ok(Report {
        text,
        is_fine: data.clean,
    })
}
