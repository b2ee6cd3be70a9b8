//! How mutation changes a pod, and by which rule.

use std::{fmt, sync::Arc};

use foldhash::{HashMap, HashSet};

use crate::{
    decision::{denial::violation::Field, inputs::effective::EffectivePolicy, steps::choice::Choice},
    matching::{Labels, PreferredTerm, Requirement, Term, Toleration},
    objects::Scheduling,
    snapshot::{Policy, Pool},
    text::{Listing, listing},
};

#[derive(Debug)]
pub struct Change {
    edit: Edit,
    /// `None` where no policy asks for it: a fence, a namespace's default, or what is taken back.
    pub policy: Option<String>,
    pub pools: Vec<Arc<Pool>>,
}

#[derive(Debug)]
enum Edit {
    AddToleration(Toleration),
    RemoveToleration(Toleration),
    Select(Labels),
    Require(Option<Vec<Term>>),
    Prefer(Vec<PreferredTerm>),
    SetPriorityClass(String),
    SetRuntimeClass(String),
    SetScheduler(String),
}

/// Usher's annotations, and the order of tolerations, do not count.
pub fn between(effective: &EffectivePolicy<'_>, before: &Scheduling, after: &Scheduling) -> Vec<Change> {
    let edits = edits(before, after);
    if edits.is_empty() {
        return Vec::new();
    }
    let choice = Choice::of_placed(effective, after);
    let mut pools_by_toleration = PoolsByToleration::default();
    for pool in choice.pools() {
        for toleration in &pool.tolerations {
            pools_by_toleration.entry(toleration).or_default().push(pool.clone());
        }
    }
    let explained = |edit| Change::new(edit, effective, &choice, &pools_by_toleration);
    edits.into_iter().map(explained).collect()
}

pub fn is_any_between(before: &Scheduling, after: &Scheduling) -> bool {
    !edits(before, after).is_empty()
}

fn edits(before: &Scheduling, after: &Scheduling) -> Vec<Edit> {
    // Mutation mostly appends, so few are left to compare.
    let pairs = before.tolerations.iter().zip(&after.tolerations);
    let shared = pairs.take_while(|(old, new)| old == new).count();
    let (old, new) = (&before.tolerations[shared..], &after.tolerations[shared..]);
    let mut edits: Vec<_> = only_in(new, old).map(Edit::AddToleration).collect();
    edits.extend(only_in(old, new).map(Edit::RemoveToleration));
    if before.node_selector != after.node_selector {
        edits.push(Edit::Select(after.node_selector.clone()));
    }
    if before.required != after.required {
        edits.push(Edit::Require(after.required.clone()));
    }
    if before.preferred != after.preferred {
        edits.push(Edit::Prefer(after.preferred.clone()));
    }
    if before.priority_class != after.priority_class {
        edits.push(Edit::SetPriorityClass(after.priority_class.clone()));
    }
    if before.runtime_class != after.runtime_class {
        edits.push(Edit::SetRuntimeClass(after.runtime_class.clone()));
    }
    if before.scheduler != after.scheduler {
        edits.push(Edit::SetScheduler(after.scheduler.clone()));
    }
    edits
}

fn only_in<'a>(these: &'a [Toleration], others: &'a [Toleration]) -> impl Iterator<Item = Toleration> {
    let others: HashSet<_> = others.iter().collect();
    these.iter().filter(move |one| !others.contains(one)).cloned()
}

type PoolsByToleration<'a> = HashMap<&'a Toleration, Vec<Arc<Pool>>>;

impl Change {
    fn new(edit: Edit, effective: &EffectivePolicy<'_>, choice: &Choice<'_>, chosen: &PoolsByToleration<'_>) -> Self {
        let settings = &effective.settings;
        let mut pools = Vec::new();
        let policy = match &edit {
            Edit::AddToleration(added) => {
                pools.extend(chosen.get(added).into_iter().flatten().cloned());
                let injects = |policy: &&Policy| policy.inject.contains(added);
                let limiter = settings
                    .limits
                    .max_seconds
                    .filter(|(limit, _)| added.seconds == Some(*limit));
                match settings.enforced.iter().copied().find(injects) {
                    None if pools.is_empty() => limiter.map(|(_, policy)| policy),
                    injector => injector.or(choice.policy),
                }
            }
            Edit::RemoveToleration(removed) if removed.key.is_empty() => {
                settings.limits.broad.map(|(_, policy)| policy)
            }
            Edit::RemoveToleration(_) | Edit::Select(_) => None,
            Edit::Require(_) | Edit::Prefer(_) | Edit::SetRuntimeClass(_) | Edit::SetScheduler(_) => {
                pools.extend(choice.pools().cloned());
                choice.policy
            }
            Edit::SetPriorityClass(_) => settings.limits.default_priority.map(|(_, policy)| policy),
        };
        Self {
            edit,
            policy: policy.map(|policy| policy.name.clone()),
            pools,
        }
    }

    pub fn is_of_required_affinity(&self) -> bool {
        matches!(self.edit, Edit::Require(_))
    }

    pub fn field(&self) -> Field {
        match self.edit {
            Edit::AddToleration(_) | Edit::RemoveToleration(_) => Field::Tolerations,
            Edit::Select(_) => Field::NodeSelector,
            Edit::Require(_) | Edit::Prefer(_) => Field::NodeAffinity,
            Edit::SetPriorityClass(_) => Field::PriorityClass,
            Edit::SetRuntimeClass(_) => Field::RuntimeClass,
            Edit::SetScheduler(_) => Field::SchedulerName,
        }
    }
}

/// A phrase that can follow "would".
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.edit {
            Edit::AddToleration(added) => write!(f, "add the toleration {added}"),
            Edit::RemoveToleration(removed) => write!(f, "remove the toleration {removed}"),
            Edit::Select(labels) if labels.is_empty() => f.write_str("lift the node selector"),
            Edit::Prefer(terms) if terms.is_empty() => f.write_str("lift the preferred node affinity"),
            Edit::SetPriorityClass(class) if class.is_empty() => f.write_str("remove the priority class"),
            Edit::Select(labels) => {
                let labels = labels.iter().map(|(key, value)| Requirement::equals(key, value));
                write!(f, "select nodes with {}", listing(labels))
            }
            Edit::SetRuntimeClass(class) if class.is_empty() => f.write_str("remove the runtime class"),
            Edit::SetRuntimeClass(class) => write!(f, "set the runtime class {class:?}"),
            Edit::SetScheduler(name) if name.is_empty() => f.write_str("set the default scheduler"),
            Edit::SetScheduler(name) => write!(f, "set the scheduler {name:?}"),
            Edit::Require(None) => f.write_str("lift the required node affinity"),
            Edit::Require(Some(terms)) => write!(f, "require nodes with {}", any_of(terms.iter())),
            Edit::Prefer(terms) => write!(
                f,
                "prefer nodes with {}",
                any_of(terms.iter().map(|term| &term.preference))
            ),
            Edit::SetPriorityClass(class) => write!(f, "set the priority class {class:?}"),
        }
    }
}

fn any_of<'a>(terms: impl Iterator<Item = &'a Term>) -> Listing {
    let spelled = |term: &Term| format!("[{}]", listing(term.expressions.iter().chain(&term.fields)));
    listing(terms.map(spelled)).joined_by(" or ")
}
