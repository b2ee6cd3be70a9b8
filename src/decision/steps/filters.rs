//! The filters that narrow the granted pools down to the chosen ones, in the order that they apply.

use std::ptr;

use crate::decision::inputs::effective::EffectivePolicy;
use crate::decision::inputs::needs::AnyNeed;
use crate::decision::inputs::opt_in::{ByToleration, tolerates_each};
use crate::decision::inputs::settings::Entry;
use crate::decision::inputs::{named_nodes, record};
use crate::matching::{Toleration, TolerationSet};
use crate::objects::Node;

/// The granted pools that are reserved for most of the pod's needs or, with no needs, that ask for none.
pub fn by_need<'a>(effective: &EffectivePolicy<'a>, needs: &[&AnyNeed<'_>]) -> Vec<Entry<'a>> {
    let entries = effective.grants.entries.iter().copied();
    let served = |entry: &Entry<'_>| needs.iter().filter(|need| need.is_served_by(entry.pool)).count();
    let most = entries.clone().map(|entry| served(&entry)).max().unwrap_or(0).max(1);
    let is_candidate = |entry: &Entry<'_>| match needs {
        [] => !entry.pool.is_reserved() || entry.is_for_helper,
        _ => served(entry) == most,
    };
    entries.filter(is_candidate).collect()
}

/// The `optIn` pools that the pod tolerates or, if it tolerates none, the others.
pub fn by_opt_in<'a>(
    effective: &EffectivePolicy<'a>,
    own: &[Toleration],
    candidates: Vec<Entry<'a>>,
) -> Vec<Entry<'a>> {
    let (mut opted_in, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|entry| entry.is_opt_in);
    if !opted_in.is_empty() {
        let tolerations = ByToleration::new(own, effective.entitlements.without_opt_in());
        opted_in.retain(|entry| tolerations.opts_in_to(entry.pool));
    }
    if opted_in.is_empty() { others } else { opted_in }
}

/// Drops the pools of another system, unless that would leave the pod none. Most Linux pools do not say
/// that they are, so a Windows pod first tries the pools that say Windows.
pub fn by_os<'a>(effective: &EffectivePolicy<'a>, usual: &mut Vec<Entry<'a>>, extras: &mut Vec<Entry<'a>>) {
    let EffectivePolicy { context, pod, .. } = effective;
    if pod.os.is_empty() || !context.snapshot.rules.pools.uses_label_key(Node::OS_LABEL) {
        return;
    }
    let own = record::own_scheduling(context, &pod.scheduling);
    for must_say_so in [pod.os == "windows", false] {
        let suits = |entry: &Entry<'_>| {
            let mut of_os = entry.pool.nodes.selector.0.iter().filter(|r| r.key == Node::OS_LABEL);
            (!must_say_so || of_os.clone().any(|r| !r.accepts(Some("linux"))))
                && of_os.all(|r| r.accepts(Some(&pod.os)))
        };
        let left = usual.iter().chain(&*extras).filter(|entry| suits(entry));
        if named_nodes::leave_one_of(context, pod, &own, left.map(|entry| &**entry.pool)) {
            usual.retain(suits);
            extras.retain(suits);
            return;
        }
    }
}

/// Keeps the pools of the first policy that has any left.
pub fn by_precedence(usual: &mut Vec<Entry<'_>>) {
    if let Some(first) = usual.first().map(|entry| entry.policy) {
        usual.retain(|entry| ptr::eq(entry.policy, first));
    }
}

/// The pools that come on top of the usual ones: those that the pod selects, and those that it wishes for.
pub fn extras<'a>(effective: &EffectivePolicy<'a>, needs: &[&AnyNeed<'_>], candidates: &[Entry<'a>]) -> Vec<Entry<'a>> {
    let is_selected = |entry: &Entry<'_>| {
        (entry.is_opt_in || entry.is_without_request) && effective.selected.contains(&entry.pool.id)
    };
    let mut extras: Vec<_> = if needs.is_empty() {
        let granted = effective.grants.entries.iter().copied();
        granted
            .filter(|entry| is_selected(entry) || is_wished(effective, entry))
            .collect()
    } else {
        candidates.iter().copied().filter(is_selected).collect()
    };
    for entry in extras.iter_mut().filter(|entry| is_wished(effective, entry)) {
        entry.weight.get_or_insert(100);
    }
    extras
}

/// Whether the pool has a device that one of the pod's claims would like, and can do without.
pub fn is_wished(effective: &EffectivePolicy<'_>, entry: &Entry<'_>) -> bool {
    !entry.is_opt_in
        && effective
            .needs
            .optional
            .iter()
            .any(|need| need.is_served_by(entry.pool))
}

/// A DaemonSet goes to all its ordinary pools, and to each other granted pool that it tolerates itself.
pub fn spread<'a>(effective: &EffectivePolicy<'a>, own: &[Toleration]) -> Vec<Entry<'a>> {
    let (anyway, own) = (effective.entitlements.for_spread(), own.iter().collect());
    let granted = effective.grants.entries.iter().copied();
    granted.filter(|entry| spreads_to(&anyway, entry, &own)).collect()
}

fn spreads_to(anyway: &TolerationSet<'_>, entry: &Entry<'_>, own: &TolerationSet<'_>) -> bool {
    if !entry.is_opt_in && !entry.pool.is_reserved() {
        return true;
    }
    let mut taints = entry.pool.taints_apart_from(anyway);
    if taints.is_empty() {
        taints = entry.pool.taints.iter().collect();
    }
    if taints.iter().any(|taint| taint.is_blocking()) {
        taints.retain(|taint| taint.is_blocking());
    }
    tolerates_each(own, &taints)
}
