//! `usher what-if taint`.

use std::fmt::Write;

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::{
    output::{BAD, Format, GOOD, Report, WARNING, counted, remark, table},
    state::{ScopeArgs, StateArgs, Wanted},
};
use crate::{
    analysis::what_if::{Outcome, change_taints},
    matching::{Selector, TaintChange, TolerationDuration},
    objects::RunningPod,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show whom a change of taints would evict, and when
    #[command(
        override_usage = "usher what-if taint [OPTIONS] <NODE|-l SELECTOR> <TAINT>...",
        after_help = "\
Examples:
  usher what-if taint node-7 maintenance=true:NoExecute
  usher what-if taint -l pool=spot capacity=spot:NoSchedule dedicated-"
    )]
    Taint(TaintArgs),
}

#[derive(clap::Args)]
pub struct TaintArgs {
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

pub fn run(command: &Command, state: &StateArgs) -> anyhow::Result<Report> {
    let Command::Taint(args) = command;
    let (node_name, taints) = args.words.split_at(usize::from(args.selector.is_none()));
    if taints.is_empty() {
        bail!("give a node and then a taint, such as: node-7 maintenance:NoExecute");
    }
    let changes: Vec<TaintChange> = taints.iter().map(|taint| taint.parse()).collect::<Result<_, _>>()?;
    let mut state = state.load(&Wanted::everything())?;
    let snapshot = state.store.snapshot();

    let mut nodes = snapshot.nodes_by_name();
    if let Some(selector) = &args.selector {
        nodes.retain(|node| selector.matches(&node.labels));
        if nodes.is_empty() {
            bail!("no node matches {selector}; see `kubectl get nodes --show-labels`");
        }
    } else {
        let name = node_name[0].strip_prefix("node/").unwrap_or(&node_name[0]);
        nodes.retain(|node| node.name == name);
        ensure!(!nodes.is_empty(), "there is no node {name:?}; see `kubectl get nodes`");
    }
    for (change, spelled) in changes.iter().zip(taints) {
        let mut present = nodes.iter().flat_map(|node| &node.taints);
        if matches!(change, TaintChange::Remove(_)) && !present.any(|taint| change.displaces(taint)) {
            remark(format!("note: {spelled} removes nothing, and kubectl would reject it"));
        }
    }

    let Outcome { mut pods, mut stranded } = change_taints(&snapshot, &state.inventory, &nodes, &changes);
    if let Some(only) = args.scope.only_namespace() {
        pods.retain(|(running, _)| running.pod.namespace == only);
        stranded.retain(|workload| workload.namespace == only);
    }
    let evicted = pods.iter().filter_map(|(_, duration)| duration.seconds()).count();
    let rows = pods.iter().map(|(RunningPod { pod, .. }, duration)| {
        json!({"namespace": pod.namespace, "name": pod.name, "node": pod.node_name, "evictedAfterSeconds": duration.seconds()})
    });
    let data = json!({"pods": rows.collect::<Value>(), "stranded": stranded});
    let text = args.output.render(&data, |out| {
        if !pods.is_empty() {
            *out += &table(["EVICTED", "NAMESPACE", "POD", "NODE", "OWNER"], pods.iter().map(row));
        }
        let (pods, nodes) = (counted(pods.len(), "pod"), counted(nodes.len(), "node"));
        writeln!(out, "{evicted} of {pods} on {nodes} would be evicted.")?;
        for workload in &stranded {
            writeln!(out, "{workload} would have no node left for its next pod.")?;
        }
        Ok(())
    })?;
    let is_fine = stranded.is_empty() && evicted == 0;
    Ok(Report { text, is_fine })
}

fn row((running, duration): &(&RunningPod, TolerationDuration)) -> (anstyle::Style, [String; 5]) {
    let RunningPod { pod, workload, .. } = running;
    let (style, when) = match duration.seconds() {
        Some(0) => (BAD, "at once".to_owned()),
        Some(seconds) => (WARNING, format!("after {seconds}s")),
        None => (GOOD, "never".to_owned()),
    };
    let owner = match workload.kind.as_str() {
        "Pod" => "none".to_owned(),
        kind => format!("{kind}/{}", workload.name),
    };
    let cells = [&when, &pod.namespace, &pod.name, &pod.node_name, &owner];
    (style, cells.map(String::clone))
}
