//! Who gains and who loses by a change.
//!
//! A way counts as gained if none of the namespace's earlier ways covers it, so a new name for a policy gains nothing.

use std::rc::Rc;

use super::{
    subjects::{Subject, Subjects},
    survey::{Access, AccessError, Row, Surveyor, distinct},
    way::{Opening, Way},
};
use crate::{
    analysis::inventory::objects::Inventory, matching::Pattern, objects::Namespace, progress::Progress,
    snapshot::Snapshot,
};

pub struct Diff {
    old: Access,
    new: Access,
}

impl Diff {
    pub fn between(
        (old, of_old): (&Snapshot, &Inventory),
        (new, of_new): (&Snapshot, &Inventory),
        further: &[Pattern],
        progress: &dyn Progress,
    ) -> Result<Self, AccessError> {
        let snapshots = [new, old];
        let subjects = Subjects::new(&snapshots, further);
        let mut sides = [
            (old, Surveyor::new(old, of_old, &[])?, Vec::new()),
            (new, Surveyor::new(new, of_new, &old.rules.pools)?, Vec::new()),
        ];
        for (done, subject) in subjects.all().enumerate() {
            progress.report(done, 0);
            let name = &subject.namespace.name;
            let is_deleted =
                old.namespaces.contains_key(name) && !new.namespaces.contains_key(name) && !new.namespaces.is_empty();
            for (is_new, (snapshot, surveyor, all)) in [false, true].into_iter().zip(&mut sides) {
                // Before it existed, it had what its name alone would give. Files with no namespaces say nothing of them.
                let namespace = match snapshot.namespaces.get(name) {
                    _ if subject.stands_for.is_some() || snapshot.namespaces.is_empty() => subject.namespace.clone(),
                    Some(state) => Namespace::clone(&state.namespace),
                    None => subjects.unlisted(name),
                };
                let ways = if is_new && is_deleted && !new.has_rule_naming(&namespace) {
                    Rc::from([])
                } else {
                    surveyor.ways_of(&namespace)?
                };
                all.push((
                    Subject {
                        namespace,
                        ..subject.clone()
                    },
                    ways,
                ));
            }
        }
        let [old, new] = sides.map(|(.., all)| Access {
            all,
            filler: subjects.filler.clone(),
        });
        Ok(Self { old, new })
    }

    pub fn gained(&self) -> Vec<Row<'_>> {
        beyond(&self.new, &self.old)
    }

    pub fn lost(&self) -> Vec<Row<'_>> {
        beyond(&self.old, &self.new)
    }
}

fn beyond<'a>(own: &'a Access, other: &'a Access) -> Vec<Row<'a>> {
    let pairs = own.all.iter().zip(&other.all);
    let rows = pairs.flat_map(|((subject, ways), (_, others))| {
        let is_covered = |way: &Way| {
            // They are in the order of their pools.
            let from = others.partition_point(|other| pool_of(other) < pool_of(way));
            let mut of_pool = others[from..].iter().take_while(|other| pool_of(other) == pool_of(way));
            of_pool.any(|other| other.covers(way) && other.opening != Some(Opening::FormerPool))
        };
        ways.iter()
            .filter(move |way| !is_covered(way))
            .map(move |way| own.row(subject, way))
    });
    distinct(rows)
}

fn pool_of(way: &Way) -> Option<&str> {
    way.pool.as_ref().map(|id| &*id.object)
}
