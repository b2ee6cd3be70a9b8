//! `usher check`.

use std::{collections::BTreeMap, path::PathBuf};

use super::{
    render,
    render::{output, output::Report, sarif},
    state::StateArgs,
};
use crate::{
    analysis::check::{
        checked::Checked,
        notice::{Notice, gaps},
    },
    source::load::{
        manifests::Manifests,
        wanted::{Nodes, Wanted},
    },
};

/// Show what each pod or workload will meet at admission
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher check deployment.yaml
  usher check --from policies/ -n shop manifests/
  helm template shop ./chart | usher check --from policies/ -n shop --strict -o sarif --chart chart -")]
pub struct Args {
    /// Files or folders of YAML or JSON; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: the context's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// Also exit 1 where "allowed" may not be the whole truth: no workload, no rules, an unknown namespace, and more
    #[arg(long)]
    strict: bool,
    /// The chart's folder in the repository, for the places in SARIF from `helm template` [default: the chart's name]
    #[arg(long, value_name = "FOLDER")]
    chart: Option<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Sarif,
}

#[derive(serde::Serialize)]
struct Data<'a> {
    results: &'a [Checked],
    skipped: &'a BTreeMap<String, usize>,
    warnings: &'a [Notice],
}

pub fn run(args: &Args, state: &StateArgs) -> anyhow::Result<Report> {
    let mut manifests = Manifests::read(&args.paths)?;
    let workloads = &manifests.workloads;
    let nodes = if workloads.iter().any(|(manifest, _)| !manifest.pod.node_name.is_empty()) {
        Nodes::Needed
    } else if workloads.iter().any(|(manifest, _)| manifest.may_need_nodes()) {
        Nodes::IfAllowed
    } else {
        Nodes::No
    };
    let mut state = state.load(&Wanted {
        nodes,
        ..Wanted::default()
    })?;
    let namespace = args.namespace.as_ref().unwrap_or(&state.default_namespace);
    let snapshot = manifests.add_companions(&mut state.store, namespace)?;
    let results = manifests.check(&snapshot, namespace, args.strict)?;
    manifests.remark_on_skipped();
    let mut notices = std::mem::take(&mut manifests.notices);
    notices.extend(gaps(&snapshot, &results, args.strict));
    for notice in &notices {
        notice.remark(args.strict);
    }
    let data = Data {
        results: &results,
        skipped: &manifests.skipped,
        warnings: &notices,
    };
    let text = match args.output {
        Format::Text => render::check::text(&results)?,
        Format::Json => output::json(&data)?,
        Format::Yaml => output::yaml(&data)?,
        Format::Sarif => output::json(&sarif::log(&results, &notices, args.strict, args.chart.as_deref()))?,
    };
    let is_fine = !results.iter().any(Checked::is_denied) && (!args.strict || notices.is_empty());
    Ok(Report { text, is_fine })
}
