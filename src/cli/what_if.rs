//! `usher what-if taint`.

use anyhow::{Context, ensure};
use serde_json::json;

use super::{
    output::{self, BAD, DOUBTFUL, Format, GOOD, Report, counted, remark, table},
    state::{ScopeArgs, StateArgs, Wanted, all_pods},
};
use crate::{
    analysis::what_if::{self, Outcome},
    matching::{Selector, TaintChange, TolerationDuration},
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
    Taint {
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
    },
}

pub fn run(
    Command::Taint {
        words,
        selector,
        scope,
        output,
    }: &Command,
    state: &StateArgs,
) -> anyhow::Result<Report> {
    let (node_name, taints) = words.split_at(usize::from(selector.is_none()));
    ensure!(
        !taints.is_empty(),
        "give a node and then a taint, such as: node-7 maintenance:NoExecute"
    );
    let changes = taints
        .iter()
        .map(|taint| taint.parse())
        .collect::<Result<Vec<TaintChange>, _>>()?;
    let mut state = state.load(&Wanted {
        nodes: true,
        pods: Some(all_pods()),
        may_lack_crds: true,
        ..Wanted::default()
    })?;
    let snapshot = state.store.snapshot();

    let mut nodes = snapshot.nodes_by_name();
    if let Some(selector) = selector {
        nodes.retain(|node| selector.matches(&node.labels));
        ensure!(
            !nodes.is_empty(),
            "no node matches {selector}; see `kubectl get nodes --show-labels`"
        );
    } else {
        let name = node_name[0].strip_prefix("node/").unwrap_or(&node_name[0]);
        nodes = vec![
            snapshot
                .nodes
                .get(name)
                .with_context(|| format!("there is no node {name:?}; see `kubectl get nodes`"))?,
        ];
    }
    for (change, spelled) in changes.iter().zip(taints) {
        if matches!(change, TaintChange::Remove(_))
            && !nodes
                .iter()
                .flat_map(|node| &node.taints)
                .any(|taint| change.displaces(taint))
        {
            remark(format_args!(
                "note: {spelled} removes nothing, and kubectl would refuse it"
            ));
        }
    }

    let mut outcome = what_if::change_taints(&snapshot, &state.inventory, &nodes, &changes);
    if let Some(only) = scope.only_namespace() {
        outcome.pods.retain(|(running, _)| running.pod.namespace == only);
        outcome.stranded.retain(|workload| workload.namespace == only);
    }
    let pods = outcome.pods.iter().map(|(running, stay)| {
        json!({"namespace": running.pod.namespace, "name": running.pod.name, "node": running.pod.node_name, "evictedAfterSeconds": stay.seconds()})
    });
    let data = json!({"pods": pods.collect::<Vec<_>>(), "stranded": outcome.stranded});
    let is_fine = outcome.stranded.is_empty()
        && outcome
            .pods
            .iter()
            .all(|(_, stay)| *stay == TolerationDuration::ForEver);
    Ok(Report {
        text: output.render(&data, || text(&outcome, nodes.len()))?,
        is_fine,
    })
}

fn text(outcome: &Outcome<'_>, nodes: usize) -> String {
    let rows = outcome.pods.iter().map(|(running, stay)| {
        let (style, when) = match stay {
            TolerationDuration::Seconds(0) => (BAD, "at once".to_owned()),
            TolerationDuration::Seconds(seconds) => (DOUBTFUL, format!("after {seconds}s")),
            TolerationDuration::ForEver => (GOOD, "never".to_owned()),
        };
        let (pod, workload) = (&running.pod, &running.workload);
        let owner = if workload.kind == "Pod" {
            "none".to_owned()
        } else {
            format!("{}/{}", workload.kind, workload.name)
        };
        (
            style,
            [
                when,
                pod.namespace.clone(),
                pod.name.clone(),
                pod.node_name.clone(),
                owner,
            ],
        )
    });
    let mut lines = Vec::new();
    if !outcome.pods.is_empty() {
        lines = table(["EVICTED", "NAMESPACE", "POD", "NODE", "OWNER"], rows);
        lines.push(String::new());
    }
    let evicted = outcome
        .pods
        .iter()
        .filter(|(_, stay)| *stay != TolerationDuration::ForEver)
        .count();
    lines.push(format!(
        "{evicted} of {} on {} would be evicted.",
        counted(outcome.pods.len(), "pod"),
        counted(nodes, "node")
    ));
    lines.extend(
        outcome
            .stranded
            .iter()
            .map(|workload| format!("{workload} would have no node left for its next pod.")),
    );
    output::lines(lines)
}
