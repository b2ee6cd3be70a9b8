//! One pod's affinity, anti-affinity and spread, against the pods on the nodes. It follows them as they move.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;

use super::{occupant::Occupant, reasons::Misfit};
use crate::{
    forecast::{PeerRules, PodTerm, Spread},
    matching::{Relation, Requirement, tolerates},
    objects::{Node, Pod, Scheduling},
    snapshot::Snapshot,
};

/// Pods by the value that their node has for a topology key. A value with none has no entry.
#[derive(Default)]
pub struct Domains<'a>(HashMap<&'a str, i32>);

pub struct PeerCounts<'a> {
    namespace: String,
    rules: Arc<PeerRules>,
    scheduling: Scheduling,
    affinity: Vec<Domains<'a>>,
    /// The same for pods that are being deleted, or are yet to be bound.
    passing_affinity: Vec<Domains<'a>>,
    anti_affinity: Vec<Domains<'a>>,
    spread: Vec<Skew<'a>>,
}

#[derive(Default)]
struct Skew<'a> {
    pods: Domains<'a>,
    /// How many domains have each number of pods, but for none.
    histogram: BTreeMap<i32, i32>,
    all_domains: usize,
}

impl<'a> Domains<'a> {
    pub fn at(&self, node: &Node, key: &str) -> i32 {
        node.labels
            .get(key)
            .and_then(|value| self.0.get(value))
            .copied()
            .unwrap_or(0)
    }

    pub fn change(&mut self, node: &'a Node, key: &str, by: i32) {
        let Some(value) = node.labels.get(key) else { return };
        let count = self.0.entry(value).or_default();
        *count += by;
        if *count == 0 {
            self.0.remove(value);
        }
    }

    pub fn requirement(&self, key: &str, relation: Relation) -> Requirement {
        Requirement::new(key, relation, self.0.keys().map(|&value| value.into()).collect())
    }
}

impl<'a> Skew<'a> {
    fn change(&mut self, node: &'a Node, key: &str, by: i32) {
        let before = self.pods.at(node, key);
        self.pods.change(node, key, by);
        for (count, domains) in [(before, -1), (before + by, 1)] {
            *self.histogram.entry(count).or_default() += domains;
        }
        self.histogram.retain(|&count, domains| count > 0 && *domains > 0);
    }

    /// The most pods that a domain may have before it takes this one.
    fn most(&self, spread: &Spread, counts_itself: bool) -> i32 {
        let has_empty_domain = self.pods.0.len() < self.all_domains || self.all_domains < spread.min_domains;
        let least = match self.histogram.first_key_value() {
            Some((&count, _)) if !has_empty_domain => count,
            _ => 0,
        };
        least.saturating_add(spread.max_skew) - i32::from(counts_itself)
    }
}

/// Whether the node's pods count for the constraint, and its value as a domain.
pub fn is_eligible(rules: &PeerRules, spread: &Spread, pod: &Scheduling, node: &Node) -> bool {
    rules
        .spread
        .iter()
        .all(|any| node.labels.contains_key(&any.term.topology_key))
        && (!spread.honours_affinity || pod.selects(&node.name, &node.labels))
        && (!spread.honours_taints
            || node
                .taints
                .iter()
                .all(|taint| !taint.is_blocking() || tolerates(&pod.tolerations, taint)))
}

impl<'a> PeerCounts<'a> {
    /// `all_domains` has the number of domains for each constraint of spread.
    pub fn new(pod: &Pod, rules: &Arc<PeerRules>, all_domains: Vec<usize>) -> Self {
        let for_each = |terms: &[PodTerm]| terms.iter().map(|_| Domains::default()).collect();
        Self {
            namespace: pod.namespace.clone(),
            rules: rules.clone(),
            scheduling: pod.scheduling.clone(),
            affinity: for_each(&rules.affinity),
            passing_affinity: for_each(&rules.affinity),
            anti_affinity: for_each(&rules.anti_affinity),
            spread: all_domains
                .into_iter()
                .map(|all_domains| Skew {
                    all_domains,
                    ..Skew::default()
                })
                .collect(),
        }
    }

    pub fn is_for(&self, pod: &Pod, rules: &PeerRules) -> bool {
        self.namespace == pod.namespace && *self.rules == *rules && self.scheduling == pod.scheduling
    }

