//! Tries one namespace's pods on the nodes that they might reach.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use foldhash::HashSet;

use super::{
    admitted::Admitted,
    probe::{Probe, tolerating},
    sites::{Site, Sites, id_of},
    way::{Extent, Opening, Pods, Via, Way, Witness},
};
use crate::{
    analysis::inventory::objects::Inventory,
    api::{Mode, WhenUnavailable},
    decision::{Context, Role},
    forecast::{Preview, preview},
    matching::{Labels, affinity::Allowed, solve::telling_labels},
    objects::{Namespace, Node, Scheduling},
    snapshot::{Object, Part, Policy, Pool, PoolId, Snapshot},
};

/// Ten selectors on different labels make this many.
pub const MAX_KINDS_OF_POD: usize = 1024;

/// What a question is about. Other ways may be found too, but an open pool has one for each namespace, and so is costly.
#[derive(Clone, Copy, Default)]
pub struct Focus<'a> {
    pub pools: Option<&'a [PoolId]>,
    pub namespaces: Option<&'a [&'a str]>,
}

impl Focus<'_> {
    fn has_pool(self, name: &str) -> bool {
        self.pools.is_none_or(|pools| pools.iter().any(|id| id.object == name))
    }
}

pub struct Searcher<'a> {
    pub snapshot: &'a Snapshot,
    sites: Sites<'a>,
    unguarded: Vec<&'a Arc<Pool>>,
}

/// One namespace's ways so far, by pool.
struct Search<'s> {
    searcher: &'s Searcher<'s>,
    /// With the namespace, and the objects that its probes name.
    snapshot: Snapshot,
    namespace: &'s str,
    found: BTreeMap<Option<PoolId>, Vec<Way>>,
    /// The pools that pods of the present sender and labels are known to reach in full.
    reached: HashSet<(Option<PoolId>, Pods)>,
}

impl<'a> Searcher<'a> {
    pub fn new(snapshot: &'a Snapshot, inventory: &Inventory, former: &[Arc<Pool>], focus: Focus<'_>) -> Self {
        let unguarded = snapshot
            .rules
            .pools
            .iter()
            .filter(|pool| !pool.keeps_others_out() && focus.has_pool(&pool.name))
            .collect();
        let mut sites = Sites::new(snapshot, inventory, former);
        sites
            .drifted
            .retain(|site| site.pools.iter().any(|pool| focus.has_pool(&pool.id.object)));
        Self {
            snapshot,
            sites,
            unguarded,
        }
    }

    /// Now and as its policies expire, by pool. `None` if its policies tell too many kinds of pod apart.
    pub fn ways_of(&self, namespace: &Namespace) -> Option<Vec<Way>> {
        let mut all = self.ways_under(self.snapshot.clone(), namespace)?;
        let expiries: BTreeSet<_> = self
            .snapshot
            .rules
            .policies
            .of(namespace)
            .filter_map(|policy| policy.expires_at)
            .collect();
        for time in expiries {
            let mut later = self.ways_under(self.snapshot.later_for(namespace, time), namespace)?;
            for way in all.iter_mut().filter(|way| way.until.is_none()) {
                if later.extract_if(.., |other| way.is_same_as(other)).count() == 0 {
                    way.until = Some(time);
                }
            }
            all.extend(later.into_iter().map(|way| Way {
                from: Some(time),
                ..way
            }));
        }
        all.sort_by(|a, b| a.pool.cmp(&b.pool));
        Some(all)
    }

    fn ways_under(&self, mut snapshot: Snapshot, namespace: &Namespace) -> Option<Vec<Way>> {
        let name = &namespace.name;
        snapshot.insert(name.clone(), Object::Namespace(namespace.clone()));
        let policies = snapshot.bound_policies_of(&snapshot.namespace_or_bare(name));
        let mut search = Search {
            searcher: self,
            snapshot,
            namespace: name,
            found: BTreeMap::new(),
            reached: HashSet::default(),
        };
        if self.snapshot.options.is_exempt(name) {
            search.open_all(&Probe::default(), Via::Exemption, None, Some(Opening::Installation));
        } else if search.snapshot.leaves_alone(name) {
            search.open_all(&Probe::default(), Via::Unguarded, None, Some(Opening::Unwatched));
        } else {
            for is_daemon_set in [false, true] {
                let selectors: Vec<_> = policies
                    .iter()
                    .filter(|policy| policy.is_for(is_daemon_set))
                    .filter_map(|policy| policy.pod_selector())
                    .collect();
                for labels in telling_labels(
                    &selectors,
                    &Labels::default(),
                    |_| true,
                    "any-other-value",
                    MAX_KINDS_OF_POD,
                )? {
                    let matching: Vec<_> = policies
                        .iter()
                        .filter(|policy| policy.matches_pod(&labels, is_daemon_set))
                        .cloned()
                        .collect();
                    search.try_kind(
                        &Probe {
                            is_daemon_set,
                            labels,
                            ..Probe::default()
                        },
                        &matching,
                    );
                }
            }
        }
        Some(search.found.into_values().flatten().collect())
    }
}

