//! The `kube-usher.io/added` annotation: what Usher added, so that it can decide again.
//!
//! Anyone can write the annotation. Taking back only removes things from the writer's own pod, and
//! what is left is validated in full, so a forged record gains nothing.

use std::{collections::BTreeMap, hash::Hash, sync::Arc};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::context::{Context, Role};
use crate::{
    api::Mode,
    matching::{
        Labels, PreferredTerm, Requirement, Term, Toleration,
        affinity::{Copies, MAX_TERMS},
    },
    objects::{RuntimeClass, Scheduling},
    snapshot::{Requires, StandbyMode},
};

/// The API server allows no more for all of an object's annotations together.
const MAX_BYTES: usize = 256 * 1024;
/// How many terms that others put among Usher's are passed over. Each costs a comparison of all copies.
const MAX_FOREIGN_TERMS: usize = 8;

/// The chart's CEL reads and writes this JSON as text, so the order of the fields is part of the format.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    v: Version,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    /// The pod's own tolerations that an injected one with other seconds took the place of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<Toleration>,
    /// Where each of those stood among the pod's own. Left out if each injected one stands in its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaced_at: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    requirements: Vec<Requirement>,
    /// For each of the pod's own terms, for each copy of it, the positions in `requirements` of
    /// what that copy gained.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    terms: Vec<Vec<Vec<usize>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub preferred: Vec<PreferredTerm>,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub node_selector: Labels,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_class: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduler: Option<String>,
    /// For a DaemonSet, the pools that its selector or affinity opts in to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opted_in: Vec<String>,
    /// Usher has removed a toleration from this DaemonSet's template. In an outage, no apply may bring it back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_broad: Option<bool>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct Version(u32);

impl Default for Version {
    fn default() -> Self {
        Self(1)
    }
}

/// Whether the API server placed the pod a moment ago, from published state that may be out of date.
pub fn is_from_api_server(context: &Context<'_>, scheduling: &Scheduling) -> bool {
    context.snapshot.options.standby == StandbyMode::Places
        && context.role == Role::Ordinary
        && scheduling.annotations.placed_by.is_some()
}

fn is_believed(context: &Context<'_>, scheduling: &Scheduling) -> bool {
    context.has_stored_record || is_from_api_server(context, scheduling)
}

/// Removes what the record says Usher added, where it is still there and on a key that Usher uses.
/// Otherwise a forged record could remove what another webhook added. The API server's is believed in full,
/// as is the one that a DaemonSet was stored with.
pub fn take_back(context: &Context<'_>, scheduling: &mut Scheduling) {
    let is_believed = is_believed(context, scheduling);
    remove_recorded(context, scheduling, is_believed);
}

/// Removes all that the record claims. No pod may be admitted on the strength of this.
pub fn take_back_unchecked(context: &Context<'_>, scheduling: &mut Scheduling) {
    remove_recorded(context, scheduling, true);
}

/// Whether the record says that Usher set the class that the pod has.
pub fn has_priority_class(scheduling: &Scheduling) -> bool {
    Record::of(scheduling).is_some_and(|record| record.priority_class.as_ref() == Some(&scheduling.priority_class))
}

fn is_ushers_class(context: &Context<'_>, name: &str) -> bool {
    context.snapshot.rules.pools.require_class(name) || is_replaced(context, |required| &required.runtime_class)
}

/// Whether the namespace's usual pools require a value here, which may take the place of a recorded one.
fn is_replaced(context: &Context<'_>, field: fn(&Requires) -> &String) -> bool {
    let namespace = context.snapshot.namespace_or_bare(context.namespace());
    let policies = context
        .snapshot
        .policies_of(&namespace)
        .filter(|policy| policy.mode == Mode::Enforce);
    let mut usual = policies
        .flat_map(|policy| &policy.pools)
        .filter(|listed| !listed.is_opt_in);
    usual.any(|listed| listed.pool.mode == Mode::Enforce && !field(&listed.pool.requires).is_empty())
}

