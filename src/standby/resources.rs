//! Pods told apart by the resources that they name.
//!
//! The decision sees only which reservations a resource matches, and whether its name is a taint's key.
//! That is the resource's signature, which the chart's CEL works out in the same way.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::guarded::Guarded;
use crate::{
    api::Mode,
    matching::{Effect, Pattern, Quantity, Toleration, names},
    objects::{Container, ContainerResources, Pod},
    snapshot::{Need, Policy, Snapshot},
    text::with_commas,
};

pub struct ReservedResources<'a> {
    reserved: Vec<Pattern>,
    of_classes: BTreeSet<Pattern>,
    pub claims_matter: bool,
    guarded: &'a Guarded<'a>,
}

/// A pod that stands for all those with these signatures.
pub struct Sample {
    pub pod: Pod,
    pub signatures: Vec<String>,
}

impl<'a> ReservedResources<'a> {
    /// A reservation in a dry run matters only where a policy places pods, since it then changes their pools.
    pub fn new(snapshot: &'a Snapshot, policies: &[Arc<Policy>], guarded: &'a Guarded<'a>) -> Self {
        let rules = &snapshot.rules;
        let places = |policy: &Arc<Policy>| policy.mode == Mode::Enforce && !policy.pools.is_empty();
        let any_places = policies.iter().any(places);
        let matters = |mode| mode == Mode::Enforce || any_places;
        let resources = rules
            .pools
            .reserved_resources()
            .filter(|(pattern, _)| !is_class(pattern.as_str()));
        let classes = rules
            .pools
            .reserved_device_classes()
            .map(|(class, mode)| (as_resource(class), mode));
        let all = resources.map(|(pattern, mode)| (pattern.clone(), mode)).chain(classes);
        let mut reserved: Vec<_> = all
            .filter(|&(_, mode)| matters(mode))
            .map(|(pattern, _)| pattern)
            .collect();
        // A resource that a device class stands behind decides only where the class's pool is listed.
        let listed = policies.iter().flat_map(|policy| &policy.pools);
        let is_listed = |class| {
            listed
                .clone()
                .any(|listed| listed.pool.is_reserved_for(Need::DeviceClass(class)))
        };
        let of_classes = snapshot.resources_of_classes().filter(|&(_, class)| is_listed(class));
        let of_classes: BTreeSet<_> = of_classes.map(|(resource, _)| Pattern::new(resource)).collect();
        reserved.retain(|pattern| !of_classes.contains(pattern));
        reserved.extend(of_classes.iter().cloned());
        let claims_matter = rules.pools.device_reservation().is_some_and(matters);
        Self {
            reserved,
            of_classes,
            claims_matter,
            guarded,
        }
    }

    /// Up to `limit` of these: no deciding resource, each one of the listed pools, and two that one pool serves.
    /// A request for zero has none, since its fences would name other tenants' pools.
    pub fn samples(&self, policies: &[Arc<Policy>], limit: usize) -> Vec<Sample> {
        let name_for = |pattern: &Pattern| pattern.as_str().replace('*', "x");
        let listed = policies.iter().flat_map(|policy| &policy.pools);
        let classes = listed.clone().flat_map(|listed| &listed.pool.device_classes);
        let classes = classes.map(|class| vec![name_for(&as_resource(class))]);
        let lists = listed.map(|listed| &listed.pool.resources);
        let singles = lists
            .clone()
            .flatten()
            .chain(&self.of_classes)
            .map(|pattern| vec![name_for(pattern)]);
        let pairs = lists.flat_map(|list| {
            let later = |(at, first)| {
                list[at + 1..]
                    .iter()
                    .map(move |second| vec![name_for(first), name_for(second)])
            };
            list.iter()
                .enumerate()
                .flat_map(move |(at, first): (usize, _)| later((at, first)))
        });

        let mut samples = vec![self.sample(&[])];
        for names in singles.chain(classes).chain(pairs) {
            let sample = self.sample(&names);
            if samples.iter().all(|known| known.signatures != sample.signatures) {
                samples.push(sample);
            }
            if samples.len() == limit {
                break;
            }
        }
        samples
    }

    fn sample(&self, names: &[String]) -> Sample {
        let amounts: BTreeMap<_, _> = names.iter().map(|name| (name.as_str(), Quantity::ONE)).collect();
        let mut signatures: Vec<_> = amounts.keys().map(|name| self.signature(name)).collect();
        signatures.retain(|signature| !signature.is_empty());
        signatures.sort_unstable();
        signatures.dedup();
        let container = Container {
            resources: ContainerResources {
                limits: amounts.into(),
                ..ContainerResources::default()
            },
            ..Container::default()
        };
        let pod = Pod {
            containers: vec![container],
            ..Pod::default()
        };
        Sample { pod, signatures }
    }

    fn signature(&self, name: &str) -> String {
        let matched = self
            .reserved
            .iter()
            .filter(|pattern| pattern.matches(name) && is_class(name) == is_class(pattern.as_str()));
        let patterns = with_commas(matched.map(Pattern::as_str));
        if self.is_guarded_key(name) {
            format!("{patterns}@{name}")
        } else {
            patterns
        }
    }

    /// Kubernetes may give a pod a toleration for each extended resource that it names.
    fn is_guarded_key(&self, name: &str) -> bool {
        names::is_extended_resource(name)
            && self
                .guarded
                .is_reached_by(&Toleration::exists(name, Effect::NoSchedule))
    }

    pub fn published(&self) -> Vec<String> {
        self.reserved
            .iter()
            .map(|pattern| pattern.as_str().to_owned())
            .collect()
    }
}

/// A container can ask for a device class as for a resource, and only a reservation of a class matches that.
fn is_class(name: &str) -> bool {
    name.starts_with(Need::CLASS_PREFIX)
}

fn as_resource(class: &Pattern) -> Pattern {
    Pattern::new(&[Need::CLASS_PREFIX, class.as_str()].concat())
}
