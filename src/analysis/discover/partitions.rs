//! Replaces pools that differ only in one value with one partitioned pool, and their policies with one.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{draft::Draft, pools::Found, proposal::Proposal};
use crate::{
    matching::Taint,
    objects::{Namespace, Node},
    snapshot::{Kind, Snapshot},
    text::listing,
};

/// Two pools are as easily read as a partitioned one.
const FEWEST: usize = 3;
/// The most values that a selector's expression takes.
const MAX_VALUES: usize = 256;

type Drafts<'a> = BTreeMap<&'a str, Draft>;

/// How a namespace uses a pool.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    is_opt_in: bool,
    is_without_request: bool,
    is_loose: bool,
}

impl Use {
    pub fn of(draft: &Draft, pool: usize) -> Self {
        Self {
            is_opt_in: draft.opt_in.contains(&pool),
            is_without_request: draft.without_request.contains(&pool),
            is_loose: draft.is_loose,
        }
    }

    pub fn entry(self, mut named: Value) -> Value {
        for (field, is_set) in [("optIn", self.is_opt_in), ("withoutRequest", self.is_without_request)] {
            if is_set {
                named[field] = json!(true);
            }
        }
        named
    }
}

/// Pools with the same taints, but for the value of one.
struct Family<'a> {
    /// That one has no value here.
    taints: Vec<Taint>,
    key: &'a str,
    values: BTreeMap<usize, &'a str>,
}

/// Takes what a shared policy grants out of the drafts. Returns the entries for the partitions that stay in one.
pub fn merge<'n>(
    snapshot: &Snapshot,
    pools: &[Found<'_>],
    drafts: &mut Drafts<'n>,
    proposal: &mut Proposal,
) -> HashMap<(&'n str, usize), Value> {
    let (mut own_entries, mut merged) = (HashMap::default(), BTreeSet::new());
    for mut family in families(pools) {
        family.values.retain(|pool, _| !merged.contains(pool));
        if family.values.len() < FEWEST {
            continue;
        }
        let Some((label, selector)) = family.node_selector(snapshot, pools) else {
            continue;
        };
        let all_users = drafts
            .iter()
            .flat_map(|(&namespace, draft)| draft.pools().map(move |pool| (namespace, pool)));
        let users: Vec<_> = all_users.filter(|(_, pool)| family.values.contains_key(pool)).collect();
        let owner_label = family.namespace_label(snapshot, &users);
        if owner_label.is_none() && !users.is_empty() {
            proposal.comments.push(format!(
                "The pools with the taint {} differ only in its value. Give each namespace a label with its value, such as \
                 owner={}, and run discover again for one partitioned pool and one policy.",
                family.key, family.values[&users[0].1]
            ));
            continue;
        }
        let owner_label = owner_label.unwrap_or_default();
        let (owners, guests): (Vec<_>, Vec<_>) = users.into_iter().partition(|(namespace, pool)| {
            snapshot.namespace_or_bare(namespace).namespace.labels.get(&owner_label) == Some(family.values[pool])
        });
        // A namespace can be granted only its own partition, so a guest keeps the pool that it uses.
        let kept: BTreeSet<_> = guests.into_iter().map(|(_, pool)| pool).collect();
        proposal.remove_pools(
            &family
                .values
                .keys()
                .filter(|pool| !kept.contains(pool))
                .map(|&pool| &*pools[pool].name)
                .collect(),
        );
        merged.extend(family.values.keys().copied());

        let mut spec = json!({"mode": "Warn", "taints": family.taints, "nodeSelector": {"matchExpressions": [selector]}, "partition": {"nodeLabel": label, "taint": family.key}});
        if let Some(first) = family
            .values
            .keys()
            .next()
            .map(|&pool| &pools[pool])
            .filter(|pool| pool.is_reserved())
        {
            spec["reservedFor"] = json!({"resources": first.resources});
        }
        let comment = format!(
            "A partition for each value of the label {label}: {}.",
            listing(family.values.values())
        );
        let name = proposal.add(Kind::Pool, label.rsplit('/').next().unwrap_or_default(), spec, comment);
        let entry = json!({"name": name, "partitionFrom": {"namespaceLabel": owner_label}});
        own_entries.extend(owners.iter().map(|&owner| (owner, entry.clone())));
        if let Some(spec) = family.shared_policy(snapshot, pools, drafts, &owners, &owner_label, entry) {
            let comment = format!("Each namespace gets the partition that its label {owner_label} names.");
            proposal.add(Kind::Policy, &name, spec, comment);
        }
    }
    own_entries
}

