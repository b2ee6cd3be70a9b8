//! The node selector and the node affinity.

use super::{
    cause::{Addition, Cause},
    choice::{Choice, preference},
    context::Context,
    fence::Constraints,
    record::Record,
    violation::{Field, Violation},
};
use crate::{
    matching::{Labels, PreferredTerm, Term, affinity::Impossible},
    objects::Scheduling,
};

pub fn validate_selector(context: &Context<'_>, selector: &Labels) -> impl Iterator<Item = Violation> {
    context.defaults().node_selector.iter().filter_map(|(key, demanded)| {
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
        Some(Violation::new(Field::NodeSelector, cause))
    })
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
    for entry in &choice.entries {
        let Some(weight) = preference(choice.attraction(), entry) else {
            continue;
        };
        let preference = Term::of(entry.pool.nodes.selector.0.clone());
        let term = PreferredTerm {
            weight,
            preference,
            ..PreferredTerm::default()
        };
        if !pod.preferred.contains(&term) {
            pod.preferred.push(term.clone());
            record.preferred.push(term);
        }
    }
}

pub fn validate_affinity(pod: &Scheduling, constraints: &Constraints<'_>) -> Option<Violation> {
    let mut field = Field::NodeAffinity;
    let cause = match constraints.narrow(pod) {
        Ok(None) => return None,
        Ok(Some(_)) => Cause::NotPlaced(Addition::RequiredTerms),
        Err(Impossible::TooManyTerms) => Cause::TooManyTerms,
        Err(Impossible::Contradiction(index)) => {
            let selector_alone = Scheduling {
                node_selector: pod.node_selector.clone(),
                ..Scheduling::default()
            };
            if !pod.node_selector.is_empty()
                && matches!(constraints.narrow(&selector_alone), Err(Impossible::Contradiction(_)))
            {
                field = Field::NodeSelector;
            }
            Cause::NoNodeLeft(constraints.meanings[index].clone())
        }
    };
    Some(Violation::new(field, cause))
}
