//! The ways in which a pod opts in to a pool.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{
    context::{Context, Role},
    named_nodes, record,
    settings::Settings,
};
use crate::{
    matching::{Taint, Toleration, TolerationSet, affinity::Allowed},
    objects::{Node, Pod, Scheduling},
    snapshot::{Pool, PoolSet},
};

/// The `optIn` and `withoutRequest` pools whose labels the pod selects itself, or one of whose nodes it names.
pub fn by_selection<'a>(context: &Context<'_>, pod: &Pod, settings: &Settings<'a>) -> PoolSet<'a> {
    let optional = settings
        .listed()
        .filter(|entry| entry.is_opt_in || entry.is_without_request);
    let optional = optional.map(|entry| entry.pool);
    if optional.clone().next().is_none() {
        return PoolSet::default();
    }
    // The controller's pin never opts in. It has replaced the template's affinity, which may have.
    let is_pinned_daemon =
        context.role == Role::Daemon && named_nodes::pinned_to(Role::Daemon, pod, &pod.scheduling).is_some();
    let of_template = if is_pinned_daemon {
        record::opted_in(&pod.scheduling)
    } else {
        Vec::new()
    };
    let selected_by = |scheduling: &Scheduling| -> PoolSet<'a> {
        let mut selector = Cow::Borrowed(&scheduling.node_selector);
        if pod.os == "windows" {
            selector.to_mut().extend([(Node::OS_LABEL, "windows")]);
        }
        let allowed = Allowed::by(&selector, scheduling.required.as_deref());
        let mut named = named_nodes::all(context, pod, scheduling);
        if is_pinned_daemon {
            named.clear();
        }
        let mut holding = HashMap::<_, Vec<_>>::default();
        for node in named {
            for pool in context.snapshot.rules.pools.holding(node) {
                holding.entry(&pool.id.object).or_default().push(node);
            }
        }
        let holds_one = |pool: &Pool| {
            holding
                .get(&pool.id.object)
                .is_some_and(|nodes| nodes.iter().any(|node| pool.selects(node)))
        };
        let is_selected = |pool: &Pool| {
            holds_one(pool) || of_template.binary_search(&pool.name).is_ok() || allowed.lies_within(&pool.nodes)
        };
        optional
            .clone()
            .filter(|pool| is_selected(pool))
            .map(|pool| &pool.id)
            .collect()
    };
    // Usher only narrows, so most pods' record need not be read.
    match selected_by(&pod.scheduling) {
        none if none.is_empty() => none,
        _ => selected_by(&record::own_scheduling(context, &pod.scheduling)),
    }
}

/// A pod's own tolerations, and those that it may have anyway.
pub struct ByToleration<'a> {
    keyed: TolerationSet<'a>,
    anyway: TolerationSet<'a>,
}

impl<'a> ByToleration<'a> {
    pub fn new(own: &'a [Toleration], anyway: TolerationSet<'a>) -> Self {
        let keyed = own.iter().filter(|toleration| !toleration.key.is_empty()).collect();
        Self { keyed, anyway }
    }

    pub fn opts_in_to(&self, pool: &Pool) -> bool {
        tolerates_each(&self.keyed, &pool.taints_apart_from(&self.anyway))
    }
}

/// With no taint there is nothing to opt in with.
pub fn tolerates_each(own: &TolerationSet<'_>, taints: &[&Taint]) -> bool {
    !taints.is_empty() && taints.iter().all(|taint| own.opens(taint))
}
