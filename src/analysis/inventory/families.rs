//! How each workload's pods are doing.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::objects::Inventory;
use crate::{forecast::RunningPod, objects::ObjectRef};

#[derive(Default)]
struct Family {
    ready: usize,
    unready: usize,
    /// Of a StatefulSet, the ordinals that are ready.
    ready_ordinals: BTreeSet<i64>,
    unready_ordinals: BTreeSet<i64>,
}

pub struct Families<'a> {
    inventory: &'a Inventory,
    all: HashMap<&'a ObjectRef, Family>,
}

impl<'a> Families<'a> {
    /// A pod that is being deleted counts as gone.
    pub fn new(inventory: &'a Inventory) -> Self {
        let mut families = Self {
            inventory,
            all: HashMap::default(),
        };
        for running in inventory.pods.iter().filter(|running| !running.pod.is_terminating) {
            let family = families.all.entry(&running.workload).or_default();
            *if running.is_ready {
                &mut family.ready
            } else {
                &mut family.unready
            } += 1;
            families.set_up(running, running.is_ready);
        }
        families
    }

    pub fn of(&self, workload: &ObjectRef) -> (usize, usize) {
        self.all
            .get(workload)
            .map_or((0, 0), |family| (family.ready, family.unready))
    }

    /// Notes whether a ready pod holds this one's ordinal.
    pub fn set_up(&mut self, running: &'a RunningPod, is_up: bool) {
        let Some(ordinal) = running.ordinal() else { return };
        let Family {
            ready_ordinals,
            unready_ordinals,
            ..
        } = self.all.entry(&running.workload).or_default();
        let (to, from) = if is_up {
            (ready_ordinals, unready_ordinals)
        } else {
            (unready_ordinals, ready_ordinals)
        };
        to.insert(ordinal);
        from.remove(&ordinal);
    }

    /// The pod of a lower ordinal that its StatefulSet would wait for.
    pub fn awaited_by(&self, running: &RunningPod) -> Option<String> {
        let (own, family) = (running.ordinal()?, self.all.get(&running.workload)?);
        let lower = match self
            .inventory
            .sources
            .owner_of(running)
            .and_then(|owner| owner.stateful_set.as_ref())
        {
            Some(set) if !set.is_ordered => None,
            Some(set) => (set.first_ordinal..own).find(|ordinal| !family.ready_ordinals.contains(ordinal)),
            // Without the set, a missing pod may be one that the files leave out.
            None => family.unready_ordinals.range(..own).next().copied(),
        };
        Some(format!("{}-{}", running.workload.name, lower?))
    }
}
