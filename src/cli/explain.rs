//! `usher explain`.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    check::verdict_lines,
    checked::Checked,
    manifests::Manifests,
    output::{self, BAD, Format, GOOD, Report, counted, table},
    state::{State, StateArgs, Wanted, all_pods},
};
use crate::{
    analysis::{
        Inventory,
        fit::{self, NodeFit, Priority},
        recreate,
    },
    api::Mode,
    matching::{Effect, Taint, first_match_duration},
    objects::{Node, ObjectRef, PodCarrier, RunningPod, parse},
    snapshot::Snapshot,
    source::files::Place,
    text::{listing, printable},
};

/// Show which nodes a pod can land on, and why not the others
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher explain -n shop pod/web-0
  usher explain -n shop deployment.yaml
  usher explain --from dump.json -o json job.yaml")]
pub struct Args {
    /// Manifests (`-` is standard input), or one pod/NAME of the cluster
    #[arg(required = true, value_name = "PATH|pod/NAME")]
    targets: Vec<PathBuf>,
    /// The pod's namespace, or that of objects that name none [default: the context's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explained {
    #[serde(flatten)]
    checked: Checked,
    /// For each matching policy, first by precedence first, what it brings.
    contributions: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    runs_on: Option<String>,
    priority: i32,
    may_preempt: bool,
    /// Null means for ever.
    not_ready_seconds: Option<i64>,
    unreachable_seconds: Option<i64>,
    nodes: Vec<NodeFit>,
}

struct Scene<'a> {
    snapshot: &'a Snapshot,
    inventory: &'a Inventory,
    pods_by_node: HashMap<&'a str, Vec<&'a RunningPod>>,
}

pub fn run(args: &Args, state: &StateArgs) -> anyhow::Result<Report> {
    let pod_name = match args.targets.as_slice() {
        [only] if !only.exists() => only
            .to_str()
            .and_then(|text| ["pod/", "pods/", "po/"].iter().find_map(|kind| text.strip_prefix(kind))),
        _ => None,
    };
    if let Some(absent) = args
        .targets
        .iter()
        .find(|path| pod_name.is_none() && !path.exists() && path.as_os_str() != "-")
    {
        bail!(
            "there is no file {}; name a manifest, or one pod as pod/NAME",
            absent.display()
        );
    }
    let manifests = if pod_name.is_some() {
        Manifests::default()
    } else {
        Manifests::read(&args.targets)?
    };
    let named_pod = pod_name.map(|name| (args.namespace.as_deref(), name));
    let wanted = Wanted {
        nodes: true,
        pods: Some(all_pods()),
        named_pod,
        ..Wanted::default()
    };
    let State {
        mut store,
        inventory,
        default_namespace,
        named_pod,
    } = state.load(&wanted)?;
    let namespace = args.namespace.as_ref().unwrap_or(&default_namespace);
    manifests.add_companions(&mut store, namespace)?;
    let scene = Scene {
        snapshot: &store.snapshot(),
        inventory: &inventory,
        pods_by_node: inventory.pods_by_node(),
    };

    let mut results = Vec::new();
    if let Some(name) = pod_name {
        let json = named_pod.with_context(|| {
            format!("there is no pod {name:?} in namespace {namespace:?}; name its namespace with -n")
        })?;
        results.push(scene.explain_existing(&json, namespace)?);
    }
    for manifest in &manifests.carriers {
        results.push(scene.explain_new(manifest.check(scene.snapshot, namespace)?)?);
    }
    if pod_name.is_none() {
        manifests.remark_on_skipped();
    }
    let text = args
        .output
        .render(&json!({"results": results, "notModelled": fit::NOT_MODELLED}), || {
            text(&results)
        })?;
    Ok(Report {
        text,
        is_fine: results.iter().all(|explained| explained.checked.allowed),
    })
}

