//! What the pods on the nodes mean for one more: by its rules about them, and by their anti-affinity to it.

use foldhash::{HashMap, HashSet};

use super::{
    label_index::LabelIndex,
    node_index::NodeIndex,
    occupant::{Applicant, Occupant},
    peer_counts::{Domains, PeerCounts, is_eligible},
    reasons::Misfit,
};
use crate::{
    forecast::{PeerRules, PodTerm, Spread},
    matching::{Labels, Relation, Requirement, Term, Toleration},
    objects::{Node, Pod, Scheduling},
    snapshot::Snapshot,
};

pub struct Peers<'a> {
    snapshot: &'a Snapshot,
    /// The occupants so far, by their labels. It is filled only once some pod has a rule.
    pods: LabelIndex,
    indexed: usize,
    /// Each distinct term of the occupants' anti-affinity.
    repellers: Vec<Repeller<'a>>,
    repeller_of: HashMap<(&'a str, PodTerm), usize>,
    terms: LabelIndex,
    domain_counts: HashMap<DomainsKey, usize>,
    /// Of the last applicant. The next is often of the same workload, and then nothing is counted again.
    counts: Option<PeerCounts<'a>>,
    repelling: Vec<usize>,
}

struct Repeller<'a> {
    namespace: &'a str,
    term: PodTerm,
    holders: Domains<'a>,
}

/// All that decides which domains a constraint of spread has.
type DomainsKey = (
    Vec<String>,
    Option<(Labels, Option<Vec<Term>>)>,
    Option<Vec<Toleration>>,
);

impl<'a> Peers<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            pods: LabelIndex::default(),
            indexed: 0,
            repellers: Vec::new(),
            repeller_of: HashMap::default(),
            terms: LabelIndex::default(),
            domain_counts: HashMap::default(),
            counts: None,
            repelling: Vec::new(),
        }
    }

    /// `by` is 1 when the pod comes to the node, and -1 when it leaves.
    pub fn count(&mut self, occupant: &Occupant<'a>, node: &'a Node, by: i32) {
        if let Some(counts) = &mut self.counts {
            counts.count(occupant, node, by, self.snapshot);
        }
        for term in occupant.demands.peers.iter().flat_map(|rules| &rules.anti_affinity) {
            let namespace = if term.is_for_own_namespace() {
                occupant.namespace()
            } else {
                ""
            };
            let position = *self
                .repeller_of
                .entry((namespace, term.clone()))
                .or_insert(self.repellers.len());
            if position == self.repellers.len() {
                self.terms.file(self.terms.keys_of_term(namespace, term), position);
                self.repellers.push(Repeller {
                    namespace,
                    term: term.clone(),
                    holders: Domains::default(),
                });
            }
            self.repellers[position].holders.change(node, &term.topology_key, by);
        }
    }

    /// The questions that follow are about this pod.
    pub fn prepare(
        &mut self,
        Applicant { pod, demands, .. }: Applicant<'_>,
        occupants: &[Occupant<'a>],
        nodes: &NodeIndex<'a>,
    ) {
        self.repelling = self.terms.find(&self.terms.keys_of_pod(&pod.namespace, &pod.labels));
        self.repelling.retain(|&position| {
            let Repeller { namespace, term, .. } = &self.repellers[position];
            term.matches(namespace, (&pod.namespace, &pod.labels), self.snapshot)
        });
        let Some(rules) = &demands.peers else {
            self.counts = None;
            return;
        };
        if self.counts.as_ref().is_some_and(|counts| counts.is_for(pod, rules)) {
            return;
        }
        for (id, occupant) in occupants.iter().enumerate().skip(self.indexed) {
            self.pods
                .file(self.pods.keys_of_pod(occupant.namespace(), &occupant.labels), id);
        }
        self.indexed = occupants.len();
        let all_domains = rules
            .spread
            .iter()
            .map(|spread| self.domains_of(rules, spread, &pod.scheduling, nodes));
        let mut counts = PeerCounts::new(pod, rules, all_domains.collect());
        let terms = rules
            .affinity
            .iter()
            .take(1)
            .chain(&rules.anti_affinity)
            .chain(rules.spread.iter().map(|spread| &spread.term));
        let keys: Vec<_> = terms
            .flat_map(|term| self.pods.keys_of_term(&pod.namespace, term))
            .collect();
        for id in self.pods.find(&keys) {
            if let Some(node) = occupants[id].node {
                counts.count(&occupants[id], node, 1, self.snapshot);
            }
        }
        self.counts = Some(counts);
    }

    fn domains_of(&mut self, rules: &PeerRules, spread: &Spread, pod: &Scheduling, nodes: &NodeIndex<'a>) -> usize {
        let keys = [spread]
            .into_iter()
            .chain(&rules.spread)
            .map(|one| one.term.topology_key.clone());
        let key = (
            keys.collect(),
            spread
                .honours_affinity
                .then(|| (pod.node_selector.clone(), pod.required.clone())),
            spread.honours_taints.then(|| pod.tolerations.clone()),
        );
        *self.domain_counts.entry(key).or_insert_with(|| {
            let candidates = nodes.candidates(pod, spread.honours_affinity, spread.honours_taints);
            let eligible = candidates.filter(|node| is_eligible(rules, spread, pod, node));
            eligible
                .map(|node| node.labels.get(&spread.term.topology_key))
                .collect::<HashSet<_>>()
                .len()
        })
    }

    fn repelling(&self) -> impl Iterator<Item = (&String, &Domains<'a>)> {
        self.repelling
            .iter()
            .map(|&position| &self.repellers[position])
            .map(|one| (&one.term.topology_key, &one.holders))
    }

    pub fn misfit(&self, pod: &Pod, node: &Node, must_last: bool) -> Option<Misfit> {
        let of_own_rules = self
            .counts
            .as_ref()
            .and_then(|counts| counts.misfit(pod, node, must_last, self.snapshot));
        of_own_rules.or_else(|| {
            self.repelling()
                .find(|(key, holders)| holders.at(node, key) > 0)
                .map(|(key, _)| Misfit::Repelled(key.clone()))
        })
    }

    pub fn for_new_node(&self, pod: &Pod) -> Vec<Requirement> {
        let mut all = self
            .counts
            .as_ref()
            .map(|counts| counts.for_new_node(pod, self.snapshot))
            .unwrap_or_default();
        let beyond_hosts = self.repelling().filter(|(key, _)| *key != Node::HOSTNAME_LABEL);
        all.extend(beyond_hosts.map(|(key, holders)| holders.requirement(key, Relation::NotIn)));
        all.retain(|one| one.operator != Relation::NotIn || !one.values.is_empty());
        all
    }
}