impl Search<'_> {
    fn add(&mut self, way: Way) {
        // Other pods may get onto an open pool without its values.
        let is_guard = |pool: &Arc<Pool>| {
            pool.keeps_others_out() && way.pool.as_ref().is_some_and(|id| id.object == pool.id.object)
        };
        let is_widest = way.asked.is_empty() || way.witness.site.pools.iter().any(is_guard);
        if way.extent == Extent::All && way.opening != Some(Opening::Outage) && is_widest {
            self.reached.insert((way.pool.clone(), way.pods()));
        }
        let whole = way.pool.as_ref().map(|id| PoolId::new(&id.object, Part::Whole));
        let is_needless = [&whole, &way.pool]
            .into_iter()
            .filter_map(|id| self.found.get(id))
            .flatten()
            .any(|known| known.makes_needless(&way));
        if !is_needless {
            let of_pool = self.found.entry(way.pool.clone()).or_default();
            of_pool.retain(|known| !way.makes_needless(known));
            of_pool.push(way);
        }
    }

    /// For pods that Usher leaves alone.
    fn open_all(&mut self, probe: &Probe, via: Via, policy: Option<&Arc<Policy>>, opening: Option<Opening>) {
        let Searcher { snapshot, sites, .. } = self.searcher;
        for pool in snapshot.rules.pools.iter().map(|pool| Some(&**pool)).chain([None]) {
            let site = sites
                .known(pool)
                .first()
                .cloned()
                .or_else(|| sites.possible(pool, None, &Scheduling::default()).into_iter().next());
            if let Some(site) = site {
                self.add(Way {
                    opening,
                    ..Way::new(pool.map(id_of), via, policy, unplaced(probe, site))
                });
            }
        }
    }

    fn admit(&mut self, probe: &Probe, node: Option<&Node>) -> Option<Admitted> {
        probe.prepare(&mut self.snapshot, self.namespace, node);
        let role = if probe.is_daemon_set {
            Role::DaemonTemplate
        } else {
            Role::Ordinary
        };
        let Preview {
            admitted,
            template,
            verdict,
            ..
        } = preview(Context::new(&self.snapshot, self.namespace, role), probe.pod());
        verdict.violations.is_empty().then_some(Admitted {
            pod: admitted,
            template,
            verdict,
        })
    }

    /// Tries the pods of one sender that match the same policies.
    fn try_kind(&mut self, kind: &Probe, policies: &[Arc<Policy>]) {
        self.reached.clear();
        if policies.iter().any(|policy| policy.is_exempt) {
            return policies
                .iter()
                .filter(|policy| policy.is_exempt)
                .for_each(|policy| self.open_all(kind, Via::Exemption, Some(policy), None));
        }
        let Searcher {
            snapshot,
            sites,
            unguarded,
        } = self.searcher;
        let namespace = self.snapshot.namespace_or_bare(self.namespace);
        for (probe, aim) in kind.choices(policies, &snapshot.rules.pools) {
            let mut spellings = probe
                .with_excuses(&namespace.defaults.default_tolerations, snapshot)
                .into_iter();
            let Some((admitted, probe)) = spellings.find_map(|probe| Some((self.admit(&probe, None)?, probe))) else {
                continue;
            };
            // What it may tolerate counts too, since it is not given the tolerations of all its pools.
            let mut within_reach = admitted.pod.scheduling.clone();
            within_reach.tolerations.extend(
                admitted
                    .verdict
                    .granted
                    .iter()
                    .flat_map(|pool| pool.tolerations.clone()),
            );
            let opened = snapshot
                .rules
                .pools
                .opened_by(&within_reach.tolerations.iter().collect(), Pool::keeps_others_out);
            let allowed = Allowed::by(&within_reach.node_selector, within_reach.required.as_deref());
            let pools = admitted
                .verdict
                .granted
                .iter()
                .chain(opened)
                .chain(unguarded.iter().copied())
                .map(|pool| Some(&**pool));
            for pool in pools.chain([None]) {
                let is_aim = pool.is_some_and(|pool| Some(&pool.id) == aim);
                let id = pool.map(id_of);
                let is_done = |search: &Self| {
                    [Pods::Any, Pods::like(&probe)]
                        .iter()
                        .any(|&pods| search.reached.contains(&(id.clone(), pods)))
                };
                if (is_done(self) && !is_aim) || pool.is_some_and(|pool| !allowed.may_overlap(&pool.nodes)) {
                    continue;
                }
                // Another of its pools can be what lets it past the node's taints.
                let is_key =
                    |own: &&Arc<Pool>| own.is_guarded() && pool.is_some_and(|pool| pool.id.object != own.id.object);
                let also_in = [None]
                    .into_iter()
                    .chain(admitted.verdict.granted.iter().filter(is_key).map(|own| Some(&**own)));
                let possible = also_in.flat_map(|other| sites.possible(pool, other, &within_reach));
                for (position, site) in sites.known(pool).iter().cloned().chain(possible).enumerate() {
                    let is_plain = admitted.can_land_on(&site.node);
                    // A further node can only show a plainer way.
                    if is_plain || !is_done(self) || (is_aim && position == 0) {
                        self.try_site(&probe, &admitted, &site);
                    }
                    if is_plain && is_done(self) {
                        break;
                    }
                }
            }
            for site in &sites.drifted {
                self.try_site(&probe, &admitted, site);
            }
            if probe == *kind && !kind.is_daemon_set {
                self.try_outage(kind, &admitted);
            }
        }
    }

    fn try_site(&mut self, probe: &Probe, admitted: &Admitted, site: &Rc<Site>) {
        let node = &site.node;
        if admitted.can_land_on(node) {
            admitted
                .ways_onto(site, probe.clone())
                .into_iter()
                .for_each(|way| self.add(way));
        } else if admitted.pod.scheduling.selects(&node.name, &node.labels) {
            for aimed in probe.aimed_at(site, &admitted.pod.scheduling, self.searcher.snapshot) {
                if let Some(admitted) = self
                    .admit(&aimed, Some(node))
                    .filter(|admitted| admitted.can_land_on(node))
                {
                    admitted
                        .ways_onto(site, aimed)
                        .into_iter()
                        .for_each(|way| self.add(way));
                    return;
                }
            }
        }
    }

    /// The API server then admits it with no placement, on the nodes that no enforced pool guards.
    fn try_outage(&mut self, probe: &Probe, admitted: &Admitted) {
        let mut enforced = admitted
            .verdict
            .policies
            .iter()
            .filter(|policy| policy.mode == Mode::Enforce);
        let waiver = enforced
            .find(|policy| policy.when_unavailable.is_some())
            .filter(|policy| policy.when_unavailable == Some(WhenUnavailable::AdmitUnplaced));
        if waiver.is_none() || !admitted.is_confined() {
            return;
        }
        let Searcher {
            snapshot,
            sites,
            unguarded,
        } = self.searcher;
        let bare = Scheduling {
            node_selector: self
                .snapshot
                .namespace_or_bare(self.namespace)
                .defaults
                .node_selector
                .clone(),
            ..Scheduling::default()
        };
        let is_open = |site: &Rc<Site>| {
            site.node.labels.includes(&bare.node_selector)
                && site.node.taints.iter().all(|taint| {
                    snapshot
                        .rules
                        .pools
                        .owner_of(taint, |mode| mode == Mode::Enforce)
                        .is_none()
                })
        };
        let pools = unguarded.iter().map(|&pool| Some(&**pool)).chain([None]);
        let of_pools = pools.filter_map(|pool| {
            Some((
                pool.map(id_of),
                Extent::All,
                sites.possible(pool, None, &bare).into_iter().find(is_open)?,
            ))
        });
        let of_drifted = sites.drifted.iter().filter(|site| is_open(site)).flat_map(|site| {
            site.pools
                .iter()
                .map(|pool| (Some(id_of(pool)), Extent::Nodes(site.known.clone()), site.clone()))
        });
        for (pool, extent, site) in of_pools.chain(of_drifted) {
            self.add(Way {
                opening: Some(Opening::Outage),
                extent,
                ..Way::new(pool, Via::Unguarded, waiver, unplaced(probe, site))
            });
        }
    }
}

fn unplaced(probe: &Probe, site: Rc<Site>) -> Rc<Witness> {
    let blocking = site.node.taints.iter().filter(|taint| taint.is_blocking());
    let probe = Probe {
        tolerations: blocking.map(|taint| tolerating(taint, None)).collect(),
        ..probe.clone()
    };
    Rc::new(Witness { probe, site })
}
