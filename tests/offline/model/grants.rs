//! What the pod needs and opts in to, and so which pools it is granted.

use serde_json::Value;

use super::{
    Entry, Model, in_selector, is_enforced, is_reserved,
    partitions::named_by,
    taints::{has_taints_of, taints_apart, tolerates_each},
};
use crate::support::{items, oracle, text, universe::GPU};

impl<'a> Model<'a> {
    pub(super) fn gpus(&self) -> &Value {
        &self.world.pod["spec"]["containers"][0]["resources"]["limits"][GPU]
    }

    pub(super) fn insists_on_gpu(&self) -> bool {
        self.gpus() == 1 && self.world.pools.iter().any(is_reserved)
    }

    /// A resource of the whole pod counts only where the pod can have a pool for it.
    pub(super) fn needs_gpu(&self) -> bool {
        let (of_enforced, of_others) = self.listed();
        let mut listed = of_enforced
            .iter()
            .chain(&of_others)
            .filter(|entry| is_reserved(entry.pool));
        self.insists_on_gpu()
            || (!self.world.pod["spec"]["resources"].is_null() && listed.any(|entry| self.leaves(entry.pool)))
    }

    /// The pod's claim takes a GPU or some other device.
    pub(super) fn may_take_gpu(&self) -> bool {
        !self.world.pod["spec"]["resourceClaims"].is_null()
    }

    /// The first entry for each pool of the enforced policies, and every entry of the others.
    pub(super) fn listed(&self) -> (Vec<Entry<'a>>, Vec<Entry<'a>>) {
        let (mut of_enforced, mut of_others) = (Vec::<Entry<'_>>::new(), Vec::new());
        for (rank, policy) in self.matching.iter().enumerate() {
            for listed in items(&policy["pools"]) {
                let Some(pool) = named_by(listed, &self.world.namespace_labels, &self.world.divided) else {
                    continue;
                };
                let entry = Entry {
                    pool,
                    is_opt_in: listed["optIn"] == true,
                    is_without_request: listed["withoutRequest"] == true && is_reserved(pool),
                    is_for_helper: false,
                    rank,
                };
                if !is_enforced(policy) {
                    of_others.push(entry);
                } else if of_enforced.iter().all(|earlier| earlier.pool != pool) {
                    of_enforced.push(entry);
                }
            }
        }
        (of_enforced, of_others)
    }

    pub(super) fn grant(&self, entry: Entry<'a>, may_help: bool) -> Option<Entry<'a>> {
        if !is_reserved(entry.pool) || self.world.is_daemon || self.needs_gpu() || self.may_take_gpu() {
            return Some(entry);
        }
        let is_helped = may_help && entry.is_without_request && (self.selects(&entry) || self.opts_in_to(entry.pool));
        is_helped.then_some(Entry {
            is_opt_in: true,
            is_for_helper: true,
            ..entry
        })
    }

    /// The nodes that exist and that the pod names, if it can go to no other.
    fn named_nodes(&self) -> Vec<&'a Value> {
        let terms = items(oracle::required_terms(&self.world.pod["spec"])).iter();
        let terms = terms.filter(|term| !term["matchExpressions"].is_null() || !term["matchFields"].is_null());
        let name_in = |term: &'a Value| {
            let field = &term["matchFields"][0];
            (field["operator"] == "In").then(|| text(&field["values"][0]))
        };
        let names: Option<Vec<_>> = self
            .world
            .pinned_to
            .map(|name| vec![name])
            .or_else(|| terms.map(name_in).collect());
        names
            .into_iter()
            .flatten()
            .filter_map(|name| self.world.node(name))
            .collect()
    }

    /// Whether the pod's own selector, affinity and named nodes leave it some node of the pool.
    pub(super) fn leaves(&self, pool: &Value) -> bool {
        let named = self.named_nodes();
        self.world.allowed_nodes().iter().any(|node| in_selector(pool, node))
            && (named.is_empty() || named.iter().any(|node| in_selector(pool, &node["metadata"])))
    }

    /// Whether the pod opts in by its selector or affinity, or by naming a node.
    pub(super) fn selects(&self, entry: &Entry<'_>) -> bool {
        if !entry.is_opt_in && !entry.is_without_request {
            return false;
        }
        let (allowed, pool) = (self.world.allowed_nodes(), entry.pool);
        let holds =
            |node: &&Value| in_selector(pool, &node["metadata"]) && has_taints_of(items(&node["spec"]["taints"]), pool);
        (!allowed.is_empty() && allowed.iter().all(|node| in_selector(pool, node)))
            || (!self.world.is_pinned_daemon() && self.named_nodes().iter().any(holds))
    }

    /// Whether it opts in by its tolerations.
    pub(super) fn opts_in_to(&self, pool: &Value) -> bool {
        let keyed: Vec<_> = self.own.iter().filter(|own| !own["key"].is_null()).cloned().collect();
        let anyway = self.entitled_through(self.only(|entry| !entry.is_opt_in));
        tolerates_each(&keyed, &taints_apart(pool, &anyway))
    }
}
