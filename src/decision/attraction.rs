//! Step 6, second half: the node selector and the node affinity.

use super::{
    Code, Violation,
    case::Case,
    choice::{Choice, preference},
    fence::Conditions,
    record::Record,
};
use crate::{
    matching::{
        PreferredTerm, Term,
        affinity::{Impossible, MAX_TERMS},
    },
    objects::Scheduling,
};

const REQUIRED_FIELD: &str = "spec.affinity.nodeAffinity";

pub fn add_node_selector(case: &Case<'_>, scheduling: &mut Scheduling, record: &mut Record) {
    record.node_selector = scheduling
        .node_selector
        .fill_in(&case.context.tenant.defaults.node_selector);
}

pub fn judge_node_selector(case: &Case<'_>) -> Vec<Violation> {
    let demanded = case.context.tenant.defaults.node_selector.iter();
    let violations = demanded.filter_map(|(key, value)| match case.pod.scheduling.node_selector.get(key) {
        None => Some(Violation::not_placed("spec.nodeSelector", &format!("{key}={value}"))),
        Some(own) if own == value => None,
        Some(own) => {
            let message = format!(
                "sets {key} to {own:?}, and the node-selector annotation of namespace {:?} demands {value:?}. \
                 Remove that label from the pod's selector.",
                case.context.namespace()
            );
            Some(Violation::new(Code::ConflictingAffinity, "spec.nodeSelector", message))
        }
    });
    violations.collect()
}

/// Where the conditions cannot be met the required affinity stays as it is, for judging to refuse.
pub fn add_affinity(
    choice: &Choice<'_>,
    conditions: &Conditions<'_>,
    scheduling: &mut Scheduling,
    record: &mut Record,
) {
    if let Ok(Some(narrowed)) = conditions.narrow(scheduling) {
        let own = scheduling.required.take().unwrap_or_else(|| vec![Term::default()]);
        let terms = own.into_iter().zip(&narrowed).flat_map(|(term, copies)| {
            std::iter::repeat_n(term, copies.len())
                .zip(copies)
                .map(|(mut copy, added)| {
                    copy.expressions.extend(added.iter().copied().cloned());
                    copy
                })
        });
        scheduling.required = Some(terms.collect());
        record.set_terms(&narrowed);
    }
    for listed in &choice.pools {
        let Some(weight) = preference(choice.attraction, listed) else {
            continue;
        };
        let preference = Term::of(listed.pool.nodes.selector.0.clone());
        let term = PreferredTerm {
            weight,
            preference,
            ..PreferredTerm::default()
        };
        if !scheduling.preferred.contains(&term) {
            scheduling.preferred.push(term.clone());
            record.preferred.push(term);
        }
    }
}

pub fn judge_affinity(scheduling: &Scheduling, conditions: &Conditions<'_>) -> Option<Violation> {
    match conditions.narrow(scheduling) {
        Ok(None) => None,
        Ok(Some(_)) => Some(Violation::not_placed(
            REQUIRED_FIELD,
            "the required terms for its pools",
        )),
        Err(Impossible::TooManyTerms) => {
            let message = format!(
                "would need more than {MAX_TERMS} terms to keep the pod to its pools. Use fewer terms, such as one \
                 with several values, or select the pool yourself in each."
            );
            Some(Violation::new(Code::TooComplex, REQUIRED_FIELD, message))
        }
        Err(Impossible::Contradiction(index)) => {
            let selector_alone = Scheduling {
                node_selector: scheduling.node_selector.clone(),
                ..Scheduling::default()
            };
            let is_selector_enough = matches!(conditions.narrow(&selector_alone), Err(Impossible::Contradiction(_)));
            let field = if is_selector_enough && !scheduling.node_selector.is_empty() {
                "spec.nodeSelector"
            } else {
                REQUIRED_FIELD
            };
            let message = format!(
                "leaves no node, so the pod would be Pending for ever: it {}. Remove the conflicting requirement, \
                 or use a pool that has such nodes: opt in to it, or have it granted to this namespace.",
                conditions.describe(index)
            );
            Some(Violation::new(Code::ConflictingAffinity, field, message))
        }
    }
}
