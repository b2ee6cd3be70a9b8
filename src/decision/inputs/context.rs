//! All that a decision depends on, but for the pod.

use std::{rc::Rc, sync::Arc};

use crate::{
    api::Mode,
    objects::{MadeBy, Pod, PodCarrier, RuntimeClass},
    snapshot::{NamespaceDefaults, NamespaceState, Options, Partitions, Policy, Snapshot},
};

/// What a pod is, as the identity of its sender proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    Mirror,
    Daemon,
    DaemonTemplate,
}

impl Role {
    /// The role of the pod or template in a manifest, which has no sender to prove anything.
    pub fn of_manifest(carrier: PodCarrier) -> Self {
        match carrier {
            PodCarrier::DaemonSet => Self::DaemonTemplate,
            _ => Self::Ordinary,
        }
    }

    /// The role of the pods that an object of another project's kind will have.
    pub fn of_custom(options: &Options, (group, kind): (&str, &str), made_by: MadeBy) -> Self {
        let mut controllers = options.daemon_set_controllers.iter();
        if controllers.any(|known| known.group == group && known.kind == kind) {
            Self::Daemon
        } else if made_by == MadeBy::DaemonSet {
            Self::DaemonTemplate
        } else {
            Self::Ordinary
        }
    }

    /// A stored pod has passed admission, so what it says of itself is taken as true.
    pub fn of_stored(options: &Options, pod: &Pod) -> Self {
        if pod.claims_to_be_mirror {
            Self::Mirror
        } else if pod.claims_to_be_daemon || options.daemon_set_controllers.iter().any(|other| other.owns(pod)) {
            Self::Daemon
        } else {
            Self::Ordinary
        }
    }

    pub fn is_daemon(self) -> bool {
        matches!(self, Self::Daemon | Self::DaemonTemplate)
    }
}

#[derive(Clone)]
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    namespace: Arc<NamespaceState>,
    pub role: Role,
    pub partitions: Rc<Partitions>,
    /// The laxest mode that counts as enforced. The webhook uses `Enforce`, and an audit `Audit`.
    pub level: Mode,
    /// The template's record is the one in the stored DaemonSet, so Usher wrote it.
    pub has_stored_record: bool,
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, namespace: &str, role: Role) -> Self {
        Self {
            snapshot,
            namespace: snapshot.namespace_or_bare(namespace),
            role,
            partitions: Rc::default(),
            level: Mode::Enforce,
            has_stored_record: false,
        }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace.namespace.name
    }

    pub fn defaults(&self) -> &NamespaceDefaults {
        &self.namespace.defaults
    }

    pub fn runtime_class(&self, pod: &Pod) -> Option<&'a RuntimeClass> {
        self.snapshot
            .runtime_classes
            .get(&pod.scheduling.runtime_class)
            .map(Arc::as_ref)
    }

    pub fn matching_policies(&self, pod: &Pod) -> Vec<Arc<Policy>> {
        let of_namespace = self.snapshot.policies_of(&self.namespace);
        let is_matching = |policy: &&Arc<Policy>| policy.matches_pod(&pod.labels, self.role.is_daemon());
        let bound = |policy: &Arc<Policy>| policy.bound_to(&self.namespace.namespace, &self.partitions);
        of_namespace.filter(is_matching).map(bound).collect()
    }

    /// The policies that some pod of this role can match.
    pub fn policies_for_any_labels(&self) -> Vec<Arc<Policy>> {
        let mut policies = self.snapshot.bound_policies_of(&self.namespace);
        policies.retain(|policy| policy.is_for(self.role.is_daemon()));
        policies
    }

    pub fn is_exempt(&self, policies: &[Arc<Policy>]) -> bool {
        self.role == Role::Mirror
            || self.snapshot.leaves_alone(self.namespace())
            || policies.iter().any(|policy| policy.is_exempt)
    }

    /// The modes that are not enforced, and that some matching policy or pool with a guard or a requirement is in.
    pub fn dry_run_modes(&self, policies: &[Arc<Policy>]) -> impl Iterator<Item = Mode> {
        [Mode::Warn, Mode::Audit].into_iter().filter(|&mode| {
            let pools = &self.snapshot.rules.pools;
            let mut in_use = pools
                .guarded_modes()
                .chain(pools.requiring_modes())
                .chain(policies.iter().map(|policy| policy.mode));
            in_use.any(|used| used == mode) && !mode.is_enforced_at(self.level)
        })
    }
}
