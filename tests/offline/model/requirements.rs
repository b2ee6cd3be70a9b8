//! The rules of "A runtime class and a scheduler".

use serde_json::{Value, json};

use super::{
    Entry, Model, in_selector, is_enforced,
    partitions::is_whole,
    taints::{opens, taints_of, tolerations_of},
};
use crate::support::{
    items,
    universe::{ANY_NODE, VALUES},
};

const SCHEDULER: &str = VALUES[1].0;

fn lies_within(inner: &Value, outer: &Value) -> bool {
    let mut nodes = ANY_NODE.iter().filter(|node| in_selector(inner, node)).peekable();
    nodes.peek().is_some() && nodes.all(|node| in_selector(outer, node))
}

fn object_of(pool: &Value) -> &Value {
    if pool["partOf"].is_null() {
        &pool["metadata"]["name"]
    } else {
        &pool["partOf"]
    }
}

fn fill_in(values: &mut Value, more: &Value) {
    for (field, _) in VALUES {
        if values[field].is_null() {
            values[field] = more[field].clone();
        }
    }
}

impl<'a> Model<'a> {
    /// The guarded pools with a requirement. A partitioned one is there as a whole.
    fn requiring(&self) -> impl Iterator<Item = &'a Value> {
        let wholes = self
            .world
            .divided
            .iter()
            .filter(|pool| pool["partOf"].is_null() || is_whole(pool));
        wholes.filter(|pool| !pool["spec"]["requires"].is_null() && !taints_of(pool).is_empty())
    }

    fn asked_by(&self, pool: &Value) -> Value {
        let mut asked = json!({});
        if is_enforced(&pool["spec"]) {
            fill_in(&mut asked, &pool["spec"]["requires"]);
        }
        let is_its_helper = |own: &Entry<'_>| {
            own.is_for_helper
                && (object_of(own.pool) == object_of(pool)
                    || (lies_within(own.pool, pool)
                        && self
                            .granted
                            .iter()
                            .all(|other| object_of(other.pool) != object_of(pool))))
        };
        if !asked[SCHEDULER].is_null() && (self.world.is_daemon || self.granted.iter().any(is_its_helper)) {
            asked[SCHEDULER].take();
        }
        asked
    }

    fn asked_on_nodes_of(&self, pool: &Value) -> Value {
        let mut asked = self.asked_by(pool);
        for outer in self.requiring().filter(|outer| {
            object_of(outer) != object_of(pool) && opens(&tolerations_of(pool), outer) && lies_within(pool, outer)
        }) {
            fill_in(&mut asked, &self.asked_by(outer));
        }
        asked
    }

    fn meets(&self, values: &Value, asked: &Value) -> bool {
        VALUES
            .iter()
            .all(|(field, _)| asked[field].is_null() || asked[field] == values[field])
            && (asked[SCHEDULER].is_null() || self.world.pod["spec"]["nodeName"].is_null())
    }

    /// The chosen pools that the pod's own selector leaves it, or else all that it is confined to, as they are listed.
    fn setting_values(&self) -> Vec<&'a Value> {
        let chosen = self.before_requirements();
        let all: Vec<_> = self
            .entries
            .iter()
            .map(|entry| entry.pool)
            .filter(|&pool| chosen.iter().any(|(entry, _)| entry.pool == pool))
            .collect();
        let left: Vec<_> = all.iter().copied().filter(|pool| self.leaves(pool)).collect();
        if left.is_empty() && (self.is_confined() || self.world.is_daemon) {
            all
        } else {
            left
        }
    }

    /// The pod's own, and then those of each pool in turn that it could have with them.
    pub fn values(&self) -> Value {
        let mut values = json!({});
        fill_in(&mut values, &self.world.pod["spec"]);
        let mut setting = self.setting_values();
        let selected = self.world.allowed_nodes();
        let is_selected = |pool: &&Value| !selected.is_empty() && selected.iter().all(|node| in_selector(pool, node));
        if setting.iter().any(is_selected) {
            setting.retain(is_selected);
        }
        for asked in setting.into_iter().map(|pool| self.asked_on_nodes_of(pool)) {
            let mut with_it = values.clone();
            fill_in(&mut with_it, &asked);
            if self.meets(&with_it, &asked) {
                values = with_it;
            }
        }
        values
    }

    pub(super) fn has_requirements(&self) -> bool {
        self.world.pools.iter().any(|pool| !pool["spec"]["requires"].is_null())
    }

    pub(super) fn can_go_to(&self, pool: &Value) -> bool {
        self.setting_values().is_empty() || self.meets(&self.values(), &self.asked_on_nodes_of(pool))
    }

    /// It has chosen pools, and can go to none of them.
    pub fn is_left_no_pool(&self) -> bool {
        self.has_requirements() && {
            let pools = self.setting_values();
            !pools.is_empty() && !pools.iter().any(|pool| self.can_go_to(pool))
        }
    }

    /// The guarded pools that a pod with this spec may not use.
    pub fn unmet(&self, spec: &Value) -> Vec<&'a Value> {
        self.requiring()
            .filter(|pool| !self.meets(spec, &self.asked_by(pool)))
            .collect()
    }

    pub(super) fn fenced_for_requirement(&self, admitted: &Value) -> Vec<&'a Value> {
        let in_time = [items(&admitted["spec"]["tolerations"]), &self.for_gpu()].concat();
        let mut pools = self.unmet(&admitted["spec"]);
        pools.retain(|pool| opens(&in_time, pool) && opens(&self.entitled_through(self.granted.clone()), pool));
        pools
    }
}
