//! One pod on one node.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    analysis::scheduling::{
        fit,
        occupancy::Occupancy,
        occupant::Applicant,
        reasons::{Misfit, Note},
    },
    forecast::Volume,
    objects::Node,
    snapshot::{Partitions, Pool, Snapshot},
    text::{as_texts, listing},
};

#[derive(Default, Serialize)]
pub struct NodeFit {
    pub name: String,
    /// `None` if Usher cannot know.
    pub fits: Option<bool>,
    /// Why it does not fit, or why that is unknown.
    #[serde(serialize_with = "as_texts")]
    pub reasons: Vec<Misfit>,
    #[serde(serialize_with = "as_texts")]
    pub notes: Vec<Note>,
    /// The pods that the scheduler would preempt there.
    pub preempts: Vec<String>,
}

impl NodeFit {
    /// Tolerating such a taint would only get the pod denied.
    pub fn name_closed_pool(&mut self, snapshot: &Snapshot, granted: &[Arc<Pool>], node: &Node) {
        for reason in &mut self.reasons {
            let Misfit::Taint(taint) = reason else {
                continue;
            };
            let has_it = |pool: &Pool| pool.blocking_taints().any(|own| own.key == taint.key);
            let closed = snapshot
                .rules
                .pools
                .holding(node)
                .find(|pool| pool.keeps_others_out() && has_it(pool));
            if let Some(pool) = closed
                && !granted.iter().any(|own| own.selects(node) && has_it(own))
            {
                *reason = Misfit::NotGranted(taint.clone(), Partitions::default().holding(pool, node).name.clone());
            }
        }
        // Pools may share a taint, so that only Usher's affinity keeps the pod out.
        let is_named = |reason: &Misfit| matches!(reason, Misfit::Taint(_) | Misfit::NotGranted(..));
        if self.reasons.iter().any(|reason| matches!(reason, Misfit::Affinity(_)))
            && !self.reasons.iter().any(is_named)
            && !granted.iter().any(|own| own.selects(node))
            && let Some(pool) = snapshot.rules.pools.holding(node).find(|pool| pool.keeps_others_out())
        {
            self.reasons.push(Misfit::ClosedPool(
                Partitions::default().holding(pool, node).name.clone(),
            ));
        }
    }

    /// It leaves `fits` open, since the caller may know of more.
    pub fn of<'a>(occupancy: &mut Occupancy<'a>, pod: Applicant<'_>, volumes: &[&Volume], node: &'a Node) -> Self {
        let mut fit = Self {
            name: node.name.clone(),
            reasons: fit::obstacles(pod.pod, node),
            ..Self::default()
        };
        let out_of_reach = volumes.iter().find(|volume| !volume.is_reachable_from(node));
        fit.reasons
            .extend(out_of_reach.map(|volume| Misfit::Volume(volume.name.clone())));
        if !fit.reasons.is_empty() {
            return fit;
        }
        fit.notes = fit::leanings(&pod.pod.scheduling, node);
        if !occupancy.knows_room_on(node) {
            fit.notes.push(Note::RoomUnknown);
        }
        let Some(misfit) = occupancy.misfit(pod, volumes, node) else {
            return fit;
        };
        match occupancy.victims(pod, volumes, node) {
            Ok(victims) => {
                let pods = victims.into_iter().map(|id| &occupancy.occupants[id].running.pod);
                fit.preempts = pods.map(|pod| format!("{}/{}", pod.namespace, pod.name)).collect();
                fit.notes.push(Note::Preempts {
                    misfit,
                    victims: listing(&fit.preempts),
                });
            }
            Err(why) if matches!(misfit, Misfit::Short(_)) => fit.reasons.push(Misfit::Unrelieved(misfit.into(), why)),
            Err(_) => fit.reasons.push(misfit),
        }
        fit
    }
}