fn remove_recorded(context: &Context<'_>, scheduling: &mut Scheduling, is_believed: bool) {
    let Some(record) = Record::of(scheduling) else { return };
    let rules = &context.snapshot.rules;
    let is_ours = |requirement: &Requirement| is_believed || rules.pools.uses_label_key(&requirement.key);

    let class = &scheduling.priority_class;
    if record.priority_class.as_ref() == Some(class) && (is_believed || rules.policies.default_to_class(class)) {
        let global_default = context.snapshot.global_default_priority.as_deref();
        global_default
            .unwrap_or_default()
            .clone_into(&mut scheduling.priority_class);
    }
    let class = record.class(context, scheduling);
    if record.runtime_class.as_ref() == Some(&scheduling.runtime_class)
        && (is_believed || is_ushers_class(context, &scheduling.runtime_class))
    {
        scheduling.runtime_class.clear();
    }
    if record.scheduler.as_ref() == Some(&scheduling.scheduler)
        && (is_believed
            || rules.pools.require_scheduler(&scheduling.scheduler)
            || is_replaced(context, |required| &required.scheduler))
    {
        scheduling.scheduler.clear();
    }
    record.take_back_tolerations(context, is_believed, class, &mut scheduling.tolerations);
    record.take_back_terms(&mut scheduling.required, &is_ours);
    let preferred = record
        .preferred
        .iter()
        .filter(|term| term.preference.expressions.iter().all(is_ours));
    let mut is_recorded = once_each(preferred);
    scheduling.preferred.retain(|term| !is_recorded(term));
    scheduling.node_selector.retain(|key, value| {
        let is_used = is_believed
            || rules.pools.uses_label_key(key)
            || context.defaults().node_selector.contains_key(key)
            || class.is_some_and(|class| class.node_selector.contains_key(key));
        !(is_used && record.node_selector.get(key) == Some(value))
    });
}

/// A class or scheduler that no pool requires may be another webhook's, so it goes only to make way for a pool's.
/// If `placed` lost one for nothing, gives the scheduling with a record that no longer claims it.
pub fn keeping_unreplaced(context: &Context<'_>, before: &Scheduling, placed: &Scheduling) -> Option<Scheduling> {
    let pools = &context.snapshot.rules.pools;
    let is_lost = |before: &str, placed: &str| !before.is_empty() && placed.is_empty();
    let keeps_class =
        is_lost(&before.runtime_class, &placed.runtime_class) && !pools.require_class(&before.runtime_class);
    let keeps_scheduler = is_lost(&before.scheduler, &placed.scheduler) && !pools.require_scheduler(&before.scheduler);
    if !(keeps_class || keeps_scheduler) || is_believed(context, before) {
        return None;
    }
    let mut record = Record::of(before)?;
    record.runtime_class.take_if(|_| keeps_class);
    record.scheduler.take_if(|_| keeps_scheduler);
    let mut kept = before.clone();
    kept.annotations.added = record.to_annotation();
    Some(kept)
}

/// All that Usher may change, as it was before.
pub fn own_scheduling(context: &Context<'_>, scheduling: &Scheduling) -> Scheduling {
    let mut own = scheduling.clone();
    take_back(context, &mut own);
    own
}

/// Sorted. A DaemonSet is granted all these pools anyway, so a forged list gains nothing.
pub fn opted_in(scheduling: &Scheduling) -> Vec<String> {
    let mut names = Record::of(scheduling).unwrap_or_default().opted_in;
    names.sort_unstable();
    names
}

pub fn has_removed_broad(scheduling: &Scheduling) -> bool {
    Record::of(scheduling).is_some_and(|record| record.removed_broad == Some(true))
}

pub fn added_tolerations(scheduling: &Scheduling) -> Vec<Toleration> {
    Record::of(scheduling).unwrap_or_default().tolerations
}

/// The tolerations as they were before Usher added to them.
pub fn own_tolerations(context: &Context<'_>, scheduling: &Scheduling) -> Vec<Toleration> {
    let mut tolerations = scheduling.tolerations.clone();
    if let Some(record) = Record::of(scheduling) {
        let is_believed = is_believed(context, scheduling);
        record.take_back_tolerations(
            context,
            is_believed,
            record.class(context, scheduling),
            &mut tolerations,
        );
    }
    tolerations
}

/// Answers yes as many times for an item as it occurs among these.
fn once_each<'a, T: Eq + Hash + 'a>(items: impl Iterator<Item = &'a T>) -> impl FnMut(&T) -> bool {
    let mut left = HashMap::<&T, usize>::default();
    for item in items {
        *left.entry(item).or_default() += 1;
    }
    move |item| match left.get_key_value(item) {
        Some((&key, &count)) if count > 0 => left.insert(key, count - 1).is_some(),
        _ => false,
    }
}

