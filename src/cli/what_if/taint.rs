//! `usher what-if taint`.

use std::{collections::BTreeSet, fmt::Write};

use anyhow::ensure;
use serde::Serialize;

use super::nodes;
use crate::{
    analysis::{
        scheduling::fate::{Fate, Outcome},
        what_if::taint::{Effects, change_taints},
    },
    cli::{
        render::{
            fate::details,
            output::{BAD, Format, GOOD, Report, WARNING, remark, table},
            pod_row::PodRow,
            progress::Bar,
        },
        state::ScopeArgs,
    },
    matching::{Selector, TaintChange},
    objects::ObjectRef,
    source::load::{Loader, Wanted},
    text::counted,
};

#[derive(clap::Args)]
pub struct Args {
    /// The node, unless -l is given, then key=value:Effect or key:Effect; a trailing - removes
    #[arg(required = true, value_name = "NODE TAINT")]
    words: Vec<String>,
    /// Change every node that this label selector matches
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Serialize)]
struct Data<'a> {
    pods: Vec<PodRow<'a, Eviction>>,
    stranded: BTreeSet<&'a ObjectRef>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Eviction {
    evicted_after_seconds: Option<i64>,
    #[serde(flatten)]
    fate: Fate,
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let (node_name, taints) = args.words.split_at(usize::from(args.selector.is_none()));
    ensure!(
        !taints.is_empty(),
        "give a node and then a taint, such as: node-7 maintenance:NoExecute"
    );
    let changes: Vec<TaintChange> = taints.iter().map(|taint| taint.parse()).collect::<Result<_, _>>()?;
    let state = loader.load(&Wanted::for_moving()).await?;
    let snapshot = &state.snapshot;
    let nodes = nodes::named_or_selected(snapshot, node_name, args.selector.as_ref())?;
    for (change, spelled) in changes.iter().zip(taints) {
        let mut present = nodes.iter().flat_map(|node| &node.taints);
        if matches!(change, TaintChange::Remove(_)) && !present.any(|taint| change.displaces(taint)) {
            remark(format!("note: {spelled} removes nothing, and kubectl would reject it"));
        }
    }
    let Effects { mut pods, mut stranded } =
        change_taints(snapshot, &state.inventory, &nodes, &changes, &Bar::new("Trying pods"));
    if let Some(only) = args.scope.only_namespace() {
        pods.retain(|(running, ..)| running.pod.namespace == only);
        stranded.retain(|workload| workload.namespace == only);
    }
    let evicted = pods.iter().filter_map(|(_, duration, _)| duration.seconds()).count();
    let pending = pods
        .iter()
        .filter(|(.., fate)| fate.outcome == Outcome::Pending)
        .count();
    let rows = pods.into_iter().map(|(running, duration, fate)| {
        PodRow::of(
            running,
            Eviction {
                evicted_after_seconds: duration.seconds(),
                fate,
            },
        )
    });
    let data = Data {
        pods: rows.collect(),
        stranded,
    };
    let text = args.output.render(&data, |out| {
        if !data.pods.is_empty() {
            *out += &table(
                ["EVICTED", "NAMESPACE", "POD", "NODE", "OWNER", "THEN"],
                data.pods.iter().map(row),
            );
        }
        let (pods, nodes) = (counted(data.pods.len(), "pod"), counted(nodes.len(), "node"));
        writeln!(out, "{evicted} of {pods} on {nodes} would be evicted.")?;
        if pending > 0 {
            writeln!(out, "{pending} of them would find no node with room.")?;
        }
        data.stranded
            .iter()
            .try_for_each(|workload| writeln!(out, "{workload} would have no node left for its next pod."))
    })?;
    let is_fine = data.stranded.is_empty() && evicted == 0;
    Ok(Report { text, is_fine })
}

fn row(pod: &PodRow<'_, Eviction>) -> (anstyle::Style, [String; 6]) {
    let Eviction {
        evicted_after_seconds,
        fate,
    } = &pod.more;
    let then = format!("{}: {}", fate.outcome, details(fate));
    match evicted_after_seconds {
        Some(0) => (BAD, pod.cells("at once".to_owned(), then)),
        Some(seconds) => (WARNING, pod.cells(format!("after {seconds}s"), then)),
        None => (GOOD, pod.cells("never".to_owned(), fate.outcome.to_string())),
    }
}
