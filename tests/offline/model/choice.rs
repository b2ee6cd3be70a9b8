//! Which of its granted pools the pod is sent to.

use serde_json::{Value, json};

use super::{
    Entry, Model, is_reserved,
    taints::{taints_apart, tolerates_each},
    tolerations_for,
};
use crate::support::{items, oracle, random::OS_LABEL};

impl<'a> Model<'a> {
    pub fn chosen(&self) -> Vec<Entry<'a>> {
        self.choice().0
    }

    /// The chosen pools, and whether the pod is confined to them.
    fn choice(&self) -> (Vec<Entry<'a>>, bool) {
        let choice = self.choice_for(self.needs_gpu());
        if choice.0.is_empty() && !self.insists_on_gpu() {
            return self.choice_for(false);
        }
        choice
    }

    fn choice_for(&self, needs_gpu: bool) -> (Vec<Entry<'a>>, bool) {
        let is_candidate = |entry: &Entry<'_>| is_reserved(entry.pool) == needs_gpu || entry.is_for_helper;
        let spreads = self.world.is_daemon && !needs_gpu;
        let mut usual =
            self.only(|entry| entry.is_opt_in && is_candidate(entry) && !spreads && self.opts_in_to(entry.pool));
        if usual.is_empty() {
            usual = self.only(|entry| !entry.is_opt_in && is_candidate(entry));
        }
        let mut policy = usual.first().map(|entry| entry.policy);
        let may_confine = policy.is_some() || needs_gpu;
        if spreads && policy.is_some() {
            let given = [tolerations_for(usual.clone()), self.injected()].concat();
            usual.extend(self.only(|entry| {
                let taints = Some(taints_apart(entry.pool, &given)).filter(|apart| !apart.is_empty());
                (entry.is_opt_in || is_reserved(entry.pool))
                    && tolerates_each(&self.own, &taints.unwrap_or_else(|| taints_apart(entry.pool, &[])))
            }));
        }
        let is_wished = |entry: &Entry<'_>| self.may_take_gpu() && is_reserved(entry.pool) && !entry.is_opt_in;
        let mut added =
            self.only(|entry| (self.selects(entry) && (!needs_gpu || is_candidate(entry))) || is_wished(entry));

        let os = &self.world.pod["spec"]["os"]["name"];
        let suits = |entry: &Entry<'_>| {
            let mut of_os = items(&entry.pool["spec"]["nodeSelector"]["matchExpressions"]).to_vec();
            of_os.retain(|requirement| requirement["key"] == OS_LABEL);
            oracle::meets(&json!(of_os), &json!({OS_LABEL: os}))
        };
        if !os.is_null()
            && usual
                .iter()
                .chain(&added)
                .any(|entry| suits(entry) && self.leaves(entry.pool))
        {
            usual.retain(suits);
            added.retain(suits);
        }
        if !spreads {
            policy = usual.first().map(|entry| entry.policy);
            usual.retain(|entry| policy.is_some_and(|first| std::ptr::eq(first, entry.policy)));
        }
        let policy = policy.or(added.first().map(|entry| entry.policy));
        let is_required = policy.is_some_and(|policy| policy["attraction"] == "Required");
        ([usual, added].concat(), may_confine && is_required)
    }

    /// The pools that the pod must run in. None, if it is not confined.
    pub fn confined_to(&self) -> Vec<&'a Value> {
        let (chosen, is_confined) = self.choice();
        chosen.iter().filter(|_| is_confined).map(|entry| entry.pool).collect()
    }

    /// The pools whose taints must not keep a GPU pod off a node of its chosen pool.
    pub fn companions(&self) -> Vec<Entry<'a>> {
        let has_gpu_pool = self.needs_gpu() && self.chosen().iter().any(|entry| is_reserved(entry.pool));
        self.only(|entry| has_gpu_pool && (!entry.is_opt_in || self.selects(entry)))
    }
}
