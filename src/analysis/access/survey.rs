//! Every namespace's ways, as rows.

use std::{collections::hash_map::Entry, fmt, rc::Rc, sync::Arc};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::{
    search::{Focus, MAX_KINDS_OF_POD, Searcher},
    subjects::{Subject, Subjects},
    way::{Via, Way},
};
use crate::{
    analysis::inventory::objects::Inventory,
    matching::Pattern,
    objects::{Namespace, NamespaceAnnotations},
    progress::Progress,
    snapshot::{Kind, Part, Policy, Pool, PoolId, Requires, Snapshot},
};

/// Why Usher cannot know who reaches what.
#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error(
        "{0} {1:?} cannot be read, so who reaches which nodes is unknown; fix it, or preview its deletion with --without"
    )]
    Unreadable(&'static str, String),
    #[error(
        "the podSelectors for namespace {0:?} tell more than {MAX_KINDS_OF_POD} kinds of pod apart; select by fewer labels"
    )]
    TooManyKindsOfPod(String),
}

/// Searches once for all the namespaces that have the same policies, partitions and annotations.
pub(super) struct Surveyor<'a> {
    searcher: Searcher<'a>,
    known: HashMap<Likeness, Rc<[Way]>>,
}

type Likeness = ([bool; 2], Vec<(String, Vec<Option<String>>)>, NamespaceAnnotations);

impl<'a> Surveyor<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        inventory: &Inventory,
        former: &[Arc<Pool>],
        focus: Focus<'_>,
    ) -> Result<Self, AccessError> {
        let pools = snapshot
            .rules
            .pools
            .iter()
            .filter(|pool| pool.is_broken)
            .map(|pool| (Kind::Pool, &pool.name));
        let policies = snapshot
            .rules
            .policies
            .iter()
            .filter(|policy| policy.is_broken)
            .map(|policy| (Kind::Policy, &policy.name));
        match pools.chain(policies).next() {
            Some((kind, name)) => Err(AccessError::Unreadable(kind.name(), name.clone())),
            None => Ok(Self {
                searcher: Searcher::new(snapshot, inventory, former, focus),
                known: HashMap::default(),
            }),
        }
    }

    pub fn ways_of(&mut self, namespace: &Namespace) -> Result<Rc<[Way]>, AccessError> {
        let Snapshot { options, rules, .. } = self.searcher.snapshot;
        let (is_exempt, is_watched) = (
            options.is_exempt(&namespace.name),
            options.namespace_selector.matches(&namespace.labels),
        );
        let partitions = |policy: &Policy| {
            policy
                .partition_keys()
                .map(|key| namespace.labels.get(key).map(str::to_owned))
                .collect()
        };
        let policies = rules
            .policies
            .of(namespace)
            .filter(|_| is_watched && !is_exempt)
            .map(|policy| (policy.name.clone(), partitions(policy)));
        let likeness = (
            [is_exempt, is_watched],
            policies.collect(),
            namespace.annotations.clone(),
        );
        Ok(match self.known.entry(likeness) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let ways = self
                    .searcher
                    .ways_of(namespace)
                    .ok_or_else(|| AccessError::TooManyKindsOfPod(namespace.name.clone()))?;
                new.insert(ways.into()).clone()
            }
        })
    }
}

#[derive(Default)]
pub struct Access {
    pub(super) all: Vec<(Subject, Rc<[Way]>)>,
    pub(super) filler: String,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub subject: &'a Subject,
    pub way: &'a Way,
    /// The partition is whichever the namespace's label names.
    pub is_own_partition: bool,
    /// In a diff, the time from which the other state lacks the way, if it has it until then.
    pub differs_from: Option<Timestamp>,
    /// In a diff, what the other state requires on the same way.
    pub asked_otherwise: Option<&'a Requires>,
}

impl Access {
    /// `further` are names to try too, and patterns that the result will be held against.
    pub fn of(
        snapshot: &Snapshot,
        inventory: &Inventory,
        further: &[Pattern],
        focus: Focus<'_>,
        progress: &dyn Progress,
    ) -> Result<Self, AccessError> {
        let snapshots = [snapshot];
        let (subjects, mut surveyor) = (
            Subjects::new(&snapshots, further),
            Surveyor::new(snapshot, inventory, &[], focus)?,
        );
        let mut all = Vec::new();
        for subject in subjects.all(focus.namespaces) {
            progress.report(all.len(), 0);
            let ways = surveyor.ways_of(&subject.namespace)?;
            all.push((subject, ways));
        }
        Ok(Self {
            all,
            filler: subjects.filler,
        })
    }

