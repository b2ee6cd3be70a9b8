//! `tolerations.allow`, and the namespace's whitelist.

use std::sync::Arc;

use crate::{
    decision::inputs::effective::EffectivePolicy,
    matching::Toleration,
    objects::defaults::{self, AddedByKubernetes},
    snapshot::{Policy, Pool},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Creation,
    Update,
}

pub struct AllowLists<'a> {
    effective: &'a EffectivePolicy<'a>,
    occasion: Occasion,
    from_kubernetes: AddedByKubernetes<'a>,
    of_required_class: &'a [Toleration],
}

impl<'a> AllowLists<'a> {
    /// `None` where there is neither list.
    pub fn new(effective: &'a EffectivePolicy<'a>, occasion: Occasion) -> Option<Self> {
        let EffectivePolicy {
            context, pod, settings, ..
        } = effective;
        (settings.limits.allow.is_some() || !context.defaults().whitelist.is_empty()).then(|| Self {
            effective,
            occasion,
            from_kubernetes: AddedByKubernetes::to(pod, context.role.is_daemon(), context.runtime_class(pod)),
            of_required_class: tolerations_of_required_class(effective),
        })
    }

    /// The list that should cover the toleration and does not, with its policy if it is a policy's.
    pub fn first_without(&self, toleration: &Toleration) -> Option<(Option<&'a Policy>, &'a [Toleration])> {
        let EffectivePolicy {
            context,
            settings,
            entitlements,
            ..
        } = self.effective;
        let covers = |entry: &Toleration| entry.covers(toleration);
        let whitelist = context.defaults().whitelist.as_slice();
        match settings.limits.allow {
            _ if self.needs_no_entry(toleration) => None,
            Some((allow, policy)) if !allow.iter().any(covers) => Some((Some(policy), allow)),
            _ if whitelist.is_empty() || whitelist.iter().chain(&entitlements.injected).any(covers) => None,
            _ => Some((None, whitelist)),
        }
    }

    fn needs_no_entry(&self, toleration: &Toleration) -> bool {
        let EffectivePolicy {
            settings,
            grants,
            entitlements,
            ..
        } = self.effective;
        let for_resources = &entitlements.for_resources;
        let for_resource = for_resources.binary_search_by_key(&&toleration.key, |entitled| &entitled.key);
        // Kubernetes never lengthens its default tolerations afterwards.
        let is_lengthened = self.occasion == Occasion::Update
            && defaults::is_default_toleration(toleration)
            && toleration.duration() > defaults::DEFAULT_DURATION;
        (self.from_kubernetes.includes(toleration) && !is_lengthened)
            || grants.has_taint_named_by(toleration)
            || self.of_required_class.iter().any(|added| added.covers(toleration))
            || for_resource.is_ok_and(|index| for_resources[index].covers(toleration))
            || settings.inject().any(|injected| injected.covers(toleration))
    }
}

/// None, unless a granted pool requires the pod's class.
fn tolerations_of_required_class<'a>(effective: &EffectivePolicy<'a>) -> &'a [Toleration] {
    let EffectivePolicy {
        context, pod, grants, ..
    } = effective;
    let is_required = |pool: &&Arc<Pool>| {
        effective.enforces(pool.mode) && pool.requires.runtime_class == pod.scheduling.runtime_class
    };
    match context.runtime_class(pod) {
        Some(class) if grants.pools.iter().any(is_required) => &class.tolerations,
        _ => &[],
    }
}