impl Record {
    /// A record that cannot be read is no record: all that the pod has then counts as its own.
    fn of(scheduling: &Scheduling) -> Option<Self> {
        let text = scheduling
            .annotations
            .added
            .as_deref()
            .filter(|text| text.len() <= MAX_BYTES)?;
        let record: Self = serde_json::from_str(text).ok()?;
        let copies = || record.terms.iter().flatten();
        let is_sound = record.v == Version::default()
            && copies().count() <= MAX_TERMS
            && !record.terms.iter().any(Vec::is_empty)
            && copies().flatten().all(|&at| at < record.requirements.len());
        is_sound.then_some(record)
    }

    /// The class that Usher has set, if it may take it back.
    fn class<'a>(&self, context: &Context<'a>, scheduling: &Scheduling) -> Option<&'a RuntimeClass> {
        let name = self
            .runtime_class
            .as_ref()
            .filter(|name| **name == scheduling.runtime_class && is_ushers_class(context, name))?;
        context.snapshot.runtime_classes.get(name).map(Arc::as_ref)
    }

    pub fn to_annotation(&self) -> Option<String> {
        if *self == Self::default() {
            return None;
        }
        serde_json::to_string(self).ok()
    }

    /// The JSON of the parts from which the chart's CEL puts the same record together, for a pod with no
    /// terms of its own. `copies` is repeated once for each term that a pod has.
    pub fn published_parts(&self) -> BTreeMap<String, String> {
        let parts = [
            ("requirements", json!(self.requirements)),
            ("copies", json!(self.terms.first())),
            ("preferred", json!(self.preferred)),
        ];
        let filled = parts
            .into_iter()
            .filter(|(_, part)| part.as_array().is_some_and(|items| !items.is_empty()));
        filled.map(|(key, part)| (key.to_owned(), part.to_string())).collect()
    }

    pub fn set_terms(&mut self, narrowed: &[Copies<'_>]) {
        let mut positions = HashMap::default();
        for &added in narrowed.iter().flatten().flatten() {
            positions.entry(added).or_insert_with(|| {
                self.requirements.push(added.clone());
                self.requirements.len() - 1
            });
        }
        let of_copy = |added: &Vec<&Requirement>| added.iter().map(|added| positions[added]).collect();
        self.terms = narrowed
            .iter()
            .map(|copies| copies.iter().map(of_copy).collect())
            .collect();
    }

    fn take_back_tolerations(
        &self,
        context: &Context<'_>,
        is_believed: bool,
        class: Option<&RuntimeClass>,
        tolerations: &mut Vec<Toleration>,
    ) {
        let of_namespace = &context.defaults().default_tolerations;
        let of_class = class.map_or(&[][..], |class| &class.tolerations);
        let mut is_recorded = once_each(self.tolerations.iter().filter(|added| {
            is_believed
                || context.snapshot.rules.uses_toleration_key(&added.key)
                || of_namespace.iter().chain(of_class).any(|t| t.key == added.key)
        }));
        let numbered = self.replaced.iter().enumerate();
        let mut replaced: HashMap<_, _> = numbered.map(|(number, own)| (own.identity(), (number, own))).collect();
        let mut moved = Vec::new();
        for toleration in std::mem::take(tolerations) {
            if !is_recorded(&toleration) {
                tolerations.push(toleration);
            } else if let Some(&(number, own)) = replaced.get(&toleration.identity()) {
                replaced.remove(&own.identity());
                match self.replaced_at.get(number) {
                    Some(&position) => moved.push((position, own)),
                    None => tolerations.push(own.clone()),
                }
            }
        }
        moved.sort_by_key(|&(position, _)| position);
        for (position, own) in moved {
            tolerations.insert(position.min(tolerations.len()), own.clone());
        }
    }

    /// Strips Usher's part from the terms, unless that part is no longer all there. A pod whose author
    /// kept only some of the copies has narrowed it, and must not be widened again.
    fn take_back_terms(&self, required: &mut Option<Vec<Term>>, is_ours: &impl Fn(&Requirement) -> bool) {
        let (Some(mut rest), Some(first)) = (required.as_deref(), self.terms.first()) else {
            return;
        };
        let mut own = Vec::new();
        let mut was_unconstrained = false;
        let mut found = 0;
        let mut foreign_terms = 0;
        while let Some(term) = rest.first() {
            if let Some(copies) = self.terms.get(found)
                && self.are_copies(rest, copies)
            {
                let pairs = rest.iter().zip(copies);
                let mut stripped: Vec<_> = pairs
                    .filter_map(|(term, added)| self.strip(term, added, is_ours))
                    .collect();
                stripped.dedup();
                was_unconstrained |= !term.is_empty() && stripped.iter().any(Term::is_empty);
                own.extend(stripped);
                rest = &rest[copies.len()..];
                found += 1;
            } else {
                own.push(term.clone());
                rest = &rest[1..];
                foreign_terms += usize::from(found < self.terms.len());
                if foreign_terms > MAX_FOREIGN_TERMS {
                    return;
                }
            }
        }
        // The author may also have deleted one of the pod's own terms, with all its copies.
        let pattern_repeats = self.terms.iter().all(|copies| copies == first);
        if found == self.terms.len() || (pattern_repeats && foreign_terms == 0) {
            *required = (!was_unconstrained).then_some(own);
        }
    }

    /// Whether the first terms are one term with each of these additions in turn.
    fn are_copies(&self, terms: &[Term], copies: &[Vec<usize>]) -> bool {
        let mut originals = terms
            .iter()
            .zip(copies)
            .map(|(term, added)| self.strip(term, added, &|_| true));
        let first = originals.next().flatten();
        terms.len() >= copies.len() && first.is_some() && originals.all(|original| original == first)
    }

    /// The term without those added requirements that pass the test; `None` if it lacks any of them.
    fn strip(&self, term: &Term, added: &[usize], should_go: &impl Fn(&Requirement) -> bool) -> Option<Term> {
        let mut sought = added.iter().rev().map(|&at| &self.requirements[at]).peekable();
        let mut stripped = term.clone();
        stripped.expressions.reverse();
        stripped
            .expressions
            .retain(|found| sought.next_if_eq(&found).is_none() || !should_go(found));
        stripped.expressions.reverse();
        sought.peek().is_none().then_some(stripped)
    }
}

