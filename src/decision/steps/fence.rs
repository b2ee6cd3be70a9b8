//! Where the pod's node must be: in the chosen pools, and out of those that its tolerations happen to open.

use std::{cell::OnceCell, ptr, sync::Arc};

use foldhash::HashMap;

use super::choice::Choice;
use crate::{
    api::Attraction,
    decision::{
        denial::{
            cause::{Cause, Constraint},
            code::Code,
        },
        inputs::effective::EffectivePolicy,
    },
    matching::{
        Labels, NodeSet, TolerationSet, affinity,
        affinity::{AnyOf, Copies, Impossible, MAX_TERMS},
        merge::{Merged, merge},
    },
    objects::Scheduling,
    snapshot::{Pool, Requires},
};

/// With no more sets than this, it is the pod that is too complex.
const FEW_SETS: usize = 16;

/// The attraction, then a fence for each opened pool.
///
/// Each pool gets a term or a fence of its own, which a person can read. Only where that is too much are
/// the pools' selectors merged.
#[derive(Clone, Default)]
pub struct Constraints<'a> {
    sets: Vec<AnyOf<'a>>,
    /// What each of the sets stands for.
    meanings: Vec<Constraint>,
    /// `None` if there are few, or no two selectors merge.
    merged: OnceCell<Option<Vec<Condition>>>,
}

/// A constraint with sets of its own.
#[derive(Clone)]
struct Condition {
    any_of: Vec<NodeSet>,
    meaning: Constraint,
}

type Narrowed<'a> = Result<Option<Vec<Copies<'a>>>, Box<Cause>>;

impl<'a> Constraints<'a> {
    pub fn new(effective: &EffectivePolicy<'a>, choice: &Choice<'a>, pod: &Scheduling) -> Self {
        let mut constraints = Self::default();
        if let Some(policy) = choice.policy
            && choice.attraction == Attraction::Required
        {
            constraints.sets.push(choice.pools().map(|pool| &pool.nodes).collect());
            constraints.meanings.push(Constraint::Inside {
                pools: choice.pools().cloned().collect(),
                policy: policy.name.clone(),
            });
        }
        // Kubernetes may add its tolerations at any later update, when the affinity is fixed.
        let in_time = pod.tolerations.iter().chain(&effective.entitlements.for_resources);
        let entitled = effective.entitlements.all(effective.context);
        let unmet = unmet_pools(effective, choice, pod, &entitled);
        let pools = &effective.context.snapshot.rules.pools;
        // Most pods need no fence, whatever their own tolerations are.
        if !pools
            .opened_by(&entitled, |pool| !effective.grants.includes(pool))
            .is_empty()
        {
            for pool in effective.foreign_pools_opened_by(in_time) {
                let gets_narrower_fence =
                    !effective.hides_unlisted_pools && unmet.iter().any(|other| other.id.object == pool.id.object);
                // A pool that the pod's own tolerations open is a violation instead.
                if pool.is_opened_by(&entitled) && !gets_narrower_fence {
                    constraints.add_fence(effective, pool);
                }
            }
        }
        for pool in unmet {
            constraints.add_fence_for_requirement(pool);
        }
        constraints
    }

    /// Not the pool, whatever other pools hold its nodes.
    pub fn add_fence_for_requirement(&mut self, pool: &'a Arc<Pool>) {
        self.sets.push(pool.nodes.complement().collect());
        self.meanings.push(Constraint::Lacking(pool.clone()));
    }

