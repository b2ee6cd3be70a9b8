//! All pools, indexed so that a request's cost does not grow with their number.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};

use super::pool::{Need, Pool};
use crate::{
    api::Mode,
    matching::{
        Effect, Labels, Pattern, Taint, TolerationSet,
        index::{self, Condition, Index},
    },
    objects::Node,
};

#[derive(Debug, Default)]
pub struct Pools {
    /// Sorted by name.
    all: Vec<Arc<Pool>>,
    by_blocking_taints: Index,
    by_taints: Index,
    by_selector: Index,
    /// For each blocking taint, the first pool of each mode that has it.
    owners: HashMap<Taint, BTreeMap<Mode, usize>>,
    resources: Reservations,
    device_classes: Reservations,
    reserved_in_dry_runs: Vec<String>,
    /// The modes that some pool with a requirement is in, and the names that are required.
    requiring_modes: BTreeSet<Mode>,
    required_classes: HashSet<String>,
    required_schedulers: HashSet<String>,
    guarded_modes: BTreeSet<Mode>,
    enforced_taints: BTreeSet<(String, Effect)>,
    taint_keys: HashSet<String>,
    label_keys: HashSet<String>,
}

/// Each pattern, with the strictest mode among the pools that are reserved for it.
#[derive(Debug, Default)]
struct Reservations {
    all: Vec<(Pattern, Mode)>,
    index: Index,
    strictest: Option<Mode>,
}

impl Reservations {
    fn new(pools: &[Arc<Pool>], patterns_of: fn(&Pool) -> &[Pattern]) -> Self {
        let mut modes = BTreeMap::new();
        for pool in pools {
            for pattern in patterns_of(pool) {
                let strictest = modes.entry(pattern.clone()).or_insert(pool.mode);
                *strictest = pool.mode.min(*strictest);
            }
        }
        Self {
            index: Index::new(modes.keys().map(|pattern| vec![index::named([pattern])])),
            strictest: modes.values().copied().min(),
            all: modes.into_iter().collect(),
        }
    }

    fn iter(&self) -> impl Iterator<Item = (&Pattern, Mode)> {
        self.all.iter().map(|(pattern, mode)| (pattern, *mode))
    }
}

/// A pool with none of these taints is never found.
fn conditions<'a>(taints: impl Iterator<Item = &'a Taint>) -> Vec<Condition<'a>> {
    let all: Vec<_> = taints.map(|taint| vec![(&*taint.key, &*taint.value)]).collect();
    if all.is_empty() { vec![Vec::new()] } else { all }
}

