//! A label selector as Kubernetes' own objects write it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::matching::{Requirement, Selector};

pub fn selector_of(written: &LabelSelector) -> Selector {
    let labels = written
        .match_labels
        .iter()
        .flatten()
        .map(|(key, value)| Requirement::equals(key, value));
    let expressions = written.match_expressions.iter().flatten().map(|one| {
        Requirement::new(
            &one.key,
            one.operator.as_str().into(),
            one.values.iter().flatten().map(Into::into).collect(),
        )
    });
    Selector(labels.chain(expressions).collect())
}
