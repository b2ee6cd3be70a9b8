//! The violations that the pod deserves.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Model, from_kubernetes, in_selector, is_enforced, is_reserved,
    taints::{covers, identity, is_case_of, opens_taint, taints_of},
    tolerations_for,
};
use crate::support::{items, oracle, random::TAINTS, text, universe::ANY_NODE};

/// What a pod's own selector or affinity contradicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conflict {
    Namespace,
    Pools,
    Fence,
    Requirement,
}

/// A pod that is confined to no pool may go anywhere.
fn is_within(confined_to: &[&Value], node: &Value) -> bool {
    confined_to.is_empty() || confined_to.iter().any(|pool| in_selector(pool, node))
}

impl Model<'_> {
    fn passes_fences(&self, fenced: &[&Value], node: &Value) -> bool {
        fenced
            .iter()
            .all(|pool| !in_selector(pool, node) || self.is_shared(pool, node))
    }

    /// What leaves the pod none of these nodes, found by trying each.
    pub fn conflict(&self, admitted: &Value, nodes: &[Value]) -> Option<Conflict> {
        let mut sent = self.world.pod["spec"].clone();
        for (key, value) in self.world.annotations.node_selector.as_object().unwrap() {
            let own = &mut sent["nodeSelector"][key];
            if !own.is_null() && own != value {
                return Some(Conflict::Namespace);
            }
            *own = value.clone();
        }
        // The pin has replaced the affinity, so the pod is judged by its node.
        if self.world.is_pinned_daemon() || self.is_left_no_pool() {
            return None;
        }
        let (confined_to, fenced) = (self.confined_to(), self.fenced(admitted));
        let is_left = |node: &Value| is_within(&confined_to, node) && oracle::selects(&sent, node);
        if !confined_to.is_empty() && !nodes.iter().any(is_left) {
            return Some(Conflict::Pools);
        }
        if !fenced.is_empty()
            && !nodes
                .iter()
                .any(|node| is_left(node) && self.passes_fences(&fenced, node))
        {
            return Some(Conflict::Fence);
        }
        let unmet = self.fenced_for_requirement(admitted);
        let is_usable = |node| {
            is_left(node) && self.passes_fences(&fenced, node) && !unmet.iter().any(|pool| in_selector(pool, node))
        };
        (!unmet.is_empty() && !nodes.iter().any(is_usable)).then_some(Conflict::Requirement)
    }

    fn names_granted_taint(&self, toleration: &Value) -> bool {
        let mut taints = self.granted.iter().copied().flat_map(|entry| taints_of(entry.pool));
        taints.any(|taint| taint["key"] == toleration["key"] && opens_taint(toleration, taint))
    }

    fn is_too_long(&self, toleration: &Value) -> bool {
        !self.setting("/tolerations/maxSeconds").is_null()
            && toleration["effect"].is_null()
            && !self.world.is_daemon
            && !self.names_granted_taint(toleration)
            && !self
                .injected_by_policies()
                .iter()
                .any(|injected| identity(injected) == identity(toleration))
    }

    fn is_allowed(&self, toleration: &Value) -> bool {
        let is_in = |list: &[Value]| list.iter().any(|entry| covers(entry, toleration));
        let (allow, whitelist) = (self.setting("/tolerations/allow"), &self.world.annotations.whitelist);
        let is_of_other_key = !toleration["key"].is_null() && TAINTS.iter().all(|(key, ..)| toleration["key"] != *key);
        self.names_granted_taint(toleration)
            || is_of_other_key
            || from_kubernetes(self.world).any(|added| added == *toleration)
            || is_in(&self.world.of_runtime_class)
            || is_in(
                &[
                    tolerations_for(self.granted.clone()),
                    self.injected_by_policies(),
                    self.for_gpu(),
                ]
                .concat(),
            )
            || ((allow.is_null() || is_in(items(allow)))
                && (whitelist.is_empty() || is_in(whitelist) || is_in(&self.injected())))
    }

    /// The codes that the pod, as mutated, deserves to be denied with.
    pub fn deserved(&self, admitted: &Value) -> BTreeSet<&'static str> {
        let spec = &admitted["spec"];
        let all = items(&spec["tolerations"]);
        let (confined_to, fenced) = (self.confined_to(), self.fenced(admitted));
        let unmet = self.fenced_for_requirement(admitted);
        let is_constrained = !confined_to.is_empty() || !fenced.is_empty();
        let conflict = self.conflict(admitted, &ANY_NODE);

        let is_node_denied = !self.is_left_no_pool()
            && self.world.pinned_to.is_some_and(|name| match self.world.node(name) {
                None => is_constrained || !self.guarded.is_empty(),
                Some(node) => {
                    // A partitioned pool's taint belongs to it with any value, even one that its selector rules out.
                    let enforced = self.world.pools.iter().filter(|pool| is_enforced(&pool["spec"]));
                    let guarded: Vec<_> = enforced.flat_map(taints_of).collect();
                    let keeps_out = |taint: &Value| {
                        guarded.iter().any(|of_pool| is_case_of(taint, of_pool))
                            && !all.iter().any(|own| oracle::tolerates(own, taint))
                    };
                    items(&node["spec"]["taints"]).iter().any(keeps_out)
                        || !is_within(&confined_to, &node["metadata"])
                        || !self.passes_fences(&fenced, &node["metadata"])
                        || unmet.iter().any(|pool| in_selector(pool, &node["metadata"]))
                }
            });

        let lacks_gpu_pool = self.insists_on_gpu()
            && self.chosen().is_empty()
            && self
                .world
                .pools
                .iter()
                .any(|pool| is_reserved(pool) && is_enforced(&pool["spec"]))
            && !self.listed().1.iter().any(|entry| is_reserved(entry.pool));

        let named = self.world.node(text(&spec["nodeName"]));
        let (class, classes) = (text(&spec["priorityClassName"]), self.setting("/priorityClass/allow"));
        let is_class_denied = !classes.is_null()
            && !class.is_empty()
            && self.setting("/priorityClass/default") != class
            && !items(classes)
                .iter()
                .any(|pattern| class.starts_with(text(pattern).trim_end_matches('*')));

        let codes = [
            (
                "broad-toleration",
                self.broad() != "Allow" && all.iter().any(|own| self.is_over_broad(own)),
            ),
            (
                "pool-not-granted",
                all.iter().any(|own| self.trespasses(own, all, named)),
            ),
            ("toleration-not-allowed", !all.iter().all(|own| self.is_allowed(own))),
            ("toleration-too-long", all.iter().any(|own| self.is_too_long(own))),
            ("no-pool-for-resource", lacks_gpu_pool),
            (
                "conflicting-affinity",
                conflict.is_some_and(|conflict| conflict != Conflict::Requirement),
            ),
            (
                "requirement-not-met",
                self.is_left_no_pool() || conflict == Some(Conflict::Requirement),
            ),
            ("node-not-allowed", is_node_denied),
            ("priority-not-allowed", is_class_denied),
        ];
        codes
            .into_iter()
            .filter(|(_, applies)| *applies)
            .map(|(code, _)| code)
            .collect()
    }
}
