//! Which partial specs of one object may be parts of one pod.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;

use super::{
    field_names::{OVERRIDE_WORD, SHARED_FIELDS},
    found::FoundSpec,
};

/// The path of the part whose pods the placement at this path is for.
fn scope_of(path: &str) -> &str {
    let holder = |name: &&str| path.strip_suffix(name)?.strip_suffix('.');
    SHARED_FIELDS.iter().find_map(holder).unwrap_or(path)
}

/// From the path itself to the root.
fn paths_above(path: &str) -> impl Iterator<Item = &str> {
    let ends = path.rmatch_indices('.').map(|(end, _)| end);
    let all = [path.len()].into_iter().chain(ends);
    all.filter(|&end| end > 0).chain([0]).map(|end| &path[..end])
}

/// Placement is for what lies beside or below it. An operator may give a part that has none some from anywhere.
pub fn mark_inheritors(found: &mut [FoundSpec]) {
    let mut lent = HashMap::<_, BTreeMap<_, _>>::default();
    for spec in &*found {
        let fields = spec.placement.iter().map(|&field| (field, spec.pod_json.clone()));
        lent.entry(scope_of(&spec.path).to_owned()).or_default().extend(fields);
    }
    let operator_has_some = found
        .iter()
        .any(|spec| !spec.setting.is_of_chart && !spec.placement.is_empty());
    for spec in found.iter_mut().filter(|spec| spec.setting.is_partial) {
        let mut inherited = BTreeMap::<_, Arc<str>>::new();
        let from_above = paths_above(&spec.path).filter_map(|path| lent.get(path)).flatten();
        for (&field, lender) in from_above.filter(|(field, _)| !spec.placement.contains(field)) {
            inherited.entry(field).or_insert_with(|| lender.clone());
        }
        spec.may_inherit_placement = !inherited.is_empty() || (operator_has_some && spec.placement.is_empty());
        spec.inherited = inherited.into_iter().collect();
    }
}

/// A default that several parts replace may be no pod's. One that a single part replaces was written for the others.
pub fn mark_replaced_defaults(found: &mut [FoundSpec]) {
    // How many parts within a scope set a field, and whether one of them is an override.
    let mut within = HashMap::<_, (usize, bool)>::default();
    for spec in &*found {
        for scope in paths_above(&spec.path) {
            for &field in &spec.placement {
                let (count, has_override) = within.entry((scope, field)).or_default();
                *count += 1;
                *has_override |= spec.path[scope.len()..].contains(OVERRIDE_WORD);
            }
        }
    }
    let replaced_in = |spec: &FoundSpec| -> Vec<_> {
        let is_replaced = |field: &&'static str| {
            let (count, has_override) = within[&(scope_of(&spec.path), *field)];
            spec.setting.is_partial && (has_override || (!spec.is_workload && count > 2))
        };
        spec.placement.iter().copied().filter(is_replaced).collect()
    };
    let replaced: Vec<_> = found.iter().map(replaced_in).collect();
    for (spec, fields) in found.iter_mut().zip(replaced) {
        spec.replaced_defaults = fields;
    }
}
