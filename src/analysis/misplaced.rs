//! The pods that run where their enforced policies would not put them now.

use std::sync::Arc;

use foldhash::HashMap;

use super::inventory::objects::Inventory;
use crate::{
    api::{Attraction, Mode},
    decision::Role,
    forecast::{Forecast, NextPod, RunningPod, Unknown},
    matching::tolerates,
    objects::Node,
    progress::Progress,
    snapshot::{Pool, PoolId, Snapshot},
    text::{Listing, listing},
};

pub struct Misplaced<'a> {
    pub running: &'a RunningPod,
    pub node: &'a Node,
    pub fault: Misplacement,
    pub forecast: Forecast<'a>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Misplacement {
    #[error("it runs in pool {0}, which it is not granted")]
    NotGranted(PoolId),
    #[error("it runs outside its pools ({0})")]
    Outside(Listing),
    #[error("its node lacks the labels of its namespace's node selector")]
    OutsideSelector,
}

/// Hands over each in turn, since a replacement is too large to keep for every pod.
pub fn visit<'a>(
    snapshot: &'a Snapshot,
    inventory: &'a Inventory,
    pods: &'a [RunningPod],
    progress: &dyn Progress,
    mut found: impl FnMut(Misplaced<'a>),
) {
    let mut forecaster = inventory.forecaster(snapshot, Mode::Enforce);
    let mut guarding = HashMap::default();
    for (done, running) in pods.iter().enumerate() {
        progress.report(done, pods.len());
        if running.pod.is_terminating {
            continue;
        }
        let Some(node) = snapshot.nodes.get(&running.pod.node_name) else {
            continue;
        };
        // Admission spares a mirror pod, which takes up a pool all the same.
        let forecast = if running.pod.claims_to_be_mirror {
            Forecast::None(Unknown::Mirror.into(), forecaster.resubmitted(running, Role::Ordinary))
        } else {
            forecaster.successor(running)
        };
        let guarded = || {
            snapshot
                .rules
                .pools
                .holding(node)
                .filter(|pool| pool.is_guarded())
                .collect::<Vec<_>>()
        };
        let pools = guarding.entry(&node.name).or_insert_with(guarded);
        if let Some(fault) = fault_of(snapshot, running, node, pools, forecast.best_guess()) {
            found(Misplaced {
                running,
                node,
                fault,
                forecast,
            });
        }
    }
}

fn fault_of(
    snapshot: &Snapshot,
    running: &RunningPod,
    node: &Node,
    pools: &[&Arc<Pool>],
    next: &NextPod<'_>,
) -> Option<Misplacement> {
    let verdict = &next.preview.verdict;
    if verdict.is_exempt {
        return None;
    }
    let is_granted = |pool: &Pool| {
        let mut granted = verdict.granted.iter().filter(|granted| granted.selects(node));
        granted.any(|granted| granted.has_blocking_taints_of(pool))
    };
    // A pool in a dry run keeps nobody out, but a pod may owe its place there to a grant that has gone.
    let was_sent_there = |pool: &Pool| {
        let mut chosen = running
            .pod
            .scheduling
            .annotations
            .pools
            .iter()
            .flat_map(|names| names.split(','));
        chosen.any(|name| PoolId::parse(name).object == pool.id.object)
            && node.taints.iter().any(|taint| {
                taint.is_blocking()
                    && !tolerates(&next.scheduling().tolerations, taint)
                    && pool.taints.iter().any(|own| own.key == taint.key)
            })
    };
    if let Some(pool) = pools
        .iter()
        .find(|pool| !is_granted(pool) && (pool.mode == Mode::Enforce || was_sent_there(pool)))
    {
        let id = pool
            .partition_of(node)
            .map_or_else(|| pool.id.clone(), |value| PoolId::partition(&pool.name, value));
        return Some(Misplacement::NotGranted(id));
    }
    let chosen = &verdict.chosen;
    if verdict.attraction == Attraction::Required && !chosen.is_empty() && !chosen.iter().any(|pool| pool.selects(node))
    {
        return Some(Misplacement::Outside(listing(chosen.iter().map(|pool| &pool.name))));
    }
    let namespace = snapshot.namespaces.get(&running.pod.namespace)?;
    (!node.labels.includes(&namespace.defaults.node_selector)).then_some(Misplacement::OutsideSelector)
}
