//! `usher check`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Write},
    path::PathBuf,
    time::Duration,
};

use serde_json::json;
use similar::{ChangeTag, TextDiff};

use super::{
    checked::Checked,
    manifest::Manifest,
    manifests::Manifests,
    notice::{Gap, Notice},
    output::{self, BAD, GOOD, Report, counted},
    sarif,
    state::{Nodes, StateArgs, Wanted},
};
use crate::{
    decision::{
        Cause,
        outcome::patch::{self, PriorityFields},
    },
    objects::{Pod, PodCarrier, Scheduling},
    snapshot::Snapshot,
    text::{listing, printable},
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
    let nodes = if workloads.iter().any(|manifest| !manifest.pod.node_name.is_empty()) {
        Nodes::Needed
    } else if workloads.iter().any(Manifest::may_need_nodes) {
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
        Format::Text => text(&results)?,
        Format::Json => output::json(&data)?,
        Format::Yaml => output::yaml(&data)?,
        Format::Sarif => output::json(&sarif::log(&results, &notices, args.strict, args.chart.as_deref()))?,
    };
    let is_fine = !results.iter().any(Checked::is_denied) && (!args.strict || notices.is_empty());
    Ok(Report { text, is_fine })
}

fn gaps(snapshot: &Snapshot, results: &[Checked], is_strict: bool) -> Vec<Notice> {
    let (mut all, rules) = (Vec::new(), &snapshot.rules);
    if results.is_empty() {
        all.push(Gap::NoWorkload.at(None, "the input holds no pod or workload, so nothing was checked"));
    }
    if rules.pools.is_empty() && rules.policies.is_empty() {
        all.push(Gap::NoRules.at(
            None,
            "the state has no pool and no policy, so every pod is allowed; check --from or the context",
        ));
    }
    for policy in rules.policies.iter().filter(|policy| !policy.missing_pools.is_empty()) {
        let message = format!(
            "PlacementPolicy {:?} lists pools that do not exist: {}",
            policy.name,
            listing(&policy.missing_pools)
        );
        all.push(Gap::MissingPool.at(None, message));
    }
    for policy in rules.policies.iter() {
        let causes = policy.idle_pools.iter().cloned().map(Cause::NoPartitionNamed);
        all.extend(causes.map(|cause| Gap::MissingPool.at(None, format!("PlacementPolicy {:?} {cause}", policy.name))));
    }
    let mut unknown = BTreeSet::new();
    for Checked {
        subject,
        place,
        would_deny,
        ..
    } in results
    {
        let name = &subject.namespace;
        if !snapshot.namespaces.contains_key(name) && !snapshot.options.is_exempt(name) && unknown.insert(name) {
            let message = format!(
                "the state has no namespace {name:?}, so no policy that selects by its labels was applied; add it, or pass -n"
            );
            all.push(Gap::MissingNamespace.at(Some(place.clone()), message));
        }
        // Each result warns of these itself.
        for violation in would_deny.iter().filter(|_| is_strict) {
            let message = format!(
                "{subject}: Enforce would deny this: [{}] {}",
                violation.code, violation.message
            );
            all.push(Gap::WouldDeny.at(Some(violation.place.clone()), message));
        }
    }
    all
}

fn text(results: &[Checked]) -> anyhow::Result<String> {
    let mut out = String::new();
    for checked in results {
        write!(out, "{checked}")?;
        if let Some((before, after)) = &checked.change {
            write_diff(&mut out, &as_yaml(before)?, &as_yaml(after)?)?;
        }
        writeln!(out)?;
    }
    let denied = results.iter().filter(|checked| checked.is_denied()).count();
    writeln!(out, "{} checked, {denied} denied", counted(results.len(), "workload"))?;
    Ok(out)
}

fn write_diff(out: &mut String, before: &str, after: &str) -> fmt::Result {
    if before == after {
        return Ok(());
    }
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(before, after);
    for change in diff.iter_all_changes() {
        let line = printable(change.value().trim_end());
        match change.tag() {
            ChangeTag::Equal => writeln!(out, "    {line}")?,
            ChangeTag::Insert => writeln!(out, "{GOOD}  + {line}{GOOD:#}")?,
            ChangeTag::Delete => writeln!(out, "{BAD}  - {line}{BAD:#}")?,
        }
    }
    Ok(())
}

fn as_yaml(scheduling: &Scheduling) -> anyhow::Result<String> {
    let mut pod = json!({});
    json_patch::patch(
        &mut pod,
        &patch::between(&Pod::default(), scheduling, PodCarrier::Pod, PriorityFields::Keep),
    )?;
    output::yaml(&pod["spec"])
}
