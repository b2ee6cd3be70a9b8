//! Steps 2 to 9, in order, for one pod at one level of enforcement.

use std::{collections::HashMap, hash::Hash};

use super::{
    Code, Context, Placement, Verdict, Violation, attraction,
    choice::Choice,
    fence, injection,
    needs::{self, Grants},
    pinned, priority,
    record::{self, Record},
    settings::Settings,
    tolerations,
};
use crate::{
    matching::Term,
    objects::{Pod, Scheduling, UsherAnnotations},
    snapshot::Policy,
};

pub struct Case<'a> {
    pub context: Context<'a>,
    pub pod: &'a Pod,
    pub settings: Settings<'a>,
    pub grants: Grants<'a>,
}

impl<'a> Case<'a> {
    pub fn new(context: Context<'a>, pod: &'a Pod, policies: &[&'a Policy]) -> Self {
        let settings = Settings::gather(context, policies);
        let grants = Grants::work_out(context, pod, &settings);
        let mut case = Self {
            context,
            pod,
            settings,
            grants,
        };
        // A namespace's annotation lifts no policy, so the time limit holds for its tolerations too.
        for index in 0..case.settings.inject.len() {
            if let Some(seconds) = tolerations::shortened_seconds(&case, &case.settings.inject[index]) {
                case.settings.inject[index].to_mut().seconds = Some(seconds);
            }
        }
        case
    }

    pub fn place(&self) -> Placement {
        let mut scheduling = self.pod.scheduling.clone();
        record::take_back(self.context, &mut scheduling);

        let warnings = tolerations::remove_broad(self, &mut scheduling.tolerations);
        tolerations::shorten(self, &mut scheduling.tolerations);
        let choice = Choice::make(self, &scheduling.tolerations);

        let mut record = Record::default();
        injection::add_tolerations(self, &choice, &mut scheduling.tolerations, &mut record);
        attraction::add_node_selector(self, &mut scheduling, &mut record);
        if pinned::takes_affinity(self) {
            let conditions = fence::conditions(self, &choice, &scheduling.tolerations);
            attraction::add_affinity(&choice, &conditions, &mut scheduling, &mut record);
        }
        priority::add_default(self, &mut scheduling);

        scheduling.annotations = self.notes(&choice, &record);
        self.keep_existing_order(&choice, &mut scheduling);
        Placement { scheduling, warnings }
    }

    pub fn judge(&self) -> Verdict<'static> {
        let scheduling = &self.pod.scheduling;
        let mut choice = Choice::make(self, &scheduling.tolerations);
        // The record only tells whose toleration opted in, so most pods' need not be read.
        if self.context.role.is_daemon() || choice.pools.iter().any(|listed| listed.is_opt_in) {
            choice = Choice::make(self, &record::own_tolerations(self.context, scheduling));
        }
        let conditions = fence::conditions(self, &choice, &scheduling.tolerations);

        let mut violations = self.settings.violations(self.context);
        let mut doubts = needs::missing_claims(self);
        if !self.context.snapshot.options.is_from_files {
            violations.append(&mut doubts);
        }
        violations.extend(tolerations::judge(self, tolerations::Occasion::Creation, |_| true));
        violations.extend(choice.violation(self));
        violations.extend(attraction::judge_node_selector(self));
        if pinned::takes_affinity(self) {
            violations.extend(attraction::judge_affinity(scheduling, &conditions));
        }
        violations.extend(pinned::judge(self, &conditions));
        violations.extend(priority::judge(self));
        violations.extend(
            injection::first_lacking(self, &choice, &scheduling.tolerations)
                .map(|toleration| Violation::not_placed("spec.tolerations", &format!("the toleration {toleration}"))),
        );
        if violations.iter().any(|violation| violation.code != Code::NotPlaced) {
            violations.retain(|violation| violation.code != Code::NotPlaced);
        }
        Verdict {
            granted: self.grants.pools.iter().map(|&pool| pool.clone()).collect(),
            chosen: choice.pools.iter().map(|listed| listed.pool.clone()).collect(),
            attraction: choice.attraction,
            violations,
            doubts,
            ..Verdict::default()
        }
    }

    fn notes(&self, choice: &Choice<'_>, record: &Record) -> UsherAnnotations {
        let joined = |names: Vec<&str>| Some(names.join(",")).filter(|text| !text.is_empty());
        let added = record.to_annotation();
        let pools = joined(choice.pools.iter().map(|listed| listed.pool.name.as_str()).collect());
        let policies = joined(self.settings.acting.iter().map(|policy| policy.name.as_str()).collect());
        UsherAnnotations {
            policies: policies.filter(|_| added.is_some() || pools.is_some()),
            added,
            pools,
        }
    }

    /// Others append after Usher. Deciding again must not patch a pod just to move Usher's part last.
    fn keep_existing_order(&self, choice: &Choice<'_>, placed: &mut Scheduling) {
        let existing = &self.pod.scheduling;
        if is_reordering(&existing.tolerations, &placed.tolerations)
            && injection::first_lacking(self, choice, &existing.tolerations).is_none()
            && existing.annotations == placed.annotations
        {
            placed.tolerations.clone_from(&existing.tolerations);
        }
        if is_reordering(&existing.preferred, &placed.preferred) {
            placed.preferred.clone_from(&existing.preferred);
        }
        let terms = existing
            .required
            .iter()
            .flatten()
            .zip(placed.required.iter_mut().flatten());
        for (Term { expressions, .. }, term) in terms {
            if is_reordering(expressions, &term.expressions) {
                term.expressions.clone_from(expressions);
            }
        }
    }
}

impl Violation {
    pub(super) fn not_placed(field: &str, what: &str) -> Self {
        let message = format!(
            "lacks {what}, which Usher adds. A later webhook removed it, the mutating webhook was not \
             called, or a policy has just changed: try again, then check the cluster's other webhooks."
        );
        Self::new(Code::NotPlaced, field, message)
    }
}

/// Whether the lists hold the same items, in another order.
fn is_reordering<T: Eq + Hash>(a: &[T], b: &[T]) -> bool {
    if a.len() != b.len() || a == b {
        return false;
    }
    let mut balance = HashMap::<&T, isize>::new();
    for (left, right) in a.iter().zip(b) {
        *balance.entry(left).or_default() += 1;
        *balance.entry(right).or_default() -= 1;
    }
    balance.values().all(|&count| count == 0)
}
