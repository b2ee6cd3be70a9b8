//! What LimitRanges give a container that sets no request or limit of its own, and what they refuse.

use foldhash::HashMap;
use serde::Deserialize;

use super::requests::{Resize, limits, requests};
use crate::{
    matching::Quantity,
    objects::{Amounts, FieldError, Identity, Pod, Resources, parse},
};

/// By namespace.
#[derive(Default)]
pub struct LimitRanges(HashMap<String, Vec<Limit>>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limit {
    r#type: String,
    min: Resources,
    max: Resources,
    default: Resources,
    default_request: Resources,
    max_limit_request_ratio: Resources,
}

impl Limit {
    /// The first resource that is out of bounds.
    fn broken_by(&self, requests: &Resources, limits: &Resources) -> Option<&str> {
        let too_little = self.min.iter().filter(|&(name, min)| {
            requests.get(name).is_none_or(|request| request < min) || limits.get(name).is_some_and(|limit| limit < min)
        });
        let too_much = self.max.iter().filter(|&(name, max)| {
            limits.get(name).is_none_or(|limit| limit > max) || requests.get(name).is_some_and(|request| request > max)
        });
        let too_far_apart = self.max_limit_request_ratio.iter().filter(|&(name, ratio)| {
            let amount = |of: &Resources| of.get(name).filter(|one| one.is_positive()).map(Quantity::to_f64);
            let both = amount(requests).zip(amount(limits));
            both.is_none_or(|(request, limit)| limit / request > ratio.to_f64())
        });
        let (name, _) = too_little.chain(too_much).chain(too_far_apart).next()?;
        Some(name)
    }
}

#[derive(Default)]
pub struct ContainerDefaults<'a> {
    pub requests: Amounts<'a>,
    pub limits: Amounts<'a>,
}

impl LimitRanges {
    pub fn add(&mut self, json: &str) -> Result<(), FieldError> {
        #[derive(Deserialize)]
        struct LimitRange {
            #[serde(default)]
            metadata: Identity,
            spec: Option<Spec>,
        }
        #[derive(Deserialize)]
        struct Spec {
            limits: Option<Vec<Limit>>,
        }
        let LimitRange { metadata, spec } = parse(json)?;
        let limits = spec.and_then(|spec| spec.limits).into_iter().flatten();
        let of_namespace = self.0.entry(metadata.namespace_or("default").to_owned()).or_default();
        of_namespace.extend(limits);
        Ok(())
    }

    fn of_type(&self, namespace: &str, name: &'static str) -> impl Iterator<Item = &Limit> + use<'_> {
        let all = self.0.get(namespace).into_iter().flatten();
        all.filter(move |limit| limit.r#type == name)
    }

    /// The resource for which the API server would refuse this pod, which has its defaults.
    pub(super) fn broken_by(&self, pod: &Pod) -> Option<String> {
        self.0.get(&pod.namespace)?;
        let of_container = pod.containers.iter().chain(&pod.init_containers).find_map(|container| {
            let (requests, limits) = (&container.resources.requests, &container.resources.limits);
            // A default limit may be below the container's own request.
            let mut over = requests
                .iter()
                .filter(|&(name, request)| limits.get(name).is_some_and(|limit| limit < request));
            let mut ranges = self.of_type(&pod.namespace, "Container");
            (over.next().map(|(name, _)| name)).or_else(|| ranges.find_map(|range| range.broken_by(requests, limits)))
        });
        let of_pod = || {
            let (requests, limits) = (requests(pod, None, &Resize::default()), limits(pod, None));
            self.of_type(&pod.namespace, "Pod")
                .find_map(|range| range.broken_by(&requests, &limits))
        };
        of_container.or_else(of_pod).map(str::to_owned)
    }

    pub(super) fn defaults(&self, namespace: &str) -> ContainerDefaults<'_> {
        let mut defaults = ContainerDefaults::default();
        for Limit {
            min,
            max,
            default,
            default_request,
            ..
        } in self.of_type(namespace, "Container")
        {
            // The API server fills in each of these from the one before it.
            defaults.requests.extend(
                [min, max, default, default_request]
                    .into_iter()
                    .flat_map(Resources::iter),
            );
            defaults.limits.extend(max.iter().chain(default.iter()));
        }
        defaults
    }
}
