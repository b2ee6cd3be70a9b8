//! Finds the pods that a term may match, and the terms that may match a pod.
//!
//! Both are filed under hashes of a namespace and a label. A collision only adds a candidate, which is then tested.

use std::hash::BuildHasher;

use foldhash::{HashMap, fast::RandomState};

use crate::{
    forecast::PodTerm,
    matching::{Labels, Relation},
};

#[derive(Default)]
pub struct LabelIndex {
    hasher: RandomState,
    lists: HashMap<u64, Vec<usize>>,
}

impl LabelIndex {
    /// `None` stands for any namespace, or for any labels.
    fn key(&self, namespace: Option<&str>, label: Option<(&str, &str)>) -> u64 {
        self.hasher.hash_one((namespace, label))
    }

    /// Every key under which a term that matches the pod can be filed.
    pub fn keys_of_pod(&self, namespace: &str, labels: &Labels) -> Vec<u64> {
        let labels = labels.iter().map(Some).chain([None]);
        labels
            .flat_map(|label| [Some(namespace), None].map(|scope| self.key(scope, label)))
            .collect()
    }

    /// Keys of which each matching pod has one. Of several such sets, it is the one with the least under it.
    pub fn keys_of_term(&self, own_namespace: &str, term: &PodTerm) -> Vec<u64> {
        let Some(selector) = &term.selector else {
            return Vec::new();
        };
        let scopes: Vec<_> = match &term.namespace_selector {
            Some(_) => vec![None],
            None if term.namespaces.is_empty() => vec![Some(own_namespace)],
            None => term.namespaces.iter().map(|name| Some(name.as_str())).collect(),
        };
        let in_scopes = |label| scopes.iter().map(move |&scope| self.key(scope, label));
        let lists = selector.0.iter().filter(|one| one.operator == Relation::In);
        let ways = lists.map(|list| {
            list.values
                .iter()
                .flat_map(|value| in_scopes(Some((list.key.as_str(), value.as_str()))))
                .collect()
        });
        let size = |keys: &Vec<u64>| {
            keys.iter()
                .map(|key| self.lists.get(key).map_or(0, Vec::len))
                .sum::<usize>()
        };
        ways.min_by_key(size).unwrap_or_else(|| in_scopes(None).collect())
    }

    pub fn file(&mut self, keys: Vec<u64>, id: usize) {
        for key in keys {
            self.lists.entry(key).or_insert_with(|| Vec::with_capacity(1)).push(id);
        }
    }

    /// Each once.
    pub fn find(&self, keys: &[u64]) -> Vec<usize> {
        let mut found: Vec<_> = keys
            .iter()
            .filter_map(|key| self.lists.get(key))
            .flatten()
            .copied()
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}
