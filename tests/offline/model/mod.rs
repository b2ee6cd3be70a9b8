//! The rules of `docs/policies.md` and the pages beside it, written again in the plainest way.
//! Nothing here asks Usher.

pub mod choice;
pub mod denials;
mod exclusion;
mod grants;
pub mod partitions;
mod requirements;
pub mod taints;

use serde_json::{Value, json};

use self::{
    partitions::is_whole,
    taints::{covers, identity, taints_of, tolerations_of},
};
use crate::{
    support::{items, oracle, random::CORDON, universe::GPU},
    world::World,
};

/// What should happen to a world's pod in the namespace `home`.
pub struct Model<'a> {
    world: &'a World,
    /// The specs of the matching policies, first by precedence first.
    matching: Vec<&'a Value>,
    enforced: Vec<&'a Value>,
    /// The pod's tolerations, but for those that `broad: Remove` takes.
    pub own: Vec<Value>,
    /// By the enforced policies, and by all.
    entries: Vec<Entry<'a>>,
    granted: Vec<Entry<'a>>,
    /// The pools that keep others out.
    guarded: Vec<&'a Value>,
}

/// A pool as a policy lists it.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub pool: &'a Value,
    is_opt_in: bool,
    is_without_request: bool,
    is_for_helper: bool,
    /// The policy's place among those that match.
    rank: usize,
}

fn is_enforced(spec: &Value) -> bool {
    spec["mode"] == "Enforce"
}

fn is_reserved(pool: &Value) -> bool {
    !pool["spec"]["reservedFor"].is_null()
}

pub fn in_selector(pool: &Value, node: &Value) -> bool {
    oracle::meets(&pool["spec"]["nodeSelector"]["matchExpressions"], &node["labels"])
}

fn tolerations_for<'a>(entries: impl IntoIterator<Item = Entry<'a>>) -> Vec<Value> {
    entries
        .into_iter()
        .flat_map(|entry| tolerations_of(entry.pool))
        .collect()
}

/// Of the tolerations that Kubernetes gives the pod, those for a key of these worlds.
fn from_kubernetes(world: &World) -> impl Iterator<Item = Value> {
    let cordon = json!({"key": CORDON, "operator": "Exists", "effect": "NoSchedule"});
    world.is_daemon.then_some(cordon).into_iter()
}

impl<'a> Model<'a> {
    pub fn of(world: &'a World) -> Self {
        let mut model = Self::with_tolerations(world, items(&world.pod["spec"]["tolerations"]).to_vec());
        // What is removed no longer opts in, and that can make another toleration one too many.
        while model.broad() == "Remove" {
            let goes = |own: &Value| {
                model.is_over_broad(own) || (own["operator"] == "Exists" && model.trespasses(own, &model.own, None))
            };
            let kept: Vec<_> = model.own.iter().filter(|own| !goes(own)).cloned().collect();
            if kept == model.own {
                break;
            }
            model = Self::with_tolerations(world, kept);
        }
        // The class's toleration may have displaced those that Kubernetes gives the pod.
        if world.of_runtime_class.iter().any(|one| !model.own.contains(one)) {
            let mut own = model.own.clone();
            own.extend(from_kubernetes(world).filter(|added| !model.own.iter().any(|own| covers(own, added))));
            model = Self::with_tolerations(world, own);
        }
        model
    }

    pub fn with_tolerations(world: &'a World, own: Vec<Value>) -> Self {
        let left_out = if world.is_daemon { "Exclude" } else { "Only" };
        let mut matching: Vec<_> = world.policies.iter().map(|policy| &policy["spec"]).collect();
        matching.retain(|spec| spec["match"]["namespaces"][0] == "home" && spec["match"]["daemonSets"] != left_out);
        let labels = &world.pod["metadata"]["labels"];
        matching.retain(|spec| oracle::meets(&spec["match"]["podSelector"]["matchExpressions"], labels));
        matching.sort_by_key(|spec| -spec["precedence"].as_i64().unwrap());
        let enforced = matching.iter().copied().filter(|spec| is_enforced(spec)).collect();
        let mut guarded: Vec<_> = world.divided.iter().collect();
        guarded.retain(|pool| is_enforced(&pool["spec"]) && !taints_of(pool).is_empty() && !is_whole(pool));
        let mut model = Self {
            world,
            matching,
            enforced,
            own,
            entries: Vec::new(),
            granted: Vec::new(),
            guarded,
        };
        // The first round finds what the pod has anyway, and the second adds the pools of a helper.
        for may_help in [false, true] {
            let (of_enforced, of_others) = model.listed();
            let grant = |entries: Vec<Entry<'a>>| -> Vec<_> {
                entries
                    .into_iter()
                    .filter_map(|entry| model.grant(entry, may_help))
                    .collect()
            };
            let (entries, others) = (grant(of_enforced), grant(of_others));
            model.granted = [&entries[..], &others].concat();
            model.entries = entries;
        }
        model
    }

    /// The value from the first enforced policy that sets it.
    pub fn setting(&self, pointer: &str) -> &'a Value {
        let mut values = self.enforced.iter().filter_map(|spec| spec.pointer(pointer));
        values.find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    /// The spec of the policy that lists it.
    pub fn policy_of(&self, entry: &Entry<'_>) -> &'a Value {
        self.matching[entry.rank]
    }

    fn broad(&self) -> &str {
        let default = if self.enforced.is_empty() { "Allow" } else { "Deny" };
        self.setting("/tolerations/broad").as_str().unwrap_or(default)
    }

    fn only(&self, keep: impl Fn(&Entry<'a>) -> bool) -> Vec<Entry<'a>> {
        self.entries.iter().copied().filter(keep).collect()
    }

    pub fn injected_by_policies(&self) -> Vec<Value> {
        self.enforced
            .iter()
            .flat_map(|spec| items(&spec["tolerations"]["inject"]))
            .cloned()
            .collect()
    }

    pub fn injected(&self) -> Vec<Value> {
        let defaults = self.world.annotations.default_tolerations.iter();
        let kept = defaults.filter(|toleration| !toleration["key"].is_null() || self.broad() != "Remove");
        self.injected_by_policies().into_iter().chain(kept.cloned()).collect()
    }

    fn for_gpu(&self) -> Vec<Value> {
        let toleration = json!({"key": GPU, "operator": "Exists", "effect": "NoSchedule"});
        Vec::from_iter(self.gpus().as_i64().map(|_| toleration))
    }

    fn entitled_through(&self, entries: Vec<Entry<'_>>) -> Vec<Value> {
        [tolerations_for(entries), self.injected(), self.for_gpu()].concat()
    }

    fn is_over_broad(&self, toleration: &Value) -> bool {
        let is_injected = |injected: &Value| {
            identity(injected) == identity(toleration)
                && injected["tolerationSeconds"] == toleration["tolerationSeconds"]
                && toleration["fromTheFuture"].is_null()
        };
        toleration["key"].is_null() && !self.injected_by_policies().iter().any(is_injected)
    }
}
