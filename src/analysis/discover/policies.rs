//! Writes a policy for each namespace, from where its pods run and from its annotations.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{
    pools::{Found, lasting_taints},
    proposal::Proposal,
};
use crate::{
    analysis::{
        inventory::{Inventory, role_of},
        well_known,
    },
    decision::Role,
    matching::{Labels, Toleration, tolerates},
    objects::{Node, Pod, RunningPod, Scheduling},
    snapshot::{Kind, NamespaceDefaults, Snapshot},
};

pub fn of_namespaces<'a>(
    snapshot: &'a Snapshot,
    inventory: &Inventory,
    pools: &mut Vec<Found<'a>>,
    proposal: &mut Proposal,
) {
    let mut pods_of: BTreeMap<&str, Vec<&Pod>> = snapshot
        .namespaces
        .keys()
        .map(|name| (name.as_str(), Vec::new()))
        .collect();
    // Where a wildcard let a pod land says nothing of where it belongs.
    let is_telling = |running: &&RunningPod| {
        let has_wildcard = running
            .pod
            .scheduling
            .tolerations
            .iter()
            .any(|toleration| toleration.key.is_empty());
        let is_let_in_by_name = |node: &Arc<Node>| {
            let keyed = || {
                running
                    .pod
                    .scheduling
                    .tolerations
                    .iter()
                    .filter(|toleration| !toleration.key.is_empty())
            };
            lasting_taints(node)
                .iter()
                .all(|taint| keyed().any(|toleration| toleration.tolerates(taint)))
        };
        role_of(running) == Role::Ordinary
            && snapshot
                .nodes
                .get(&running.pod.node_name)
                .is_some_and(|node| !has_wildcard || is_let_in_by_name(node))
    };
    for running in inventory.pods.iter().filter(is_telling) {
        pods_of.entry(&running.pod.namespace).or_default().push(&running.pod);
    }
    let of_taints = pools.len();
    for (namespace, pods) in pods_of
        .into_iter()
        .filter(|(namespace, _)| !snapshot.options.is_exempt(namespace))
    {
        let mut defaults = NamespaceDefaults::read(&snapshot.namespace_or_bare(namespace).namespace.annotations);
        proposal.comments.extend(
            defaults
                .errors
                .iter()
                .map(|error| format!("Namespace {namespace:?} has an annotation that cannot be converted: {error}.")),
        );
        // As a grant, a wildcard would open every pool.
        if defaults
            .default_tolerations
            .extract_if(.., |toleration| toleration.key.is_empty())
            .count()
            > 0
        {
            proposal.comments.push(format!(
                "Namespace {namespace:?} gives its pods a toleration with no key, which is not converted. Grant it \
                 the pools that it needs, or exempt it."
            ));
        }
        let home = (!defaults.node_selector.is_empty())
            .then(|| pool_for_selector(snapshot, namespace, &defaults, pools, proposal));
        let mut draft = Draft::from_pods(&pods, &pools[..of_taints]);
        draft.convert(&defaults, home, pools, of_taints);
        if let Some(spec) = draft.spec(namespace, pools, &defaults) {
            let is_converted =
                home.is_some() || !defaults.default_tolerations.is_empty() || !defaults.whitelist.is_empty();
            let source = if is_converted {
                "its annotations, which can go once this is enforced"
            } else {
                "where its pods run"
            };
            proposal.add(
                Kind::Policy,
                namespace,
                spec,
                format!("Namespace {namespace}, from {source}."),
            );
        }
    }
}

/// The pool whose nodes the annotation selects, made new if there is none.
fn pool_for_selector<'a>(
    snapshot: &'a Snapshot,
    namespace: &str,
    defaults: &NamespaceDefaults,
    pools: &mut Vec<Found<'a>>,
    proposal: &mut Proposal,
) -> usize {
    let selector: &Labels = &defaults.node_selector;
    let scheduling = Scheduling {
        node_selector: selector.clone(),
        ..Scheduling::default()
    };
    let selected: Vec<_> = snapshot
        .nodes
        .values()
        .filter(|node| scheduling.selects(&node.name, &node.labels))
        .collect();
    let nodes: HashSet<_> = selected.iter().map(|node| node.name.as_str()).collect();
    if let Some(same) = pools.iter().position(|pool| pool.nodes == nodes && !nodes.is_empty()) {
        return same;
    }
    let mut taints = selected.first().map(|node| lasting_taints(node)).unwrap_or_default();
    taints.retain(|taint| {
        selected.iter().all(|node| node.taints.contains(taint)) && tolerates(&defaults.default_tolerations, taint)
    });
    let spec = json!({"mode": "Warn", "taints": taints, "nodeSelector": {"matchLabels": selector}});
    let name = proposal.add(
        Kind::Pool,
        &format!("{namespace}-nodes"),
        spec,
        format!("The node-selector annotation of namespace {namespace}."),
    );
    pools.push(Found {
        name,
        taints,
        nodes,
        is_reserved: false,
    });
    pools.len() - 1
}

