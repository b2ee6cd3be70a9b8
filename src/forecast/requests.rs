//! What a pod takes up on its node, and its limits.

use std::ops::Add;

use compact_str::CompactString;
use foldhash::HashMap;
use serde::Deserialize;

use crate::{
    matching::Quantity,
    objects::{Amounts, Container, ContainerResources, Pod, Resources},
};

/// What the kubelet reports of a container, or of the pod as a whole.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Given {
    pub name: CompactString,
    pub allocated_resources: Option<Resources>,
    pub resources: Option<ContainerResources>,
}

/// In mid-resize a pod keeps what it has been given.
#[derive(Default)]
pub struct Resize {
    pub containers: Vec<Given>,
    pub pod: Given,
    /// The node can never give what the spec asks, so the scheduler passes over the spec.
    pub is_infeasible: bool,
}

pub fn combine<'a>(
    into: &mut Amounts<'a>,
    amounts: impl IntoIterator<Item = (&'a str, Quantity)>,
    how: fn(Quantity, Quantity) -> Quantity,
) {
    for (name, amount) in amounts {
        into.entry(name)
            .and_modify(|total| *total = how(*total, amount))
            .or_insert(amount);
    }
}

pub fn larger_of(one: &Resources, other: &Resources) -> Resources {
    let mut larger = one.iter().collect();
    combine(&mut larger, other.iter(), Quantity::max);
    larger.into()
}

impl Resize {
    fn held<'a>(&self, mut asked: Amounts<'a>, given: &'a Given) -> Amounts<'a> {
        if self.is_infeasible && given.resources.is_some() {
            asked.clear();
        }
        combine(
            &mut asked,
            given.allocated_resources.iter().flat_map(Resources::iter),
            Quantity::max,
        );
        combine(
            &mut asked,
            given.resources.iter().flat_map(|actual| actual.requests.iter()),
            Quantity::max,
        );
        asked
    }
}

/// The scheduler's sum: containers and sidecars together, or the hungriest init container beside
/// the sidecars that start before it, whichever is more.
fn total<'a>(pod: &'a Pod, of: impl Fn(&'a Container, bool) -> Amounts<'a>) -> Amounts<'a> {
    let (mut running, mut peak) = (Amounts::new(), Amounts::new());
    for init in &pod.init_containers {
        let own = of(init, init.is_sidecar);
        if init.is_sidecar {
            combine(&mut running, own, Add::add);
        } else {
            let beside_sidecars = |(name, amount)| (name, amount + running.get(name).copied().unwrap_or_default());
            combine(&mut peak, own.into_iter().map(beside_sidecars), Quantity::max);
        }
    }
    for container in &pod.containers {
        combine(&mut running, of(container, true), Add::add);
    }
    combine(&mut running, peak, Quantity::max);
    running
}

pub fn requests(pod: &Pod, overhead: Option<&Resources>, resize: &Resize) -> Resources {
    let by_name: HashMap<_, _> = resize.containers.iter().map(|given| (&given.name, given)).collect();
    let mut sum = total(pod, |container, keeps_running| {
        let asked = container.resources.effective_requests();
        match by_name.get(&container.name) {
            Some(given) if keeps_running => resize.held(asked, given),
            _ => asked,
        }
    });
    for (name, limit) in pod.shared_resources.limits.iter() {
        sum.entry(name).or_insert(limit);
    }
    let shared: Amounts<'_> = pod.shared_resources.requests.iter().collect();
    let held = resize.held(shared.clone(), &resize.pod);
    sum.extend(held.into_iter().filter(|(name, _)| shared.contains_key(name)));
    combine(&mut sum, overhead.into_iter().flat_map(Resources::iter), Add::add);
    sum.into()
}

pub fn limits(pod: &Pod, overhead: Option<&Resources>) -> Resources {
    let mut sum = total(pod, |container, _| container.resources.limits.iter().collect());
    sum.extend(pod.shared_resources.limits.iter());
    // Overhead does not turn "no limit" into one.
    for (name, amount) in overhead.into_iter().flat_map(Resources::iter) {
        sum.entry(name).and_modify(|limit| *limit = *limit + amount);
    }
    sum.into()
}