impl Scene<'_> {
    fn explain_new(&self, checked: Checked) -> anyhow::Result<Explained> {
        let mut spec = checked.pod_spec.clone();
        let class = spec["runtimeClassName"]
            .as_str()
            .and_then(|name| self.snapshot.runtime_classes.get(name));
        if let Some(class) = class.filter(|_| spec["overhead"].is_null()) {
            spec["overhead"] = class
                .overhead
                .iter()
                .map(|(name, amount)| (name, amount.to_string()))
                .collect();
        }
        // Under its own name, a pod that exists already does not compete with itself for room.
        let name = if checked.kind == "Pod" {
            checked.name.as_str()
        } else {
            ""
        };
        let pod =
            RunningPod::deserialize(json!({"metadata": {"name": name, "namespace": checked.namespace}, "spec": spec}))?;
        let is_refused = !checked.allowed;
        Ok(self.explain(checked, &pod, is_refused))
    }

    /// The nodes are judged for the pod as it is stored, and the verdict is for a replacement.
    fn explain_existing(&self, json: &str, namespace: &str) -> anyhow::Result<Explained> {
        let mut pod: RunningPod = parse(json)?;
        namespace.clone_into(&mut pod.pod.namespace);

        let subject = ObjectRef {
            namespace: namespace.to_owned(),
            kind: "Pod".to_owned(),
            name: pod.pod.name.clone(),
        };
        let mut checked = Checked::of(
            subject,
            &recreate(self.snapshot, &pod, Mode::Enforce),
            PodCarrier::Pod,
            |_| Place::default(),
        );
        checked.pod_spec = parse::<Value>(json)?["spec"].take();
        let runs_on = Some(std::mem::take(&mut pod.pod.node_name)).filter(|node| !node.is_empty());
        Ok(Explained {
            runs_on,
            ..self.explain(checked, &pod, false)
        })
    }

    fn explain(&self, checked: Checked, pod: &RunningPod, is_refused: bool) -> Explained {
        let priority = Priority::of(pod, self.snapshot);
        let survives =
            |key| first_match_duration(&pod.pod.scheduling.tolerations, &Taint::bare(key, Effect::NoExecute)).seconds();
        Explained {
            contributions: checked.contributions.iter().cloned().collect(),
            checked,
            runs_on: None,
            priority: priority.value,
            may_preempt: priority.may_preempt,
            not_ready_seconds: survives(Taint::NOT_READY),
            unreachable_seconds: survives(Taint::UNREACHABLE),
            nodes: self
                .snapshot
                .nodes_by_name()
                .into_iter()
                .map(|node| self.fit(pod, node, is_refused))
                .collect(),
        }
    }

    fn fit(&self, pod: &RunningPod, node: &Node, is_refused: bool) -> NodeFit {
        let mut neighbours = self.pods_by_node.get(node.name.as_str()).cloned().unwrap_or_default();
        neighbours.retain(|other| (&other.pod.namespace, &other.pod.name) != (&pod.pod.namespace, &pod.pod.name));
        let mut fit = NodeFit::of(
            pod,
            node,
            self.inventory.allocatable.get(&node.name),
            &neighbours,
            self.snapshot,
        );
        if is_refused && fit.fits {
            (fit.fits, fit.reasons) = (false, vec!["the pod is refused at admission".to_owned()]);
        }
        fit
    }
}

fn text(results: &[Explained]) -> String {
    let mut lines = Vec::new();
    for explained in results {
        lines.extend(verdict_lines(&explained.checked));
        lines.extend(explained.runs_on.iter().map(|node| {
            format!(
                "It runs on {}. The verdict above is for a replacement.",
                printable(node)
            )
        }));
        lines.push(String::new());
        if explained.checked.policies.is_empty() {
            lines.push("No policy matches.".to_owned());
        } else {
            let rows = explained
                .checked
                .contributions
                .iter()
                .map(|(policy, brings)| (anstyle::Style::new(), [policy.clone(), brings.join("; ")]));
            lines.extend(table(["POLICY", "CONTRIBUTES"], rows));
        }
        lines.push(String::new());
        lines.extend(node_table(&explained.nodes));
        let stay = |seconds: Option<i64>| seconds.map_or("for ever".to_owned(), |seconds| format!("for {seconds}s"));
        lines.extend([
            String::new(),
            format!(
                "It fits {} of {}.",
                explained.nodes.iter().filter(|node| node.fits).count(),
                counted(explained.nodes.len(), "node")
            ),
            format!(
                "It survives a not-ready node {}, and an unreachable one {}.",
                stay(explained.not_ready_seconds),
                stay(explained.unreachable_seconds)
            ),
            format!(
                "Its priority is {}, and it {} preempt.",
                explained.priority,
                if explained.may_preempt { "may" } else { "may not" }
            ),
            String::new(),
        ]);
    }
    lines.push(format!("Not modelled: {}.", fit::NOT_MODELLED));
    output::lines(lines)
}

/// Nodes with the same story share a row, those that fit first.
fn node_table(nodes: &[NodeFit]) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        groups
            .entry((!node.fits, if node.fits { &node.notes } else { &node.reasons }))
            .or_default()
            .push(&node.name);
    }
    let rows = groups.into_iter().map(|((is_shut, why), names)| {
        let more = if names.len() > 2 {
            format!(" +{}", names.len() - 2)
        } else {
            String::new()
        };
        let (style, verdict) = if is_shut { (BAD, "no") } else { (GOOD, "yes") };
        (
            style,
            [
                verdict.to_owned(),
                format!("{}{more}", listing(names.iter().take(2))),
                why.join("; "),
            ],
        )
    });
    table(["FITS", "NODES", "WHY"], rows)
}
