//! The node selector and the node affinity.

use foldhash::HashSet;

use super::{
    choice::{Choice, preference},
    fence::Constraints,
};
use crate::{
    decision::{
        denial::{
            cause::{Addition, Cause},
            violation::{Field, Violation},
        },
        inputs::{effective::EffectivePolicy, record::Record},
    },
    matching::{Labels, PreferredTerm, Term, affinity::Allowed},
    objects::Scheduling,
};

pub fn validate_selector(effective: &EffectivePolicy<'_>, selector: &Labels) -> impl Iterator<Item = Violation> {
    let context = effective.context;
    context
        .defaults()
        .node_selector
        .iter()
        .filter_map(move |(key, demanded)| {
            let cause = match selector.get(key) {
                None => Cause::NotPlaced(Addition::NodeLabel(key.to_owned(), demanded.to_owned())),
                Some(own) if own == demanded => return None,
                Some(own) => Cause::ConflictsWithNamespace {
                    key: key.to_owned(),
                    own: own.to_owned(),
                    demanded: demanded.to_owned(),
                    namespace: context.namespace().to_owned(),
                },
            };
            Some(Violation {
                runtime_class: class_to_blame(effective, |of_class| {
                    of_class.get(key).is_some_and(|own| own != demanded)
                }),
                ..Violation::new(Field::NodeSelector, cause)
            })
        })
}

/// The pod's RuntimeClass, if the selector that Kubernetes took from it is at fault.
fn class_to_blame(effective: &EffectivePolicy<'_>, is_at_fault: impl Fn(&Labels) -> bool) -> Option<Box<str>> {
    let class = effective.context.runtime_class(effective.pod)?;
    is_at_fault(&class.node_selector).then(|| effective.pod.scheduling.runtime_class.as_str().into())
}

/// Where the constraints cannot be met the required affinity stays as it is, for validation to deny.
pub fn add_affinity(choice: &Choice<'_>, constraints: &Constraints<'_>, pod: &mut Scheduling, record: &mut Record) {
    if let Ok(Some(narrowed)) = constraints.narrow(pod) {
        let own = pod.required.take().unwrap_or_else(|| vec![Term::default()]);
        let terms = pod.required.insert(Vec::new());
        for (term, copies) in own.into_iter().zip(&narrowed) {
            for (mut copy, added) in std::iter::repeat_n(term, copies.len()).zip(copies) {
                copy.expressions.extend(added.iter().copied().cloned());
                terms.push(copy);
            }
        }
        record.set_terms(&narrowed);
    }
    let mut preferred = Vec::new();
    for entry in &choice.entries {
        let Some(weight) = preference(choice.attraction, entry) else {
            continue;
        };
        let preference = Term::of(entry.pool.nodes.selector.0.clone());
        preferred.push(PreferredTerm {
            weight,
            preference,
            ..PreferredTerm::default()
        });
    }
    if !preferred.is_empty() {
        let mut known: HashSet<_> = pod.preferred.iter().collect();
        record.preferred = preferred.iter().filter(|term| known.insert(term)).cloned().collect();
        pod.preferred.extend_from_slice(&record.preferred);
    }
}

pub fn validate_affinity(
    effective: &EffectivePolicy<'_>,
    pod: &Scheduling,
    constraints: &Constraints<'_>,
) -> Option<Violation> {
    let mut cause = match constraints.are_met_by(pod) {
        Ok(true) => return None,
        Ok(false) => Cause::NotPlaced(Addition::RequiredTerms),
        Err(cause) => *cause,
    };
    let is_at_fault = |selector: &Labels| {
        let alone = Scheduling {
            node_selector: selector.clone(),
            ..Scheduling::default()
        };
        matches!(cause, Cause::NoNodeLeft(_))
            && !selector.is_empty()
            && constraints
                .narrow(&alone)
                .is_err_and(|cause| matches!(*cause, Cause::NoNodeLeft(_)))
    };
    let runtime_class = class_to_blame(effective, is_at_fault);
    let field = if is_at_fault(&pod.node_selector) {
        Field::NodeSelector
    } else {
        Field::NodeAffinity
    };
    if matches!(cause, Cause::NoNodeLeft(_)) {
        let allowed = Allowed::by(&pod.node_selector, pod.required.as_deref());
        let mut withheld = effective
            .settings
            .listed()
            .map(|entry| entry.pool)
            .filter(|pool| !effective.grants.includes(pool));
        if let Some(unrequested) = withheld
            .find(|pool| allowed.lies_within(&pool.nodes))
            .and_then(|pool| effective.unrequested(pool))
        {
            cause = Cause::OnlyReservedNodesLeft(unrequested);
        }
    }
    Some(Violation {
        field,
        cause,
        runtime_class,
    })
}
