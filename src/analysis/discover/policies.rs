//! Writes a policy for each namespace, from where its pods run and from its annotations.

use std::collections::{BTreeMap, BTreeSet, HashSet};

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
    matching::{Toleration, tolerates},
    objects::{Node, Pod},
    snapshot::{Kind, NamespaceDefaults, Snapshot},
};

pub fn of_namespaces<'a>(
    snapshot: &'a Snapshot,
    inventory: &Inventory,
    pools: &mut Vec<Found<'a>>,
    proposal: &mut Proposal,
) {
    let names = snapshot.namespaces.keys();
    let mut pods_of: BTreeMap<_, _> = names.map(|name| (name, Vec::new())).collect();
    for running in &inventory.pods {
        let node = snapshot.nodes.get(&running.pod.node_name);
        if role_of(running) == Role::Ordinary && node.is_some_and(|node| is_let_in_by_name(&running.pod, node)) {
            pods_of.entry(&running.pod.namespace).or_default().push(&running.pod);
        }
    }
    pods_of.retain(|namespace, _| !snapshot.options.is_exempt(namespace));
    let of_taints = pools.len();
    for (namespace, pods) in pods_of {
        let mut defaults = NamespaceDefaults::read(&snapshot.namespace_or_bare(namespace).namespace.annotations);
        for error in &defaults.errors {
            let comment = format!("Namespace {namespace:?} has an annotation that cannot be converted: {error}.");
            proposal.comments.push(comment);
        }
        // As a grant, a wildcard would open every pool.
        let keyless = defaults.default_tolerations.extract_if(.., |own| own.key.is_empty());
        if keyless.count() > 0 {
            proposal.comments.push(format!(
                "Namespace {namespace:?} gives its pods a toleration with no key, which is not converted. Grant it \
                 the pools that it needs, or exempt it."
            ));
        }
        let home = pool_for_selector(snapshot, namespace, &defaults, pools, proposal);
        let mut draft = Draft::from_pods(&pods, &pools[..of_taints]);
        draft.convert(&defaults, home, pools, of_taints);
        if let Some(spec) = draft.spec(namespace, pools, &defaults) {
            let comment = if home.is_none() && defaults.default_tolerations.is_empty() && defaults.whitelist.is_empty()
            {
                format!("Namespace {namespace}, from where its pods run.")
            } else {
                format!("Namespace {namespace}, from its annotations, which can go once this is enforced.")
            };
            proposal.add(Kind::Policy, namespace, spec, comment);
        }
    }
}

/// Where a wildcard let a pod land says nothing of where it belongs.
fn is_let_in_by_name(pod: &Pod, node: &Node) -> bool {
    let mut keyed = pod.scheduling.tolerations.clone();
    keyed.retain(|toleration| !toleration.key.is_empty());
    keyed == pod.scheduling.tolerations || lasting_taints(node).iter().all(|taint| tolerates(&keyed, taint))
}

/// The pool whose nodes the annotation selects, made new if there is none.
fn pool_for_selector<'a>(
    snapshot: &'a Snapshot,
    namespace: &str,
    defaults: &NamespaceDefaults,
    pools: &mut Vec<Found<'a>>,
    proposal: &mut Proposal,
) -> Option<usize> {
    let selector = &defaults.node_selector;
    if selector.is_empty() {
        return None;
    }
    let mut selected = snapshot.nodes_by_name();
    selected.retain(|node| node.labels.includes(selector));
    let nodes: HashSet<_> = selected.iter().map(|node| node.name.as_str()).collect();
    if let Some(same) = pools.iter().position(|pool| pool.nodes == nodes && !nodes.is_empty()) {
        return Some(same);
    }
    let mut taints = selected.first().map(|node| lasting_taints(node)).unwrap_or_default();
    taints.retain(|taint| {
        selected.iter().all(|node| node.taints.contains(taint)) && tolerates(&defaults.default_tolerations, taint)
    });
    let spec = json!({"mode": "Warn", "taints": taints, "nodeSelector": {"matchLabels": selector}});
    let comment = format!("The node-selector annotation of namespace {namespace}.");
    let name = proposal.add(Kind::Pool, &format!("{namespace}-nodes"), spec, comment);
    pools.push(Found {
        name,
        taints,
        nodes,
        is_reserved: false,
    });
    Some(pools.len() - 1)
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
        let mut draft = Self::default();
        let mut elsewhere = Vec::new();
        let mut is_mixed = false;
        for pod in pods {
            let pool = pools.iter().position(|pool| pool.nodes.contains(&*pod.node_name));
            match pool {
                _ if well_known::accelerators(pod.resources()).next().is_some() => draft.usual.extend(pool),
                Some(pool) if pools[pool].is_reserved => is_mixed = true,
                Some(pool) => draft.opt_in.extend([pool]),
                None => elsewhere.push(&pod.scheduling.tolerations),
            }
        }
        if draft.opt_in.len() == 1 && elsewhere.is_empty() && !is_mixed {
            draft.usual.append(&mut draft.opt_in);
        }
        for &pool in &draft.opt_in {
            draft.is_loose |= elsewhere.iter().any(|own| pools[pool].is_tolerated_by(own));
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
        let mut entries = Vec::new();
        let mut inject = defaults.default_tolerations.clone();
        for &pool in &self.usual {
            let Found { name, taints, .. } = &pools[pool];
            entries.push(json!({"name": name}));
            inject.retain(|own| own.seconds.is_some() || !taints.iter().any(|taint| own.tolerates(taint)));
        }
        for &pool in &self.opt_in {
            entries.push(json!({"name": pools[pool].name, "optIn": true}));
        }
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