#[test]
fn takes_back_what_the_table_says() {
    use crate::{
        objects::Pod,
        snapshot::{Kind, Store},
    };

    let table: serde_json::Value = serde_saphyr::from_str(include_str!("../../../tests/cases/records.yaml")).unwrap();
    let mut store = Store::default();
    store.insert("a".into(), Kind::Pool.read(&table["pool"].to_string()).unwrap());
    let snapshot = store.snapshot();
    let context = Context::new(&snapshot, "shop", Role::Ordinary);
    for (name, case) in table["cases"].as_object().unwrap() {
        let [mut has, mut own] = ["has", "own"].map(|pod| Pod::deserialize(&case[pod]).unwrap().scheduling);
        has.annotations.added = Some(case["added"].to_string());
        own.annotations = has.annotations.clone();
        take_back(&context, &mut has);
        assert_eq!(has, own, "{name}");
    }
}

#[test]
fn is_written_byte_for_byte_as_the_charts_cel_expects() {
    let bytes = concat!(
        r#"{"v":1,"tolerations":[{"key":"a","operator":"Equal","value":"b","effect":"NoExecute","tolerationSeconds":5}],"#,
        r#""replaced":[{"key":"a","operator":"Exists"}],"replacedAt":[1],"#,
        r#""requirements":[{"key":"pool","operator":"In","values":["a"]}],"terms":[[[0]]],"#,
        r#""preferred":[{"weight":1,"preference":{"matchExpressions":[{"key":"pool","operator":"Exists"}]}}],"#,
        r#""nodeSelector":{"disk":"ssd"},"priorityClass":"low","optedIn":["a"],"removedBroad":true}"#,
    );
    let record: Record = serde_json::from_str(bytes).unwrap();
    assert_eq!(record.to_annotation().unwrap(), bytes);
    let parts = record.published_parts();
    assert_eq!(
        parts["requirements"],
        r#"[{"key":"pool","operator":"In","values":["a"]}]"#
    );
    assert_eq!(parts["copies"], "[[0]]");
}
