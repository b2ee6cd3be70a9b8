//! What the pod asks for that some pool is reserved for.

use std::{cell::LazyCell, collections::BTreeSet, fmt, ptr};

use foldhash::{HashMap, HashSet};

use super::{context::Context, named_nodes, record, settings::Settings};
use crate::{
    api::Mode,
    objects::{Claim, Pod},
    snapshot::{Kind, Need, Pool},
    text::listing,
};

/// Each need is held against each listed pool.
pub const MAX_NEEDS: usize = 64;

/// One thing that the pod asks for. A pool that is reserved for any of these names serves it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AnyNeed<'a>(Vec<Need<'a>>);

impl AnyNeed<'_> {
    pub fn is_served_by(&self, pool: &Pool) -> bool {
        self.0.iter().any(|&need| pool.is_reserved_for(need))
    }
}

impl fmt::Display for AnyNeed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        listing(&self.0).joined_by(" or ").fmt(f)
    }
}

/// In each set, one more than the limit stands for any number.
#[derive(Default)]
pub struct Needs<'a> {
    /// A pod that gets no pool for these is denied.
    pub strict: BTreeSet<AnyNeed<'a>>,
    /// The strictest mode among the pools that are reserved for one of those.
    pub reservation: Option<Mode>,
    /// Resources of the whole pod, and those that only a device class reserves. Other nodes may have them
    /// too, so a pod that gets no pool for these is warned.
    pub lenient: BTreeSet<AnyNeed<'a>>,
    /// Those of `lenient` for which a policy lists a pool that the pod does not rule out.
    pub usable: Vec<AnyNeed<'a>>,
    /// Requests with an alternative that no pool is reserved for.
    pub optional: BTreeSet<AnyNeed<'a>>,
}

/// A claim or claim template that the pod names.
pub struct NamedClaim<'a> {
    pub index: usize,
    pub kind: Kind,
    pub name: &'a str,
    pub found: Option<&'a Claim>,
}

/// No claim matters unless some pool is reserved for a device class.
pub fn claims<'a>(context: &'a Context<'a>, pod: &'a Pod) -> impl Iterator<Item = NamedClaim<'a>> {
    pod.claims.iter().enumerate().filter_map(|(index, source)| {
        context.snapshot.rules.pools.device_reservation()?;
        let (kind, name) = Kind::of_claim(source)?;
        let found = context.snapshot.claim(kind, context.namespace(), name);
        Some(NamedClaim {
            index,
            kind,
            name,
            found,
        })
    })
}

fn add<'a>(set: &mut BTreeSet<AnyNeed<'a>>, names: Vec<Need<'a>>) {
    if set.len() <= MAX_NEEDS && !names.is_empty() {
        set.insert(AnyNeed(names));
    }
}

impl<'a> Needs<'a> {
    pub fn of(context: &'a Context<'a>, pod: &'a Pod, settings: &Settings<'a>) -> Self {
        let mut needs = Self::default();
        needs.add_resources(context, pod);
        needs.add_claims(context, pod);
        let own = LazyCell::new(|| record::own_scheduling(context, &pod.scheduling));
        for need in &needs.lenient {
            let serving = settings
                .listed()
                .map(|entry| &**entry.pool)
                .filter(|pool| need.is_served_by(pool));
            if named_nodes::leave_one_of(context, pod, &own, serving) {
                needs.usable.push(need.clone());
            }
        }
        needs
    }

    fn add_resources(&mut self, context: &'a Context<'a>, pod: &'a Pod) {
        let pools = &context.snapshot.rules.pools;
        let mut classes = HashMap::<_, Vec<_>>::default();
        for (resource, class) in context.snapshot.resources_of_classes() {
            if pools.reservation(Need::DeviceClass(class)).is_some() {
                classes.entry(resource).or_default().push(Need::DeviceClass(class));
            }
        }
        for (name, _) in pod.resources().filter(|(_, amount)| amount.is_positive()) {
            let (need, mut names) = (Need::of_resource(name), classes.get(name).cloned().unwrap_or_default());
            match pools.reservation(need) {
                Some(mode) => {
                    names.insert(0, need);
                    self.add_strict(names, mode);
                }
                None => add(&mut self.lenient, names),
            }
        }
        for (name, amount) in pod.shared_resources.iter() {
            let names = vec![Need::Resource(name)];
            if amount.is_positive()
                && pools.reservation(names[0]).is_some()
                && !self.strict.contains(&AnyNeed(names.clone()))
            {
                add(&mut self.lenient, names);
            }
        }
    }

    fn add_claims(&mut self, context: &'a Context<'a>, pod: &'a Pod) {
        let mut seen = HashSet::default();
        let found = claims(context, pod).filter_map(|claim| claim.found);
        for classes in found
            .filter(|&claim| seen.insert(ptr::from_ref(claim)))
            .flat_map(|claim| &claim.requests)
        {
            let with_mode = |need| Some((need, context.snapshot.rules.pools.reservation(need)?));
            let reserved = classes.iter().filter_map(|class| with_mode(Need::DeviceClass(class)));
            let (names, modes): (Vec<_>, Vec<_>) = reserved.unzip();
            // Any one alternative will do, so the laxest mode counts.
            match modes.into_iter().max() {
                Some(mode) if names.len() == classes.len() => self.add_strict(names, mode),
                _ => add(&mut self.optional, names),
            }
        }
    }

    fn add_strict(&mut self, names: Vec<Need<'a>>, mode: Mode) {
        self.reservation = Some(mode.min(self.reservation.unwrap_or(mode)));
        add(&mut self.strict, names);
    }

    /// Those that decide the pod's pools.
    pub fn deciding(&self) -> impl Iterator<Item = &AnyNeed<'a>> {
        self.strict.iter().chain(&self.usable)
    }

    pub fn is_any_served_by(&self, pool: &Pool) -> bool {
        self.deciding()
            .chain(&self.optional)
            .any(|need| need.is_served_by(pool))
    }
}