impl Deref for Pools {
    type Target = [Arc<Pool>];

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl Pools {
    pub(super) fn new(all: Vec<Arc<Pool>>) -> Self {
        let selector = |pool| index::conditions_of(pool).collect();
        let mut pools = Self {
            by_blocking_taints: Index::new(all.iter().map(|pool| conditions(pool.blocking_taints()))),
            by_taints: Index::new(all.iter().map(|pool| conditions(pool.taints.iter()))),
            by_selector: Index::new(all.iter().map(|pool| selector(&pool.nodes.selector))),
            resources: Reservations::new(&all, |pool| &pool.resources),
            device_classes: Reservations::new(&all, |pool| &pool.device_classes),
            ..Self::default()
        };
        for (position, pool) in all.iter().enumerate() {
            for taint in pool.blocking_taints() {
                let owners = pools.owners.entry(taint.clone()).or_default();
                owners.entry(pool.mode).or_insert(position);
                pools.guarded_modes.insert(pool.mode);
                if pool.mode == Mode::Enforce {
                    pools.enforced_taints.insert((taint.key.clone(), taint.effect.clone()));
                }
            }
            if !pool.requires.is_empty() {
                pools.requiring_modes.insert(pool.mode);
                pools.required_classes.insert(pool.requires.runtime_class.clone());
                pools.required_schedulers.insert(pool.requires.scheduler.clone());
            }
            pools
                .taint_keys
                .extend(pool.taints.iter().map(|taint| taint.key.clone()));
            pools
                .label_keys
                .extend(pool.nodes.selector.0.iter().map(|r| r.key.to_string()));
        }
        let names: BTreeSet<_> = all
            .iter()
            .filter(|pool| pool.mode != Mode::Enforce)
            .flat_map(|pool| pool.resource_names())
            .collect();
        let names = names
            .into_iter()
            .filter(|name| pools.reservation(Need::of_resource(name)) != Some(Mode::Enforce));
        Self {
            all,
            reserved_in_dry_runs: names.collect(),
            ..pools
        }
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.all.binary_search_by(|pool| pool.name.as_str().cmp(name)).ok()
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Pool>> {
        self.position_of(name).map(|position| &self.all[position])
    }

    /// The guarded pools that count and that these tolerations open, by name. A partitioned pool is among
    /// them if they may open any partition.
    pub fn opened_by(&self, tolerations: &TolerationSet<'_>, counts: impl Fn(&Pool) -> bool) -> Vec<&Arc<Pool>> {
        // A key comes once for each of its effects, of which a pod can invent thousands.
        let wanted: HashSet<_> = tolerations.keys_and_values().collect();
        let positions = if wanted.iter().any(|(key, _)| key.is_empty()) {
            (0..self.all.len()).collect()
        } else {
            self.by_blocking_taints.candidates(wanted.into_iter())
        };
        let candidates = positions.into_iter().map(|position| &self.all[position]);
        candidates
            .filter(|pool| pool.is_guarded() && pool.is_opened_by(tolerations) && counts(pool))
            .collect()
    }

    /// The first pool that has this blocking taint of a node, among those whose mode counts.
    pub fn owner_of(&self, taint: &Taint, counts: impl Fn(Mode) -> bool) -> Option<&Arc<Pool>> {
        let first_with = |taint: &Taint| {
            let owners = self.owners.get(taint)?.iter();
            owners
                .filter(|(mode, _)| counts(**mode))
                .map(|(_, &position)| position)
                .min()
        };
        let position = first_with(taint).or_else(|| first_with(&Taint::bare(&taint.key, taint.effect.clone())))?;
        Some(&self.all[position])
    }

    /// The positions of the pools whose selector matches the node.
    pub fn selecting(&self, node: &Node) -> Vec<usize> {
        let mut positions = self.by_selector.candidates_for("", &node.labels);
        positions.retain(|&position| self.all[position].selects(node));
        positions
    }

    /// Every pool whose selector a node with some of these labels may match, and a few more.
    pub fn selected_by_some_of<'a>(&'a self, labels: &[(&str, &str)]) -> impl Iterator<Item = &'a Arc<Pool>> + use<'a> {
        let positions = self
            .by_selector
            .candidates(labels.iter().map(|&(key, value)| (key, Some(value))));
        positions.into_iter().map(|position| &self.all[position])
    }

    /// The positions of the pools that have taints, all of which are on the node.
    pub fn tainting(&self, node: &Node) -> Vec<usize> {
        let taints = node.taints.iter().map(|taint| (&*taint.key, Some(&*taint.value)));
        let mut positions = self.by_taints.candidates(taints);
        positions.retain(|&position| self.all[position].taints_are_on(node));
        positions
    }

    /// The guarded pools whose blocking taints are all on the node, whatever its labels.
    pub fn guarding<'a>(&'a self, node: &Node) -> impl Iterator<Item = &'a Arc<Pool>> {
        let taints = node.taints.iter().map(|taint| (&*taint.key, Some(&*taint.value)));
        let candidates = self
            .by_blocking_taints
            .candidates(taints)
            .into_iter()
            .map(|position| &self.all[position]);
        candidates.filter(|pool| pool.is_guarded() && pool.blocking_taints_are_on(node))
    }

    pub fn holding<'a>(&'a self, node: &Node) -> impl Iterator<Item = &'a Arc<Pool>> {
        let selecting = self.selecting(node).into_iter().map(|position| &self.all[position]);
        selecting.filter(|pool| pool.taints_are_on(node))
    }

    /// The strictest mode among the pools that are reserved for this, if any is.
    pub fn reservation(&self, need: Need<'_>) -> Option<Mode> {
        let (reservations, name) = match need {
            Need::Resource(name) => (&self.resources, name),
            Need::DeviceClass(name) => (&self.device_classes, name),
        };
        let candidates = reservations.index.candidates_for(name, &Labels::default());
        let candidates = candidates.into_iter().map(|position| &reservations.all[position]);
        candidates
            .filter(|(pattern, _)| pattern.matches(name))
            .map(|&(_, mode)| mode)
            .min()
    }

    /// The strictest mode among the pools that are reserved for a device class, if any is.
    pub fn device_reservation(&self) -> Option<Mode> {
        self.device_classes.strictest
    }

    /// Resources that only pools in `Warn` or `Audit` mode are reserved for.
    pub fn reserved_in_dry_runs(&self) -> &[String] {
        &self.reserved_in_dry_runs
    }

    pub fn reserved_resources(&self) -> impl Iterator<Item = (&Pattern, Mode)> {
        self.resources.iter()
    }

    pub fn reserved_device_classes(&self) -> impl Iterator<Item = (&Pattern, Mode)> {
        self.device_classes.iter()
    }

    /// The keys and effects of the blocking taints of the pools in `Enforce` mode.
    pub fn enforced_taints(&self) -> impl Iterator<Item = (&str, &Effect)> {
        self.enforced_taints.iter().map(|(key, effect)| (key.as_str(), effect))
    }

    /// The modes that some guarded pool is in.
    pub fn guarded_modes(&self) -> impl Iterator<Item = Mode> {
        self.guarded_modes.iter().copied()
    }

    pub fn requiring_modes(&self) -> impl Iterator<Item = Mode> {
        self.requiring_modes.iter().copied()
    }

    pub fn require_class(&self, name: &str) -> bool {
        self.required_classes.contains(name)
    }

    pub fn require_scheduler(&self, name: &str) -> bool {
        self.required_schedulers.contains(name)
    }

    pub fn uses_taint_key(&self, key: &str) -> bool {
        self.taint_keys.contains(key)
    }

    pub fn uses_label_key(&self, key: &str) -> bool {
        self.label_keys.contains(key)
    }
}
