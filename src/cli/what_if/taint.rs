//! `usher what-if taint`.

use anyhow::ensure;

use super::nodes;
use crate::{
    analysis::what_if::taint::{Effects, change_taints},
    cli::{
        render,
        render::{
            output::{Format, Report, remark},
            progress::Bar,
        },
        state::ScopeArgs,
    },
    matching::{Selector, TaintChange},
    objects::ApiKind,
    source::load::{Loader, Wanted},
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

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let (node_name, taints) = args.words.split_at(usize::from(args.selector.is_none()));
    ensure!(
        !taints.is_empty(),
        "give a node and then a taint, such as: node-7 maintenance:NoExecute"
    );
    let changes: Vec<TaintChange> = taints.iter().map(|taint| taint.parse()).collect::<Result<_, _>>()?;
    let state = loader.load(&Wanted::for_moving(false)).await?;
    state.check_namespace(args.scope.only_namespace())?;
    state.check_files_hold(&[ApiKind::NODE, ApiKind::POD])?;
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
    render::taint::report(args.output, &nodes, Effects { pods, stranded })
}
