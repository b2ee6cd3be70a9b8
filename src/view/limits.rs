//! The two wordings of a limit.

use crate::{
    api::Broad,
    decision::{Limit, Limits},
    matching::{Pattern, Toleration},
    text::listing,
};

/// For a tenant, who may never have seen a policy.
pub fn in_words(limits: &Limits<'_>) -> Vec<String> {
    let describe = |limit| {
        Some(match limit {
            Limit::Broad(Broad::Allow) => return None,
            Limit::Broad(Broad::Deny) => "tolerations need a key".to_owned(),
            Limit::Broad(Broad::Remove) => "tolerations with no key are removed".to_owned(),
            Limit::Allow(allowed) => only_tolerations(allowed),
            Limit::MaxSeconds(seconds) => format!("tolerationSeconds up to {seconds}"),
            Limit::DefaultPriority(class) => format!("default priority class {class}"),
            Limit::AllowedPriorities(classes) => {
                format!("priority classes: {}", all_or_none(classes.iter().map(Pattern::as_str)))
            }
        })
    };
    limits.iter().filter_map(describe).collect()
}

/// For the author of the policy.
pub fn as_field(limit: Limit<'_>) -> String {
    match limit {
        Limit::Broad(broad) => format!("broad: {broad:?}"),
        Limit::Allow(allowed) => format!("allow: {}", listing(allowed)),
        Limit::MaxSeconds(seconds) => format!("maxSeconds: {seconds}"),
        Limit::DefaultPriority(class) => format!("default priority: {class}"),
        Limit::AllowedPriorities(classes) => {
            format!("allowed priorities: {}", listing(classes.iter().map(Pattern::as_str)))
        }
    }
}

pub fn only_tolerations(allowed: &[Toleration]) -> String {
    format!("other tolerations: {}", all_or_none(allowed))
}

fn all_or_none(items: impl IntoIterator<Item: ToString>) -> String {
    let all: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if all.is_empty() {
        "none".to_owned()
    } else {
        all.join(", ")
    }
}
