//! Who gains and who loses by a change.
//!
//! A way counts as gained if none of the namespace's earlier ways covers it, so a new name for a policy gains nothing.

use std::{rc::Rc, sync::Arc};

use foldhash::HashMap;

use super::{
    search::Focus,
    subjects::{Subject, Subjects},
    survey::{Access, AccessError, Row, Surveyor, distinct},
    way::{Extent, Opening, Pods, Way},
};
use crate::{
    analysis::inventory::objects::Inventory,
    matching::Pattern,
    objects::Namespace,
    progress::Progress,
    snapshot::{Part, Pool, PoolId, Pools, Snapshot},
};

pub struct Diff<'a> {
    old: (Access, &'a Pools),
    new: (Access, &'a Pools),
}

impl<'a> Diff<'a> {
    pub fn between(
        (old, of_old): (&'a Snapshot, &Inventory),
        (new, of_new): (&'a Snapshot, &Inventory),
        further: &[Pattern],
        focus: Focus<'_>,
        progress: &dyn Progress,
    ) -> Result<Self, AccessError> {
        let snapshots = [new, old];
        let subjects = Subjects::new(&snapshots, further);
        let with_renamed = focus.pools.map(|pools| with_other_names(pools, snapshots));
        let focus = Focus {
            pools: with_renamed.as_deref(),
            ..focus
        };
        let mut sides = [
            (old, Surveyor::new(old, of_old, &[], focus)?, Vec::new()),
            (new, Surveyor::new(new, of_new, &old.rules.pools, focus)?, Vec::new()),
        ];
        for (done, subject) in subjects.all(focus.namespaces).enumerate() {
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
        let [old, new] = sides.map(|(snapshot, _, all)| {
            (
                Access {
                    all,
                    filler: subjects.filler.clone(),
                },
                &*snapshot.rules.pools,
            )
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

/// Adds the pools that these may have been renamed from or to.
fn with_other_names(ids: &[PoolId], snapshots: [&Snapshot; 2]) -> Vec<PoolId> {
    let mut all = ids.to_vec();
    let [one, other] = snapshots.map(|snapshot| &snapshot.rules.pools);
    for (own, others) in [(one, other), (other, one)] {
        let counterparts = counterparts(own, others);
        let found = ids.iter().filter_map(|id| counterparts.get(&*id.object)).flatten();
        all.extend(found.map(|(name, _)| PoolId::new(name, Part::Whole)));
    }
    all
}

/// The other state's pools that have all the nodes of one of this state's, each with whether it serves all its needs.
type Counterparts<'a> = HashMap<&'a str, Vec<(&'a str, bool)>>;

/// A pool is known by its nodes: it is the same under a new name, and another with a wider selector.
fn counterparts<'a>(own: &'a Pools, others: &'a Pools) -> Counterparts<'a> {
    let renamed: Vec<_> = others.iter().filter(|other| own.named(&other.name).is_none()).collect();
    let of_pool = |pool: &'a Arc<Pool>| {
        let same_taints = renamed.iter().copied().filter(|other| other.taints == pool.taints);
        let holding = others
            .named(&pool.name)
            .into_iter()
            .chain(same_taints)
            .filter(|other| other.partitioning == pool.partitioning && pool.lies_within(other));
        let serves_all = |other: &Pool| {
            let has_all = |wider: &[Pattern], some: &[Pattern]| {
                some.iter()
                    .all(|one| wider.iter().any(|pattern| pattern.matches(one.as_str())))
            };
            has_all(&other.resources, &pool.resources) && has_all(&other.device_classes, &pool.device_classes)
        };
        (
            &*pool.name,
            holding.map(|other| (&*other.name, serves_all(other))).collect(),
        )
    };
    own.iter().map(of_pool).collect()
}

/// The ways that the other state lacks at some time.
fn beyond<'a>((own, pools): &'a (Access, &Pools), (other, other_pools): &'a (Access, &Pools)) -> Vec<Row<'a>> {
    let counterparts = counterparts(pools, other_pools);
    let mut rows = Vec::new();
    for ((subject, ways), (_, others)) in own.all.iter().zip(&other.all) {
        // They are in the order of their pools, and those for no pool come first.
        let to = |pool: Option<&'a str>| {
            others[others.partition_point(|other| pool_of(other) < pool)..]
                .iter()
                .take_while(move |other| pool_of(other) == pool)
        };
        for way in ways.iter() {
            let mut covering: Vec<_> = to(None)
                .filter(|other| way.pool.is_none() || other.is_to_every_node())
                .collect();
            if let Some(id) = &way.pool {
                // A former pool's nodes are those of the other state's pool.
                let same = [(&*id.object, true)];
                let pools = counterparts
                    .get(&*id.object)
                    .filter(|_| !way.witness.site.is_of_former_pool && way.extent == Extent::All);
                for &(name, serves_all) in pools.map_or(&same[..], Vec::as_slice) {
                    let has_part = |other: &&Way| {
                        other
                            .pool
                            .as_ref()
                            .is_some_and(|theirs| [&Part::Whole, &id.part].contains(&&theirs.part))
                    };
                    covering.extend(
                        to(Some(name))
                            .filter(has_part)
                            .filter(|other| serves_all || other.pods() != Pods::Asking),
                    );
                }
            }
            covering.retain(|other| other.covers_but_for_values(way) && other.opening != Some(Opening::FormerPool));
            let stricter: Vec<_> = covering.extract_if(.., |other| !other.covers(way)).collect();
            let times = [way.from]
                .into_iter()
                .chain(covering.iter().filter_map(|other| other.until).map(Some));
            let gaps =
                times.filter(|&time| way.is_open_at(time) && !covering.iter().any(|other| other.is_open_at(time)));
            rows.extend(gaps.min().map(|time| Row {
                differs_from: time.filter(|_| time != way.from),
                asked_otherwise: stricter.first().map(|other| &other.asked),
                ..own.row(subject, way)
            }));
        }
    }
    distinct(rows.into_iter())
}

fn pool_of(way: &Way) -> Option<&str> {
    way.pool.as_ref().map(|id| &*id.object)
}