/// Pools by their position among those found.
#[derive(Default)]
struct Draft {
    usual: BTreeSet<usize>,
    opt_in: BTreeSet<usize>,
    /// Some pod has a pool's toleration and runs elsewhere, so the pools must not confine.
    is_loose: bool,
}

impl Found<'_> {
    fn is_tolerated_by(&self, tolerations: &[Toleration]) -> bool {
        !self.taints.is_empty() && self.taints.iter().all(|taint| tolerates(tolerations, taint))
    }
}

impl Draft {
    /// Grants only the pools that pods run in. A toleration alone may be the very mistake to find.
    fn from_pods(pods: &[&Pod], pools: &[Found<'_>]) -> Self {
        let pool_of = |pod: &Pod| {
            pools
                .iter()
                .position(|pool| pool.nodes.contains(pod.node_name.as_str()))
        };
        let has_gpu = |pod: &Pod| well_known::accelerators(pod.resources()).next().is_some();
        let (with_gpus, plain): (Vec<&Pod>, Vec<&Pod>) = pods.iter().partition(|pod| has_gpu(pod));
        let homes: Vec<_> = plain
            .iter()
            .map(|pod| pool_of(pod).filter(|&pool| !pools[pool].is_reserved))
            .collect();

        let mut draft = Self {
            usual: with_gpus.iter().filter_map(|pod| pool_of(pod)).collect(),
            ..Self::default()
        };
        let used: BTreeSet<_> = homes.iter().flatten().copied().collect();
        if used.len() == 1 && homes.iter().all(Option::is_some) {
            draft.usual.extend(used);
        } else {
            let strays = |pod: &&Pod| {
                pool_of(pod).is_none()
                    && used
                        .iter()
                        .any(|&pool| pools[pool].is_tolerated_by(&pod.scheduling.tolerations))
            };
            draft.is_loose = plain.iter().any(strays);
            draft.opt_in = used;
        }
        draft
    }

    fn convert(&mut self, defaults: &NamespaceDefaults, home: Option<usize>, pools: &[Found<'_>], of_taints: usize) {
        let opened = (0..of_taints).filter(|&pool| pools[pool].is_tolerated_by(&defaults.default_tolerations));
        if let Some(home) = home {
            // The selector confined every pod, so it outweighs where they happen to run.
            self.usual.retain(|&pool| pools[pool].is_reserved);
            self.opt_in.clear();
            self.usual.insert(home);
            self.is_loose = false;
            if pools[home].taints.is_empty() {
                self.opt_in
                    .extend(opened.filter(|&pool| !pools[pool].nodes.is_disjoint(&pools[home].nodes)));
            }
        } else {
            for pool in opened {
                self.opt_in.remove(&pool);
                self.is_loose |= self.usual.insert(pool);
            }
        }
    }

    fn spec(&self, namespace: &str, pools: &[Found<'_>], defaults: &NamespaceDefaults) -> Option<Value> {
        let usual = self.usual.iter().map(|&pool| json!({"name": pools[pool].name}));
        let entries: Vec<_> = usual
            .chain(
                self.opt_in
                    .iter()
                    .map(|&pool| json!({"name": pools[pool].name, "optIn": true})),
            )
            .collect();
        let is_a_pools = |toleration: &&Toleration| {
            toleration.seconds.is_none()
                && self
                    .usual
                    .iter()
                    .flat_map(|&pool| &pools[pool].taints)
                    .any(|taint| toleration.tolerates(taint))
        };
        let inject: Vec<_> = defaults
            .default_tolerations
            .iter()
            .filter(|toleration| !is_a_pools(toleration))
            .collect();

        let mut spec = json!({"mode": "Warn", "match": {"namespaces": [namespace]}});
        if !entries.is_empty() {
            spec["pools"] = json!(entries);
        }
        if self.is_loose {
            spec["attraction"] = json!("Preferred");
        }
        if !inject.is_empty() {
            spec["tolerations"]["inject"] = json!(inject);
        }
        if !defaults.whitelist.is_empty() {
            spec["tolerations"]["allow"] = json!(defaults.whitelist);
        }
        (!entries.is_empty() || spec.get("tolerations").is_some()).then_some(spec)
    }
}
