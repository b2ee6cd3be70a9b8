//! `usher explain`.

use std::path::PathBuf;

use anyhow::Context;

use super::{
    render::{
        explain::report,
        output::{Format, Report},
    },
    state::{StateArgs, runtime},
};
use crate::{
    analysis::{
        InventoryKind,
        check::{checked::Checked, manifest::check_manifest},
        explain::node_fitter::NodeFitter,
    },
    forecast::RunningPod,
    objects::{ApiKind, PodCarrier, parse},
    operations::tenant::Tenant,
    place::Place,
    source::load::{manifests::Manifests, target, wanted::Wanted},
};

/// Show which nodes a pod can land on, and why not the others
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher explain -n shop pod/web-0
  usher explain -n shop deploy/web
  usher explain -n shop deployment.yaml
  usher explain --from dump.json -o json job.yaml")]
pub struct Args {
    /// Manifests (`-` is standard input), or one pod or workload of the cluster, such as pod/NAME or deploy/NAME
    #[arg(required = true, value_name = "PATH|pod/NAME")]
    targets: Vec<PathBuf>,
    /// The object's namespace, or that of objects that name none [default: the context's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub fn run(args: &Args, source: &StateArgs) -> anyhow::Result<Report> {
    let target = target::named_by(&args.targets, args.namespace.as_deref())?;
    let mut manifests = Manifests::read(if target.is_some() { &[] } else { &args.targets })?;
    let own = manifests
        .workloads
        .iter()
        .map(|(manifest, _)| Some(manifest.namespace("")).filter(|name| !name.is_empty()));
    let own = own
        .chain(target.map(|_| None))
        .map(|name| name.or(args.namespace.as_deref()));
    let stock = [
        InventoryKind::Pods,
        InventoryKind::Volumes,
        InventoryKind::LimitRanges,
        InventoryKind::NodeGroups,
        InventoryKind::Workloads,
    ];
    // Only a stored object has an owner or a status.
    let stock = &stock[..stock.len() - usize::from(target.is_none())];
    let wanted = Wanted {
        target,
        tenant_of: Some(own.collect()),
        may_lack_crds: false,
        ..Wanted::with(stock)
    };
    let runtime = runtime()?;
    let cluster = source
        .from
        .is_empty()
        .then(|| runtime.block_on(source.connect()))
        .transpose()?;
    let mut state = match &cluster {
        Some(cluster) => runtime.block_on(source.read(cluster, &wanted))?,
        None => source.load(&wanted)?,
    };
    let namespace = &args.namespace.clone().unwrap_or(state.default_namespace.clone());
    let mut stored_pod = None;
    if let Some(target) = target {
        let missing = || {
            format!(
                "there is no {} {:?} in namespace {namespace:?}; name its namespace with -n",
                target.kind.name.to_lowercase(),
                target.name
            )
        };
        let json = state.target.take().with_context(missing)?;
        if target.kind == ApiKind::POD {
            stored_pod = Some(json);
        } else {
            manifests = Manifests::of_stored(&json)?;
        }
    }
    let snapshot = manifests.add_companions(&mut state.store, namespace)?;
    let can_decide = ["placementpools", "placementpolicies", "namespaces"]
        .iter()
        .all(|plural| state.has_seen(plural));
    let tenant = cluster.as_ref().filter(|_| !can_decide).map(|cluster| Tenant {
        cluster,
        runtime: &runtime,
    });
    let scene = NodeFitter::new(&snapshot, &state);

    let mut results = Vec::new();
    for (manifest, document) in &manifests.workloads {
        let mut checked: Checked = match &tenant {
            Some(tenant) => tenant.try_out(manifest.subject(namespace), manifest.source(), manifest.is_daemon_set())?,
            None => check_manifest(&snapshot, manifest, namespace, false, document.locator())?,
        };
        for violation in checked.violations.iter_mut().filter(|_| target.is_some()) {
            violation.place = Place::default();
        }
        let is_as_written = tenant.is_some() && checked.allowed != Some(true);
        let mut explained = scene.explain_new(checked, manifest)?;
        if target.is_some() && manifest.is_daemon_set() && tenant.is_none() {
            scene.compare_stored_template(&mut explained, &manifest.pod);
        }
        if is_as_written {
            explained.tenure = None;
            explained.not_modelled.insert(0, "what admission would add to it");
        }
        results.push(explained);
    }
    if let Some(json) = &stored_pod {
        let mut running: RunningPod = parse(json)?;
        running.move_to(namespace);
        let checked = match &tenant {
            Some(tenant) => tenant.try_out(
                running.reference(),
                (json, PodCarrier::Pod),
                running.pod.claims_to_be_daemon,
            )?,
            None => scene.check_replacement(&running),
        };
        results.push(scene.explain_existing(checked, running, json)?);
    }
    manifests.remark_on_skipped();
    manifests.notices.iter().for_each(|notice| notice.remark(false));

    report(args.output, results, &state)
}
