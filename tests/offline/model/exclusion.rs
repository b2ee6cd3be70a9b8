//! The pools and nodes that the pod must stay out of.

use serde_json::Value;

use super::{
    Model, in_selector,
    partitions::{is_part_of, is_whole},
    taints::{any_opens, has_taints_of, opens, opens_taint, taints_of},
};
use crate::support::items;

impl<'a> Model<'a> {
    /// The pools that keep others out, and that the pod is not granted.
    fn foreign(&self) -> Vec<&'a Value> {
        let mut pools = self.guarded.clone();
        pools.retain(|&pool| {
            self.granted
                .iter()
                .all(|entry| entry.pool != pool && !is_part_of(pool, entry.pool))
        });
        pools
    }

    /// Whether this one of the pod's tolerations helps to open a foreign pool, beyond what it is entitled to.
    pub(super) fn trespasses(&self, toleration: &Value, all: &[Value], pinned_to: Option<&Value>) -> bool {
        let with_additions = [all, &self.entitled_through(self.entries.clone())].concat();
        let entitled = self.entitled_through(self.granted.clone());
        let can_reach = |pool: &Value| {
            pinned_to.is_none_or(|node| {
                in_selector(pool, &node["metadata"]) || has_taints_of(items(&node["spec"]["taints"]), pool)
            })
        };
        let opened = self
            .foreign()
            .into_iter()
            .filter(|pool| opens(&with_additions, pool) && can_reach(pool));
        opened
            .flat_map(taints_of)
            .any(|taint| opens_taint(toleration, taint) && !any_opens(&entitled, taint))
    }

    pub(super) fn fenced(&self, admitted: &Value) -> Vec<&'a Value> {
        let in_time = [items(&admitted["spec"]["tolerations"]), &self.for_gpu()].concat();
        let (mut pools, narrower) = (self.foreign(), self.fenced_for_requirement(admitted));
        pools.retain(|pool| !narrower.iter().any(|other| other == pool || is_part_of(pool, other)));
        pools.retain(|pool| opens(&in_time, pool) && opens(&self.entitled_through(self.granted.clone()), pool));
        pools
    }

    /// Whether a node with this pool's taints is in a granted pool too. No affinity sees taints, so
    /// the selector decides.
    pub(super) fn is_shared(&self, pool: &Value, node: &Value) -> bool {
        let has_its_taints = |own: &Value| {
            // Two pools that are divided alike have the same taint values on any one node.
            if is_whole(own) && own["spec"]["partition"] == pool["spec"]["partition"] {
                let whole = self.world.divided.iter().find(|other| is_part_of(pool, other));
                has_taints_of(taints_of(own), whole.unwrap_or(pool))
            } else {
                has_taints_of(taints_of(own), pool)
            }
        };
        self.granted
            .iter()
            .any(|own| in_selector(own.pool, node) && has_its_taints(own.pool))
    }

    /// Guarantee 2 for one node.
    pub fn may_use(&self, node: &Value, taints: &Value) -> bool {
        let holds_it = |pool: &&Value| in_selector(pool, node) && has_taints_of(items(taints), pool);
        self.guarded
            .iter()
            .copied()
            .filter(holds_it)
            .all(|pool| self.is_shared(pool, node))
    }

    pub fn is_drifted(&self, node: &Value, taints: &Value) -> bool {
        self.guarded
            .iter()
            .any(|pool| in_selector(pool, node) && !has_taints_of(items(taints), pool))
    }
}
