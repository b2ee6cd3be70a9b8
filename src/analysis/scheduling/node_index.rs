//! Finds nodes by their labels and taints, so that a question about one pod does not go through them all.

use foldhash::HashMap;

use super::fit;
use crate::{
    matching::{Labels, Operator, Relation, Taint, Term, Toleration},
    objects::{Node, Scheduling},
};

/// Lists that together hold every node in question, and maybe others.
type Lists<'i, 'a> = Vec<&'i [&'a Node]>;

type ByKeyAndValue<'a> = HashMap<&'a str, HashMap<&'a str, Vec<&'a Node>>>;

/// Each list keeps the order in which the nodes were given.
#[derive(Default)]
pub struct NodeIndex<'a> {
    all: Vec<&'a Node>,
    by_label: ByKeyAndValue<'a>,
    /// A pod must tolerate all of a node's blocking taints, so a node is filed under just the rarest.
    by_taint: ByKeyAndValue<'a>,
    untainted: Vec<&'a Node>,
}

fn length(lists: &Lists<'_, '_>) -> usize {
    lists.iter().map(|list| list.len()).sum()
}

impl<'a> NodeIndex<'a> {
    pub fn new(all: Vec<&'a Node>) -> Self {
        let mut carriers = HashMap::<&Taint, usize>::default();
        for taint in all.iter().flat_map(|node| &node.taints) {
            *carriers.entry(taint).or_default() += 1;
        }
        let mut index = Self::default();
        for &node in &all {
            for (key, value) in node.labels.iter() {
                let of_key = index.by_label.entry(key).or_default();
                of_key.entry(value).or_default().push(node);
            }
            let blocking = node.taints.iter().filter(|taint| taint.is_blocking());
            match blocking.min_by_key(|taint| carriers[taint]) {
                Some(Taint { key, value, .. }) => {
                    let of_key = index.by_taint.entry(key).or_default();
                    of_key.entry(value).or_default().push(node);
                }
                None => index.untainted.push(node),
            }
        }
        Self { all, ..index }
    }

    pub fn with_labels(&self, labels: &Labels) -> Vec<&'a Node> {
        let candidates = self.for_selector(labels).iter().copied();
        candidates.filter(|node| node.labels.includes(labels)).collect()
    }

    pub fn has_open_node(&self, pod: &Scheduling) -> bool {
        self.open_nodes(pod).next().is_some()
    }

    /// A node can come more than once.
    pub fn open_nodes(&self, pod: &Scheduling) -> impl Iterator<Item = &'a Node> {
        self.candidates(pod, true, true).filter(|node| fit::is_open(pod, node))
    }

    /// At least the nodes that the pod selects, or that it tolerates, or both.
    pub fn candidates(
        &self,
        pod: &Scheduling,
        must_select: bool,
        must_tolerate: bool,
    ) -> impl Iterator<Item = &'a Node> {
        let mut ways = vec![vec![self.all.as_slice()]];
        if must_select {
            ways.push(vec![self.for_selector(&pod.node_selector)]);
            ways.extend(
                pod.required
                    .as_ref()
                    .map(|terms| terms.iter().flat_map(|term| self.for_term(term)).collect()),
            );
        }
        if must_tolerate {
            ways.push(self.for_tolerations(&pod.tolerations));
        }
        ways.into_iter()
            .min_by_key(length)
            .unwrap_or_default()
            .into_iter()
            .flatten()
            .copied()
    }

    fn labelled(&self, (key, value): (&str, &str)) -> &[&'a Node] {
        let of_key = self.by_label.get(key);
        of_key.and_then(|of_key| of_key.get(value)).map_or(&[], Vec::as_slice)
    }

    fn for_selector(&self, labels: &Labels) -> &[&'a Node] {
        let lists = labels.iter().map(|label| self.labelled(label));
        lists.min_by_key(|list| list.len()).unwrap_or(&self.all)
    }

    fn for_term(&self, term: &Term) -> Lists<'_, 'a> {
        let lists = term.expressions.iter().filter(|list| list.operator == Relation::In);
        let ways = lists.map(|list| {
            list.values
                .iter()
                .map(|value| self.labelled((&list.key, value)))
                .collect()
        });
        ways.min_by_key(length).unwrap_or_else(|| vec![&self.all])
    }

    fn for_tolerations(&self, tolerations: &[Toleration]) -> Lists<'_, 'a> {
        let mut lists = vec![self.untainted.as_slice()];
        for toleration in tolerations {
            match self.by_taint.get(toleration.key.as_str()) {
                _ if toleration.key.is_empty() => return vec![&self.all],
                Some(of_key) if *toleration.operator() == Operator::Equal => {
                    lists.extend(of_key.get(toleration.value.as_str()).map(Vec::as_slice));
                }
                of_key => lists.extend(of_key.into_iter().flat_map(HashMap::values).map(Vec::as_slice)),
            }
        }
        lists
    }
}