    pub fn count(&mut self, other: &Occupant<'_>, node: &'a Node, by: i32, snapshot: &Snapshot) {
        let (rules, matches) = (&self.rules, |term: &PodTerm| {
            term.matches(&self.namespace, other.identity(), snapshot)
        });
        // One and the same pod must meet all the terms of affinity.
        if rules.affinity.iter().all(matches) && !other.is_nominated {
            let counts = if other.is_terminating {
                &mut self.passing_affinity
            } else {
                &mut self.affinity
            };
            for (term, domains) in rules.affinity.iter().zip(counts) {
                domains.change(node, &term.topology_key, by);
            }
        }
        for (term, domains) in rules.anti_affinity.iter().zip(&mut self.anti_affinity) {
            if matches(term) {
                domains.change(node, &term.topology_key, by);
            }
        }
        for (spread, skew) in rules.spread.iter().zip(&mut self.spread) {
            // The scheduler counts no pod for an empty selector.
            let selects_some = spread
                .term
                .selector
                .as_ref()
                .is_some_and(|selector| !selector.0.is_empty());
            if selects_some
                && !other.is_terminating
                && matches(&spread.term)
                && is_eligible(rules, spread, &self.scheduling, node)
            {
                skew.change(node, &spread.term.topology_key, by);
            }
        }
    }

    fn matches_itself(&self, term: &PodTerm, pod: &Pod, snapshot: &Snapshot) -> bool {
        term.matches(&self.namespace, (&pod.namespace, &pod.labels), snapshot)
    }

    /// The first of a set of pods that want to be together may go anywhere.
    fn is_first(&self, pod: &Pod, snapshot: &Snapshot) -> bool {
        self.affinity
            .iter()
            .chain(&self.passing_affinity)
            .all(|domains| domains.0.is_empty())
            && self
                .rules
                .affinity
                .iter()
                .all(|term| self.matches_itself(term, pod, snapshot))
    }

    /// With `must_last`, a pod that is being deleted meets no affinity.
    pub fn misfit(&self, pod: &Pod, node: &Node, must_last: bool, snapshot: &Snapshot) -> Option<Misfit> {
        for (position, PodTerm { topology_key: key, .. }) in self.rules.affinity.iter().enumerate() {
            let is_met = self.affinity[position].at(node, key) > 0
                || (!must_last && self.passing_affinity[position].at(node, key) > 0);
            let may_start_set = || node.labels.contains_key(key) && self.is_first(pod, snapshot);
            if !is_met && !may_start_set() {
                return Some(Misfit::PodAffinity(key.clone()));
            }
        }
        for (PodTerm { topology_key: key, .. }, domains) in self.rules.anti_affinity.iter().zip(&self.anti_affinity) {
            if domains.at(node, key) > 0 {
                return Some(Misfit::PodAntiAffinity(key.clone()));
            }
        }
        for (spread, skew) in self.rules.spread.iter().zip(&self.spread) {
            let key = &spread.term.topology_key;
            if !node.labels.contains_key(key) {
                return Some(Misfit::NoTopologyKey(key.clone()));
            }
            if skew.pods.at(node, key) > skew.most(spread, self.matches_itself(&spread.term, pod, snapshot)) {
                return Some(Misfit::Skew(key.clone(), spread.max_skew));
            }
        }
        None
    }

    /// What a node that is yet to be made must meet. Its hostname is new, so no pod is beside it there.
    pub fn for_new_node(&self, pod: &Pod, snapshot: &Snapshot) -> Vec<Requirement> {
        let mut all = Vec::new();
        if !self.is_first(pod, snapshot) {
            all.extend(
                self.rules
                    .affinity
                    .iter()
                    .zip(&self.affinity)
                    .map(|(term, domains)| domains.requirement(&term.topology_key, Relation::In)),
            );
        }
        for (PodTerm { topology_key: key, .. }, domains) in self.rules.anti_affinity.iter().zip(&self.anti_affinity) {
            if key != Node::HOSTNAME_LABEL {
                all.push(domains.requirement(key, Relation::NotIn));
            }
        }
        for (spread, skew) in self.rules.spread.iter().zip(&self.spread) {
            let (key, most) = (
                &spread.term.topology_key,
                skew.most(spread, self.matches_itself(&spread.term, pod, snapshot)),
            );
            if key != Node::HOSTNAME_LABEL {
                let full = skew
                    .pods
                    .0
                    .iter()
                    .filter(|&(_, &count)| count > most)
                    .map(|(&value, _)| value.into());
                all.extend([
                    Requirement::new(key, Relation::Exists, Vec::new()),
                    Requirement::new(key, Relation::NotIn, full.collect()),
                ]);
            }
        }
        all
    }
}
