//! Which partial specs of one object may be parts of one pod.

use foldhash::HashSet;

use super::{field_names::SHARED_FIELDS, found::FoundSpec};

/// In a chart's values, placement is for what lies beside or below it. An operator may take it from anywhere.
pub fn mark_inheritors(found: &mut [FoundSpec]) {
    let scope_of = |spec: &FoundSpec| match spec.path.rsplit_once('.') {
        _ if !spec.setting.is_of_chart => String::new(),
        Some((holder, name)) if SHARED_FIELDS.contains(&name) => holder.to_owned(),
        _ => spec.path.clone(),
    };
    let scopes: HashSet<_> = found.iter().filter(|spec| spec.has_placement).map(scope_of).collect();
    for spec in found
        .iter_mut()
        .filter(|spec| spec.setting.is_partial && !spec.has_placement)
    {
        let ends = spec.path.match_indices('.').map(|(end, _)| end);
        spec.may_inherit_placement = ends
            .chain([0, spec.path.len()])
            .any(|end| scopes.contains(&spec.path[..end]));
    }
}
