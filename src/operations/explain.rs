//! Explains manifests, or one stored object, with as much of the state as the user may read.

use std::path::PathBuf;

use anyhow::bail;

use super::tenant::Tenant;
use crate::{
    analysis::{
        Unseen,
        check::{manifest::check_manifest, notice::Notice},
        explain::{explained::Explained, node_fitter::NodeFitter},
    },
    forecast::RunningPod,
    objects::{ApiKind, PodCarrier, parse},
    place::Place,
    source::load::{ClusterState, InventoryPart, Loader, Manifests, Reach, Target, Wanted},
};

pub struct Explanation {
    pub results: Vec<Explained>,
    pub notices: Vec<Notice>,
    pub unseen: Vec<Unseen>,
}

/// `arguments` are files, or one `pod/NAME` or the like.
pub async fn explain(loader: &Loader, arguments: &[PathBuf], namespace: Option<&str>) -> anyhow::Result<Explanation> {
    let is_namespace_given = namespace.is_some();
    let target = Target::named_by(arguments, namespace)?;
    let mut manifests = Manifests::read(
        if target.is_some() { &[] } else { arguments },
        &loader.excluded,
        Reach::Repository.unless_told(namespace),
    )?;
    let mut state = load(loader, &manifests, target, namespace).await?;
    let namespace = &namespace.unwrap_or(&state.default_namespace).to_owned();
    let mut stored_pod = None;
    if let Some(Target { kind, name, .. }) = target {
        let Some(json) = state.target.take() else {
            bail!(
                "there is no {} {name:?} in namespace {namespace:?}; name its namespace with -n",
                kind.name.to_lowercase()
            );
        };
        if kind == ApiKind::POD {
            stored_pod = Some(json);
        } else {
            manifests = Manifests::of_stored(&json)?;
        }
    }
    manifests.add_companions(&mut state.snapshot, &state.inventory.sources.limit_ranges, namespace);

    if is_namespace_given && state.inventory.has_seen(ApiKind::NAMESPACE) && !state.snapshot.namespaces.is_empty() {
        state.check_namespace(Some(namespace))?;
    }
    manifests.set_doubts_aside(&state.snapshot, namespace, is_namespace_given);
    let can_decide = [ApiKind::POOL, ApiKind::POLICY, ApiKind::NAMESPACE]
        .into_iter()
        .all(|kind| state.inventory.has_seen(kind));
    let tenant = if can_decide {
        None
    } else {
        Some(Tenant(
            loader
                .needed_cluster("you may not list the policies, so explain asks the cluster")
                .await?,
        ))
    };
    let mut fitter = NodeFitter::new(&state.snapshot, &state.inventory);
    let mut results = Vec::new();
    for (manifest, document) in &manifests.workloads {
        let mut checked = match &tenant {
            Some(tenant) => {
                tenant
                    .try_out(manifest.subject(namespace), manifest.source(), manifest.is_daemon_set())
                    .await?
            }
            None => check_manifest(&state.snapshot, manifest, namespace, false, document.locator())?,
        };
        // A stored object is in no file of the user's.
        if target.is_some() {
            for violation in &mut checked.violations {
                violation.place = Place::default();
            }
        }
        let is_as_written = tenant.is_some() && checked.allowed != Some(true);
        let mut explained = fitter.explain_new(checked, manifest)?;
        if target.is_some() && manifest.is_daemon_set() && tenant.is_none() {
            fitter.compare_stored_template(&mut explained, &manifest.pod);
        }
        if is_as_written {
            explained.tenure = None;
            explained
                .not_modelled
                .insert(0, "what admission would add to it".to_owned());
        }
        results.push(explained);
    }
    if let Some(json) = &stored_pod {
        let mut running: RunningPod = parse(json)?;
        running.move_to(namespace);
        let checked = match &tenant {
            Some(tenant) => {
                tenant
                    .try_out(
                        running.reference(),
                        (json, PodCarrier::Pod),
                        running.pod.claims_to_be_daemon,
                    )
                    .await?
            }
            None => fitter.check_replacement(&running),
        };
        results.push(fitter.explain_existing(checked, running, json)?);
    }
    manifests.remark_on_skipped(loader.reporter);
    Ok(Explanation {
        results,
        notices: manifests.notices,
        unseen: state.inventory.unseen,
    })
}

async fn load(
    loader: &Loader,
    manifests: &Manifests,
    target: Option<Target<'_>>,
    namespace: Option<&str>,
) -> anyhow::Result<ClusterState> {
    let mut parts = vec![
        InventoryPart::Pods,
        InventoryPart::Volumes,
        InventoryPart::LimitRanges,
        InventoryPart::Quotas,
        InventoryPart::VolumeLimits,
        InventoryPart::NodeGroups,
    ];
    let mut own_namespaces = Vec::new();
    for (manifest, _) in &manifests.workloads {
        own_namespaces.push(match manifest.namespace("") {
            "" => namespace,
            named => Some(named),
        });
    }
    if target.is_some() {
        // Only a stored object has an owner or a status.
        parts.push(InventoryPart::Workloads);
        own_namespaces.push(namespace);
    }
    loader
        .load(&Wanted {
            target,
            tenant_of: Some(own_namespaces),
            may_lack_crds: false,
            ..Wanted::of(&parts)
        })
        .await
}
