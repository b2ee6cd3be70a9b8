//! Tells a pod's own faults from those of a placement that was right a moment ago.
//!
//! A pool or policy can change between the two calls, or the calls can reach two replicas. This only
//! changes the reason for a denial, so a forged record gains nothing.

use super::{
    denial::{
        cause::Cause,
        code::Code,
        violation::{Field, Violation},
    },
    inputs::{
        context::Context,
        effective::EffectivePolicy,
        record::{self, Record},
    },
    mutate,
    outcome::verdict::Verdict,
    validate,
};
use crate::objects::Pod;

/// Validates a pod that has just been through the mutating call.
pub fn validate_mutated(context: &Context<'_>, pod: &Pod) -> Verdict {
    let mut verdict = validate::validate(context, pod);
    let codes = |violations: &[Violation]| violations.iter().map(Violation::code).collect::<Vec<_>>();
    let is_own_fault = |violations: &[Violation]| codes(violations).iter().any(|&code| code != Code::NotPlaced);
    if !is_own_fault(&verdict.violations)
        || pod.scheduling.annotations.added.is_none()
        || mutate::is_too_large(&pod.scheduling)
    {
        return verdict;
    }
    let effective = EffectivePolicy::new(context, pod, &verdict.policies, context.level);
    let mut afresh = pod.scheduling.clone();
    record::take_back_unchecked(context, &mut afresh);
    let afresh = mutate::place(&effective, afresh, Record::default()).scheduling;
    if afresh == pod.scheduling {
        return verdict;
    }
    let remaining = validate::run_steps(&effective, &afresh).violations;
    if !is_own_fault(&remaining) {
        verdict.violations = vec![Violation::new(Field::Spec, Cause::PlacedBeforeChange)];
    } else if codes(&remaining) != codes(&verdict.violations) {
        verdict.violations = remaining;
    }
    verdict
}