/// The largest first.
fn families<'a>(pools: &'a [Found<'_>]) -> Vec<Family<'a>> {
    let mut alike = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (position, pool) in pools.iter().enumerate().filter(|(_, pool)| !pool.is_split) {
        for taint in pool.taints.iter().filter(|taint| !taint.value.is_empty()) {
            let mut taints = pool.taints.clone();
            for twin in taints
                .iter_mut()
                .filter(|twin| twin.key == taint.key && twin.value == taint.value)
            {
                twin.value.clear();
            }
            alike
                .entry((taints, &*taint.key, &pool.resources))
                .or_default()
                .insert(position, &*taint.value);
        }
    }
    let large = alike.into_iter().filter(|(_, values)| values.len() >= FEWEST);
    let mut families: Vec<_> = large
        .map(|((taints, key, _), values)| Family { taints, key, values })
        .collect();
    families.sort_by_key(|family| std::cmp::Reverse(family.values.len()));
    families
}

impl Family<'_> {
    /// The label that has the taint's value on every node, and a requirement that takes in no node without the taints.
    fn node_selector(&self, snapshot: &Snapshot, pools: &[Found<'_>]) -> Option<(String, Value)> {
        let named = self
            .values
            .iter()
            .flat_map(|(&pool, &value)| pools[pool].nodes.iter().map(move |&name| (name, value)));
        let nodes: Vec<_> = named
            .filter_map(|(name, value)| Some((snapshot.nodes.get(name)?, value)))
            .collect();
        let follows = |key: &&str| nodes.iter().all(|(node, value)| node.labels.get(key) == Some(value));
        let mut labels: Vec<_> = nodes.first()?.0.labels.keys().filter(follows).collect();
        // A provider's label is on the other groups' nodes too.
        labels.sort_by_key(|key| key.contains('/'));
        let values: BTreeSet<_> = self.values.values().copied().collect();
        labels.into_iter().find_map(|label| {
            let labelled = snapshot
                .nodes
                .values()
                .filter_map(|node| Some((node, node.labels.get(label)?)));
            let strays: Vec<_> = labelled
                .filter(|(node, value)| !self.is_on(node, value))
                .map(|(_, value)| value)
                .collect();
            let requirement = if strays.is_empty() {
                json!({"key": label, "operator": "Exists"})
            } else if values.len() <= MAX_VALUES && !strays.iter().any(|value| values.contains(value)) {
                json!({"key": label, "operator": "In", "values": values})
            } else {
                return None;
            };
            Some((label.to_owned(), requirement))
        })
    }

    fn is_on(&self, node: &Node, value: &str) -> bool {
        self.taints.iter().all(|taint| {
            let value = if taint.key == self.key { value } else { &taint.value };
            node.taints.contains(&Taint {
                value: value.to_owned(),
                ..taint.clone()
            })
        })
    }

    /// The label that most often has the value of the pool that a namespace uses.
    fn namespace_label(&self, snapshot: &Snapshot, users: &[(&str, usize)]) -> Option<String> {
        let mut counts = BTreeMap::<String, usize>::new();
        for (namespace, pool) in users {
            let state = snapshot.namespace_or_bare(namespace);
            for (key, _) in state
                .namespace
                .labels
                .iter()
                .filter(|(_, value)| *value == self.values[pool])
            {
                *counts.entry(key.to_owned()).or_default() += 1;
            }
        }
        let best = counts
            .into_iter()
            .max_by_key(|(key, count)| (*count, key != Namespace::NAME_LABEL));
        best.filter(|(_, count)| 2 * count >= users.len()).map(|(key, _)| key)
    }

    /// For the owners that use their partition in the commonest way.
    fn shared_policy(
        &self,
        snapshot: &Snapshot,
        pools: &[Found<'_>],
        drafts: &mut Drafts<'_>,
        owners: &[(&str, usize)],
        label: &str,
        entry: Value,
    ) -> Option<Value> {
        let mut by_use = BTreeMap::<_, Vec<_>>::new();
        for &(namespace, pool) in owners {
            let draft = &drafts[namespace];
            // Of two policies only the first's pools are chosen, so pools that are chosen together stay in one.
            let rivals = if draft.opt_in.contains(&pool) {
                &draft.opt_in
            } else {
                &draft.usual
            };
            if rivals
                .iter()
                .all(|&other| other == pool || pools[other].is_reserved() != pools[pool].is_reserved())
                && !(draft.has_fallback && draft.opt_in.contains(&pool))
            {
                by_use.entry(Use::of(draft, pool)).or_default().push((namespace, pool));
            }
        }
        let (common, members) = by_use.into_iter().max_by_key(|(_, members)| members.len())?;
        let names: BTreeSet<_> = members.iter().map(|(namespace, _)| *namespace).collect();
        let values: BTreeSet<_> = self.values.values().copied().collect();
        let would_be_harmed = |(namespace, draft): &(&&str, &Draft)| {
            let state = snapshot.namespace_or_bare(namespace);
            let is_in_use = draft.has_workloads || draft.pools().next().is_some();
            !names.contains(**namespace)
                && state
                    .namespace
                    .labels
                    .get(label)
                    .is_some_and(|value| is_in_use || !values.contains(value))
        };
        let left_out: Vec<_> = drafts
            .iter()
            .filter(would_be_harmed)
            .map(|(&namespace, _)| namespace)
            .collect();
        let scope = if label == Namespace::NAME_LABEL || left_out.len() > MAX_VALUES {
            json!({"namespaces": Some(&names).filter(|names| names.len() <= 1024)?})
        } else {
            let except = (!left_out.is_empty())
                .then(|| json!({"key": Namespace::NAME_LABEL, "operator": "NotIn", "values": left_out}));
            let expressions: Vec<_> = [json!({"key": label, "operator": "Exists"})]
                .into_iter()
                .chain(except)
                .collect();
            json!({"namespaceSelector": {"matchExpressions": expressions}})
        };
        for (namespace, pool) in members {
            let draft = drafts.get_mut(namespace)?;
            draft.usual.remove(&pool);
            draft.opt_in.remove(&pool);
        }
        let mut spec = json!({"mode": "Warn", "match": scope, "pools": [common.entry(entry)]});
        if common.is_loose {
            spec["attraction"] = json!("Preferred");
        }
        Some(spec)
    }
}
