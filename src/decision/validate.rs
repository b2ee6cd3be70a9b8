//! Finds every violation in a pod that can no longer be changed.
//!
//! It trusts nothing that mutation left behind, so another webhook cannot undo a guarantee.

use std::collections::BTreeSet;

use super::{
    denial::{
        cause::{Addition, Cause},
        code::Code,
        violation::{Field, Violation},
    },
    inputs::{context::Context, effective::EffectivePolicy, named_nodes, needs, settings::Entry},
    mutate,
    outcome::{advice, change, verdict::Verdict},
    steps::{
        allow_lists::Occasion, attraction, choice::Choice, fence::Constraints, injection, pinned, priority,
        requirements, tolerations,
    },
    update,
};
use crate::{
    objects::{Pod, Scheduling},
    snapshot::Kind,
};

pub fn validate(context: &Context<'_>, pod: &Pod) -> Verdict {
    let policies = context.matching_policies(pod);
    if context.is_exempt(&policies) {
        return Verdict {
            is_exempt: true,
            policies,
            ..Verdict::default()
        };
    }
    let enforced = EffectivePolicy::new(context, pod, &policies, context.level);
    let mut verdict = run_steps(&enforced, &pod.scheduling);
    let mut by_stricter = None;
    // Decides again as if Warn, then Audit, rules were enforced.
    for mode in context.dry_run_modes(&policies) {
        let effective = EffectivePolicy::new(context, pod, &policies, mode);
        if mutate::is_too_large(&pod.scheduling) {
            verdict.add_dry_run(mode, run_steps(&effective, &pod.scheduling).violations, Vec::new());
            continue;
        }
        let mutated = mutate::run_steps(&effective).scheduling;
        let mut changes = Vec::new();
        if change::is_any_between(&pod.scheduling, &mutated) {
            let before = by_stricter.unwrap_or_else(|| mutate::run_steps(&enforced).scheduling);
            changes = change::between(&effective, &before, &mutated);
        }
        // Which tolerations a pod may have depends on its class.
        let with_class = (mutated.runtime_class != pod.scheduling.runtime_class).then(|| Pod {
            scheduling: mutated.clone(),
            ..pod.clone()
        });
        let of_class = with_class.as_ref().map(|pod| effective.for_pod(pod));
        let violations = run_steps(of_class.as_ref().unwrap_or(&effective), &mutated).violations;
        verdict.add_dry_run(mode, violations, changes);
        by_stricter = Some(mutated);
    }
    Verdict { policies, ..verdict }
}

/// Validates only the tolerations that an update adds, lengthens or moves up.
pub fn validate_update(context: &Context<'_>, old: &Pod, new: &Pod) -> Verdict {
    let policies = context.matching_policies(new);
    let mut verdict = Verdict::default();
    let changes = update::toleration_changes(old, new);
    if !context.is_exempt(&policies) && changes.iter().any(Option::is_some) {
        let violations_at = |level| {
            let effective = EffectivePolicy::new(context, new, &policies, level);
            let mut violations = unreadable_rules(&effective);
            violations.extend(update::validate(&effective, &changes));
            violations.extend(effective.partitions_left_out());
            violations
        };
        verdict.violations = violations_at(context.level);
        for mode in context.dry_run_modes(&policies) {
            verdict.add_dry_run(mode, violations_at(mode), Vec::new());
        }
    }
    verdict.advice.extend(advice::for_update(context, old, new));
    Verdict { policies, ..verdict }
}

