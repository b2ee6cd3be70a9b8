//! The namespaces to try: those that exist, those that are named, and a sample of each kind that could be created.
//!
//! A pattern's sample has a filler for each star, so another pattern matches it only if that one is as wide.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    slice,
    sync::Arc,
};

use compact_str::CompactString;
use foldhash::HashSet;

use crate::{
    api::Attraction,
    matching::{Labels, Pattern, Relation, Requirement, Selector, solve::labels_meeting},
    objects::Namespace,
    snapshot::{Options, Policy, Share, Snapshot},
};

#[derive(Clone)]
pub struct Subject {
    pub namespace: Namespace,
    /// `None` for a namespace that exists, or that is named in full.
    pub stands_for: Option<Rule>,
}

/// Namespaces that do not exist yet.
#[derive(Clone)]
pub struct Rule {
    pub text: String,
    pub policy: Option<String>,
    /// Only a label brings a namespace here, and a tenant cannot set that one.
    pub needs_label: bool,
}

pub struct Subjects<'a> {
    snapshots: &'a [&'a Snapshot],
    pub filler: String,
    /// The values that the rules name for each label of namespaces.
    label_values: BTreeMap<&'a str, BTreeSet<&'a str>>,
    names: BTreeSet<String>,
    samples: Vec<Subject>,
}

fn policies<'a>(snapshots: &'a [&'a Snapshot]) -> impl Iterator<Item = &'a Arc<Policy>> + Clone {
    snapshots.iter().flat_map(|snapshot| snapshot.rules.policies.iter())
}

/// Letters that no pattern has. A capital is in none, but makes no name that could be tried on a cluster.
fn filler<'a>(patterns: impl Iterator<Item = &'a str>, is_taken: impl Fn(&str) -> bool) -> String {
    let used: HashSet<_> = patterns
        .filter(|text| text.contains('*'))
        .flat_map(str::chars)
        .collect();
    let unused = "xzqjykvw0987654321".chars().filter(|letter| !used.contains(letter));
    unused
        .map(|letter| letter.to_string().repeat(3))
        .find(|filler| !is_taken(filler))
        .unwrap_or_else(|| "XXX".to_owned())
}

