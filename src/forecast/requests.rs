//! What a pod takes up on its node.

use serde::Deserialize;

use crate::{
    matching::Quantity,
    objects::{Amounts, ContainerResources, Pod, Resources},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ContainerStatus {
    allocated_resources: Option<Resources>,
    resources: Option<ContainerResources>,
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

/// The scheduler's sum: containers and sidecars together, or the hungriest init container beside
/// the sidecars that start before it, whichever is more. In mid-resize, a pod keeps what it has been given.
pub fn requests(pod: &Pod, overhead: Option<&Resources>, statuses: &[ContainerStatus]) -> Resources {
    let add = std::ops::Add::add;
    let (mut running, mut peak) = (Amounts::new(), Amounts::new());
    for init in &pod.init_containers {
        let requests = init.resources.effective_requests();
        if init.is_sidecar {
            combine(&mut running, requests, add);
        } else {
            let beside_sidecars = |(name, amount)| (name, amount + running.get(name).copied().unwrap_or_default());
            combine(&mut peak, requests.into_iter().map(beside_sidecars), Quantity::max);
        }
    }
    let (mut wanted, mut given) = (Amounts::new(), Amounts::new());
    for container in &pod.containers {
        combine(&mut wanted, container.resources.effective_requests(), add);
    }
    for status in statuses {
        let mut own: Amounts<'_> = status.allocated_resources.iter().flat_map(Resources::iter).collect();
        combine(
            &mut own,
            status.resources.iter().flat_map(|actual| actual.requests.iter()),
            Quantity::max,
        );
        combine(&mut given, own, add);
    }
    combine(&mut wanted, given, Quantity::max);
    combine(&mut running, wanted, add);
    combine(&mut running, peak, Quantity::max);
    combine(&mut running, pod.shared_resources.limits.iter(), |of_containers, _| {
        of_containers
    });
    running.extend(pod.shared_resources.requests.iter());
    combine(&mut running, overhead.into_iter().flat_map(Resources::iter), add);
    running.into()
}