    /// Not the pool, or any granted pool that has all its blocking taints.
    pub fn add_fence(&mut self, effective: &EffectivePolicy<'a>, pool: &'a Arc<Pool>) {
        let siblings = effective
            .grants
            .pools
            .iter()
            .filter(|granted| granted.has_blocking_taints_of(pool));
        if effective.hides_unlisted_pools && !effective.settings.lists(pool) {
            let any_of: AnyOf<'a> = siblings.clone().map(|&sibling| &sibling.nodes).collect();
            let is_same = |known: &AnyOf<'a>| {
                known
                    .iter()
                    .map(|&set| ptr::from_ref(set))
                    .eq(any_of.iter().map(|&set| ptr::from_ref(set)))
            };
            if !self.sets.last().is_some_and(is_same) {
                self.sets.push(any_of);
                let pools = siblings.copied().cloned().collect();
                self.meanings.push(Constraint::Inside {
                    pools,
                    policy: String::new(),
                });
            }
            return;
        }
        self.sets.push(
            pool.nodes
                .complement()
                .chain(siblings.map(|&sibling| &sibling.nodes))
                .collect(),
        );
        self.meanings.push(Constraint::Outside(vec![pool.clone()]));
    }

    /// Without the fences around the pools that fail the test.
    pub fn keeping_fences(self, is_kept: impl Fn(&Pool) -> bool) -> Self {
        let all = self.sets.into_iter().zip(self.meanings);
        let kept = all.filter(|(_, meaning)| match meaning {
            Constraint::Inside { .. } => true,
            Constraint::Lacking(pool) => is_kept(pool),
            Constraint::Outside(pools) => pools.iter().all(|pool| is_kept(pool)),
        });
        let (sets, meanings) = kept.unzip();
        Self {
            sets,
            meanings,
            merged: OnceCell::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    pub fn narrow(&self, pod: &Scheduling) -> Narrowed<'_> {
        let plain = || narrow(pod, &self.sets, |index| &self.meanings[index]);
        if self.sets.len() > MAX_TERMS || self.sets.iter().any(|any_of| any_of.len() > MAX_TERMS) {
            return self.narrow_merged(pod).unwrap_or_else(plain);
        }
        match plain() {
            Err(cause) if cause.code() == Code::TooComplex => self.narrow_merged(pod).unwrap_or(Err(cause)),
            result => result,
        }
    }

    /// Whether the pod's selector and affinity see to all of them as they are.
    pub fn are_met_by(&self, pod: &Scheduling) -> Result<bool, Box<Cause>> {
        Ok(self.narrow(pod)?.is_none() || matches!(self.narrow_merged(pod), Some(Ok(None))))
    }

    pub fn first_unmet_by(&self, labels: &Labels) -> Option<&Constraint> {
        let is_met = |any_of: &AnyOf<'_>| any_of.iter().any(|set| set.selector.matches(labels));
        self.meanings.get(self.sets.iter().position(|any_of| !is_met(any_of))?)
    }

    fn narrow_merged(&self, pod: &Scheduling) -> Option<Narrowed<'_>> {
        let merged = self.merged.get_or_init(|| self.merge()).as_ref()?;
        let sets: Vec<_> = merged.iter().map(|one| one.any_of.iter().collect()).collect();
        Some(narrow(pod, &sets, |index| &merged[index].meaning))
    }

    fn merge(&self) -> Option<Vec<Condition>> {
        let before = Some(self.sets.iter().map(Vec::len).sum()).filter(|&count| count > FEW_SETS)?;
        let merged_sets =
            |sets: &[&NodeSet]| -> Vec<_> { merge(sets.iter().copied()).into_iter().map(|one| one.set).collect() };
        let mut conditions = Vec::new();
        // Fences that excuse the same siblings make one, around the union of their pools.
        let mut fenced: Vec<(&[&NodeSet], Vec<&Arc<Pool>>)> = Vec::new();
        let mut positions = HashMap::<Vec<_>, _>::default();
        for (any_of, meaning) in self.sets.iter().zip(&self.meanings) {
            let Constraint::Outside(pools) = meaning else {
                conditions.push(Condition {
                    any_of: merged_sets(any_of),
                    meaning: meaning.clone(),
                });
                continue;
            };
            let siblings = &any_of[pools[0].nodes.complement().count()..];
            let identities = siblings.iter().copied().map(ptr::from_ref).collect();
            let position = *positions.entry(identities).or_insert(fenced.len());
            if position == fenced.len() {
                fenced.push((siblings, Vec::new()));
            }
            fenced[position].1.extend(pools);
        }
        for (siblings, pools) in fenced {
            let siblings = merged_sets(siblings);
            for Merged { set, members } in merge(pools.iter().map(|pool| &pool.nodes)) {
                conditions.push(Condition {
                    any_of: set.complement().chain(&siblings).cloned().collect(),
                    meaning: Constraint::Outside(members.iter().map(|&member| pools[member].clone()).collect()),
                });
            }
        }
        (conditions.iter().map(|one| one.any_of.len()).sum::<usize>() < before).then_some(conditions)
    }
}

fn narrow<'a, 'm>(pod: &Scheduling, sets: &[AnyOf<'a>], meaning: impl Fn(usize) -> &'m Constraint) -> Narrowed<'a> {
    affinity::narrow(&pod.node_selector, pod.required.as_deref(), sets).map_err(|impossible| {
        Box::new(match impossible {
            Impossible::Contradiction(index) => Cause::NoNodeLeft(meaning(index).clone()),
            Impossible::TooManyTerms => Cause::TooManyTerms,
            Impossible::TooManyBytes => Cause::TooMuchToAdd,
            Impossible::TooManyComparisons => Cause::TooHardToProve,
        })
    })
}

/// The pools whose requirement the pod does not meet, and that its entitled tolerations open.
fn unmet_pools<'a>(
    effective: &EffectivePolicy<'a>,
    choice: &Choice<'a>,
    pod: &Scheduling,
    entitled: &TolerationSet<'_>,
) -> Vec<&'a Arc<Pool>> {
    if !effective.has_requirements() || choice.unmet.is_some() {
        return Vec::new();
    }
    // A pod that lacks what Usher gives it is denied for that.
    let mut values = Requires::of(pod);
    values.fill_in(&choice.values);
    if !effective.pod.node_name.is_empty() {
        values.scheduler.clear();
    }
    let mut pools = effective.unmet_pools_opened_by(
        pod.tolerations.iter().chain(&effective.entitlements.for_resources),
        &values,
    );
    pools.retain(|pool| pool.is_opened_by(entitled));
    pools
}