impl<'a> Subjects<'a> {
    /// `further` are more names and patterns that the samples must be told apart from.
    pub fn new(snapshots: &'a [&'a Snapshot], further: &[Pattern]) -> Self {
        let options = &snapshots[0].options;
        let mut label_values = BTreeMap::<_, BTreeSet<_>>::new();
        for requirement in policies(snapshots)
            .flat_map(|policy| policy.namespace_selector())
            .chain(&options.namespace_selector.0)
        {
            label_values
                .entry(requirement.key.as_str())
                .or_default()
                .extend(requirement.values.iter().map(CompactString::as_str));
        }
        for entry in policies(snapshots).flat_map(|policy| &policy.pools) {
            if let (Share::Partition(label), Some(by)) = (&entry.share, &entry.pool.partitioning) {
                let on_label = entry.pool.nodes.selector.0.iter().filter(|one| one.key == by.label);
                label_values
                    .entry(label)
                    .or_default()
                    .extend(on_label.flat_map(|one| &one.values).map(CompactString::as_str));
            }
        }
        let of_policies = policies(snapshots)
            .filter_map(|policy| policy.namespace_patterns())
            .flatten();
        let patterns = of_policies
            .chain(further)
            .map(Pattern::as_str)
            .chain(options.exempt_namespaces.iter().map(String::as_str));
        let exact = patterns
            .clone()
            .filter(|text| !text.contains('*'))
            .chain(Options::ALWAYS_EXEMPT)
            .chain(label_values.get(Namespace::NAME_LABEL).into_iter().flatten().copied());
        let existing = snapshots
            .iter()
            .flat_map(|snapshot| snapshot.namespaces.keys())
            .map(String::as_str);
        let names: BTreeSet<_> = exact.chain(existing).map(str::to_owned).collect();
        let is_taken = |filler: &str| {
            names
                .iter()
                .map(String::as_str)
                .chain(label_values.values().flatten().copied())
                .any(|name| name.contains(filler))
        };
        let mut subjects = Self {
            filler: filler(patterns, is_taken),
            snapshots,
            label_values,
            names,
            samples: Vec::new(),
        };
        subjects.add_those_of_no_policy();
        for snapshot in snapshots {
            for policy in snapshot.rules.policies.iter() {
                subjects.add_those_of(snapshot, policy);
            }
        }
        subjects
    }

    /// Each as the first state has it, or else as the second does.
    pub fn all(&self, only: Option<&[&str]>) -> impl Iterator<Item = Subject> {
        let named = self.names.iter().map(|name| {
            let stored = self.snapshots.iter().find_map(|snapshot| snapshot.namespaces.get(name));
            Subject {
                namespace: stored.map_or_else(|| self.unlisted(name), |state| Namespace::clone(&state.namespace)),
                stands_for: None,
            }
        });
        named.chain(self.samples.iter().cloned()).filter(move |subject| {
            only.is_none_or(|names| subject.stands_for.is_none() && names.contains(&&*subject.namespace.name))
        })
    }

    /// A namespace that the state lacks is taken to be one that Usher sees.
    pub fn unlisted(&self, name: &str) -> Namespace {
        Namespace::labelled(name, self.labels_meeting(&[]).unwrap_or_default())
    }

    fn labels_meeting(&self, wanted: &[Requirement]) -> Option<Labels> {
        let all = self.snapshots[0].options.namespace_selector.0.iter().chain(wanted);
        labels_meeting(
            &all.filter(|one| one.key != Namespace::NAME_LABEL)
                .cloned()
                .collect::<Vec<_>>(),
            &self.filler,
        )
    }

    fn add(&mut self, pattern: &Pattern, labels: Labels, text: String, policy: Option<&Policy>) {
        let namespace = Namespace::labelled(&pattern.as_str().replace('*', &self.filler), labels);
        let is_unlabelled =
            namespace == self.unlisted(&namespace.name) || namespace == Namespace::bare(&namespace.name);
        let exists = self.snapshots[0].namespaces.contains_key(&namespace.name);
        let has_own_row = exists || (pattern.is_exact() && is_unlabelled);
        if !has_own_row && policy.is_none_or(|policy| policy.matches_namespace(&namespace)) {
            let needs_label = !is_unlabelled
                && policy.is_none_or(|policy| policy.namespace_patterns().is_none() || pattern.is_exact());
            let rule = Rule {
                text,
                policy: policy.map(|policy| policy.name.clone()),
                needs_label,
            };
            self.samples.push(Subject {
                namespace,
                stands_for: Some(rule),
            });
        }
    }

    fn add_those_of_no_policy(&mut self) {
        let (options, any) = (&self.snapshots[0].options, Pattern::new("*"));
        let plain = self.labels_meeting(&[]).unwrap_or_default();
        self.add(&any, plain.clone(), "any namespace".to_owned(), None);
        for pattern in Pattern::all(&options.exempt_namespaces) {
            self.add(
                &pattern,
                plain.clone(),
                format!("namespaces named {}", pattern.as_str()),
                None,
            );
        }
        for outside in options.namespace_selector.0.iter().filter_map(Requirement::negated) {
            if let Some(labels) = labels_meeting(slice::from_ref(&outside), &self.filler) {
                self.add(&any, labels, format!("namespaces with {outside}"), None);
            }
        }
        // A label can also take a namespace out of a policy.
        for policy in policies(self.snapshots) {
            for outside in policy
                .namespace_selector()
                .iter()
                .filter(|one| one.accepts(None))
                .filter_map(Requirement::negated)
            {
                let others = policy
                    .namespace_selector()
                    .iter()
                    .filter(|one| one.key != outside.key)
                    .cloned();
                let wanted: Vec<_> = others.chain([outside.clone()]).collect();
                for labels in self.labellings(&wanted, &[]) {
                    for pattern in policy.namespace_patterns().unwrap_or(slice::from_ref(&any)) {
                        self.add(pattern, labels.clone(), described(pattern, &wanted), None);
                    }
                }
            }
        }
    }

    fn add_those_of(&mut self, snapshot: &Snapshot, policy: &Policy) {
        let first = self.samples.len();
        self.add_those_of_both(policy, policy);
        // Where an earlier policy confines all its pods, one that does not can still give them its pools.
        let firsts = self.samples[first..]
            .iter()
            .filter_map(|sample| snapshot.rules.policies.of(&sample.namespace).next());
        let confining: Vec<_> = firsts
            .filter(|other| other.name != policy.name && other.attraction == Attraction::Required)
            .collect();
        if !policy.is_for(true) && !confining.is_empty() {
            let is_ahead = |other: &&Arc<Policy>| {
                confining
                    .iter()
                    .any(|one| (Reverse(other.precedence), &other.name) < (Reverse(one.precedence), &one.name))
            };
            for other in snapshot
                .rules
                .policies
                .iter()
                .take_while(is_ahead)
                .filter(|other| other.attraction != Attraction::Required)
            {
                self.add_those_of_both(policy, other);
            }
        }
    }

    fn add_those_of_both(&mut self, policy: &Policy, other: &Policy) {
        let (mut patterns, mut wanted) = (patterns_of(policy), policy.namespace_selector().to_vec());
        if policy.name != other.name {
            let others = patterns_of(other);
            patterns = patterns
                .iter()
                .flat_map(|own| others.iter().filter_map(|theirs| own.and(theirs)))
                .collect();
            wanted.extend_from_slice(other.namespace_selector());
        }
        let keys: Vec<_> = policy.partition_keys().collect();
        for labels in self.labellings(&wanted, &keys) {
            for pattern in &patterns {
                self.add(pattern, labels.clone(), described(pattern, &wanted), Some(policy));
            }
        }
    }

    /// The fewest labels that meet the requirements, and then each other value for one label at a time.
    fn labellings(&self, wanted: &[Requirement], further_keys: &[&str]) -> Vec<Labels> {
        // A partition is told by its value, so each label has one of its own.
        let unnamed = |key: &str| {
            format!(
                "{}{}",
                self.filler,
                key.replace(|c: char| !c.is_ascii_alphanumeric(), "")
                    .chars()
                    .take(40)
                    .collect::<String>()
            )
        };
        let with_own_values = |labels: Labels| -> Labels {
            let values: Vec<_> = labels
                .iter()
                .map(|(key, value)| {
                    if value == self.filler {
                        unnamed(key)
                    } else {
                        value.to_owned()
                    }
                })
                .collect();
            labels.keys().zip(values.iter().map(String::as_str)).collect()
        };
        let mut all = Vec::from_iter(self.labels_meeting(wanted));
        let mut known: HashSet<_> = all.iter().cloned().collect();
        for key in wanted
            .iter()
            .map(|one| one.key.as_str())
            .chain(further_keys.iter().copied())
        {
            let values: Vec<_> = match wanted.iter().find(|one| one.key == key && one.operator == Relation::In) {
                Some(list) => list.values.iter().map(CompactString::as_str).collect(),
                None => [&*self.filler]
                    .into_iter()
                    .chain(self.label_values.get(key).into_iter().flatten().copied())
                    .collect(),
            };
            let with_value = values
                .into_iter()
                .filter_map(|value| self.labels_meeting(&[wanted, &[Requirement::equals(key, value)]].concat()));
            all.extend(with_value.filter(|labels| known.insert(labels.clone())));
        }
        all.into_iter().map(with_own_values).collect()
    }
}

/// A selector can list names too.
fn patterns_of(policy: &Policy) -> Vec<Pattern> {
    let listed = policy
        .namespace_selector()
        .iter()
        .find(|one| one.key == Namespace::NAME_LABEL && one.operator == Relation::In);
    listed
        .map(|list| Pattern::all(&list.values))
        .or_else(|| policy.namespace_patterns().map(<[_]>::to_vec))
        .unwrap_or_else(|| vec![Pattern::new("*")])
}

fn described(pattern: &Pattern, wanted: &[Requirement]) -> String {
    match (pattern.as_str(), Selector(wanted.to_vec()).to_string()) {
        ("*", labels) if labels.is_empty() => "any namespace".to_owned(),
        ("*", labels) => format!("namespaces with {labels}"),
        (name, labels) if labels.is_empty() => format!("namespaces named {name}"),
        (name, labels) => format!("namespaces named {name} with {labels}"),
    }
}