pub fn run_steps(effective: &EffectivePolicy<'_>, pod: &Scheduling) -> Verdict {
    let choice = Choice::of_placed(effective, pod);
    let constraints = Constraints::new(effective, &choice, pod);

    let mut violations = unreadable_rules(effective);
    for policy in &effective.settings.enforced {
        for pool in &policy.missing_pools {
            let cause = Cause::MissingPool {
                policy: policy.name.clone(),
                pool: pool.clone(),
            };
            violations.push(Violation::new(Field::Namespace, cause));
        }
    }
    let mut unconfirmed = missing_claims(effective);
    if !effective.context.snapshot.options.is_from_files {
        violations.append(&mut unconfirmed);
    }
    let of_tolerations = tolerations::validate(effective, &pod.tolerations, Occasion::Creation, |_| true);
    violations.extend(of_tolerations);
    violations.extend(effective.partitions_left_out());
    violations.extend(choice.validate(effective));
    violations.extend(attraction::validate_selector(effective, &pod.node_selector));
    violations.extend(requirements::validate(effective, &choice, pod));
    // The fences of a pod that has none of its pools would only repeat that.
    if choice.unmet.is_none() {
        if pinned::takes_affinity(effective, pod) {
            violations.extend(attraction::validate_affinity(effective, pod, &constraints));
        }
        violations.extend(pinned::validate(effective, pod, &constraints));
    }
    violations.extend(priority::validate(effective, &pod.priority_class));
    if let Some(lacking) = injection::first_lacking(effective, &choice, &pod.tolerations) {
        let cause = Cause::NotPlaced(Addition::Toleration(lacking.clone()));
        violations.push(Violation::new(Field::Tolerations, cause));
    }
    // Trying again, as `not-placed` advises, is no use while anything else is wrong.
    if violations.iter().any(|violation| violation.code() != Code::NotPlaced) {
        violations.retain(|violation| violation.code() != Code::NotPlaced);
    } else if !violations.is_empty() && mutate::is_too_large(pod) {
        violations = vec![Violation::new(Field::Spec, Cause::TooLargeToPlace(mutate::MAX_BYTES))];
    }
    Verdict {
        advice: advice::for_new_pod(effective, &choice, &constraints, pod, violations.is_empty()),
        granted: effective.grants.pools.iter().copied().cloned().collect(),
        chosen: choice.pools().cloned().collect(),
        attraction: choice.attraction,
        violations,
        unconfirmed,
        ..Verdict::default()
    }
}

/// Rules that are meant for this pod and cannot be read fail closed.
fn unreadable_rules(effective: &EffectivePolicy<'_>) -> Vec<Violation> {
    let mut causes = Vec::new();
    for policy in &effective.settings.enforced {
        if let (true, Some(error)) = (policy.is_broken, policy.error.clone()) {
            let policy = policy.name.clone();
            causes.push(Cause::UnreadablePolicy { policy, error });
        }
    }
    for error in effective.context.defaults().errors.clone() {
        let namespace = effective.context.namespace().to_owned();
        causes.push(Cause::BadAnnotation { namespace, error });
    }
    let at_namespace = |cause| Violation::new(Field::Namespace, cause);
    causes.into_iter().map(at_namespace).collect()
}

/// A missing claim matters only where it could lead to a pool. Any other pod is kept out of those anyway.
fn missing_claims(effective: &EffectivePolicy<'_>) -> Vec<Violation> {
    let is_for_devices = |entry: &Entry<'_>| !entry.pool.device_classes.is_empty();
    let is_decisive = effective.settings.entries.iter().any(is_for_devices);
    let mut violations = Vec::new();
    for claim in needs::claims(effective.context, effective.pod) {
        if is_decisive && claim.found.is_none() {
            let cause = Cause::MissingClaim(claim.kind, claim.name.to_owned());
            violations.push(Violation::new(Field::ResourceClaim(claim.index), cause));
        }
    }
    violations
}

/// The nodes, claims and classes that deciding on this pod needs and the snapshot lacks.
pub fn lacking_objects<'a>(context: &'a Context<'a>, pod: &'a Pod) -> Vec<(Kind, &'a str)> {
    let missing = needs::claims(context, pod).filter(|claim| claim.found.is_none());
    let mut lacking: Vec<_> = missing.map(|claim| (claim.kind, claim.name)).collect();
    if let Some(node) = named_nodes::pinned_to(context.role, pod, &pod.scheduling)
        && !context.snapshot.nodes.contains_key(node)
    {
        lacking.push((Kind::Node, node));
    }
    if !pod.scheduling.runtime_class.is_empty() && context.runtime_class(pod).is_none() {
        lacking.push((Kind::RuntimeClass, &pod.scheduling.runtime_class));
    }
    if context.snapshot.rules.pools.requiring_modes().next().is_some() {
        let namespace = context.snapshot.namespace_or_bare(context.namespace());
        let policies = context.snapshot.policies_of(&namespace);
        let classes = policies
            .flat_map(|policy| &policy.pools)
            .map(|listed| listed.pool.requires.runtime_class.as_str());
        let missing: BTreeSet<_> = classes
            .filter(|name| !name.is_empty() && !context.snapshot.runtime_classes.contains_key(*name))
            .collect();
        lacking.extend(missing.into_iter().map(|name| (Kind::RuntimeClass, name)));
    }
    if !lacking.is_empty() {
        let policies = context.matching_policies(pod);
        if context.is_exempt(&policies) || (context.snapshot.rules.pools.is_empty() && policies.is_empty()) {
            lacking.clear();
        }
    }
    lacking
}