    /// With every sample's, though several may say the same.
    pub fn each_way(&self) -> impl Iterator<Item = Row<'_>> {
        self.all
            .iter()
            .flat_map(move |(subject, ways)| ways.iter().map(move |way| self.row(subject, way)))
    }

    pub(super) fn row<'a>(&self, subject: &'a Subject, way: &'a Way) -> Row<'a> {
        let partition = way.pool.as_ref().and_then(PoolId::value);
        Row {
            subject,
            way,
            differs_from: None,
            asked_otherwise: None,
            is_own_partition: subject.stands_for.is_some()
                && partition.is_some_and(|value| value.contains(&self.filler)),
        }
    }

    pub fn rows(&self) -> Vec<Row<'_>> {
        distinct(self.each_way())
    }
}

/// By pool and namespace. A way of namespaces to come is told once for each rule of its own policy, or else just once.
pub(super) fn distinct<'a>(all: impl Iterator<Item = Row<'a>>) -> Vec<Row<'a>> {
    let (mut samples, mut rows): (Vec<_>, Vec<_>) = all.partition(|row| row.subject.stands_for.is_some());
    let is_own = |row: &Row<'_>| {
        row.subject.stands_for.as_ref().is_some_and(|rule| {
            rule.policy.as_deref() == row.way.policy_name() && (rule.policy.is_some() || row.way.via == Via::Exemption)
        })
    };
    samples.sort_by_key(|row| (!is_own(row), !row.is_own_partition));
    let mut told = HashSet::default();
    for row in samples {
        let key = |pool, rule| (pool, row.way.via, row.way.policy_name(), row.way.conditions(), rule);
        let (rule, whole) = (
            row.rule().filter(|_| is_own(&row)),
            row.way.pool.as_ref().map(|id| PoolId::new(&id.object, Part::Whole)),
        );
        if !told.contains(&key(whole, rule)) && told.insert(key(row.pool(), rule)) {
            told.insert(key(row.pool(), None));
            rows.push(row);
        }
    }
    rows.sort_by_key(|row| {
        (
            row.way.pool.is_none(),
            &row.way.pool,
            row.namespace().is_none(),
            row.namespace(),
            row.way.via,
        )
    });
    rows
}

impl<'a> Row<'a> {
    pub fn namespace(&self) -> Option<&'a str> {
        self.subject
            .stands_for
            .is_none()
            .then_some(&self.subject.namespace.name)
    }

    pub fn rule(&self) -> Option<&'a str> {
        self.subject.stands_for.as_ref().map(|rule| &*rule.text)
    }

    pub fn pool(&self) -> Option<PoolId> {
        let id = self.way.pool.as_ref()?;
        Some(if self.is_own_partition {
            PoolId::new(&id.object, Part::Whole)
        } else {
            id.clone()
        })
    }

    /// How, by which policy, and on which conditions.
    pub fn why(&self) -> String {
        let policy = self
            .way
            .policy_name()
            .map(|name| format!(", by policy {name}"))
            .unwrap_or_default();
        match self.conditions().join("; ") {
            none if none.is_empty() => format!("{}{policy}", self.way.via),
            conditions => format!("{}{policy} ({conditions})", self.way.via),
        }
    }

    /// Whether some of its nodes are in this pool or partition.
    pub fn concerns(&self, pool: &PoolId) -> bool {
        self.pool().is_some_and(|own| own.includes(pool) || pool.includes(&own))
    }

    pub fn conditions(&self) -> Vec<String> {
        let mut all = self.way.conditions();
        all.extend(
            self.asked_otherwise
                .map(|asked| format!("only the pods without {asked}")),
        );
        all.extend(self.differs_from.map(|time| format!("only after {time}")));
        let is_partitioned = self.way.pool.as_ref().is_some_and(|id| {
            id.part == Part::Whole
                && self
                    .way
                    .witness
                    .site
                    .pools
                    .iter()
                    .any(|pool| pool.id.object == id.object && pool.id != *id)
        });
        if self.is_own_partition {
            all.insert(0, "its own partition".to_owned());
        } else if is_partitioned {
            all.insert(0, "every partition".to_owned());
        }
        all
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rule() {
            Some(rule) => write!(f, "{rule}, once created,")?,
            None => write!(f, "namespace {}", self.subject.namespace.name)?,
        }
        match self.pool() {
            Some(pool) => write!(f, " can reach pool {pool} via {}", self.why()),
            None => write!(f, " can reach the nodes in no pool via {}", self.why()),
        }
    }
}
