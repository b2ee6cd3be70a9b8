//! The one switch that says what a request asks of Usher.

use super::{
    guards,
    hook::Hook,
    request::{Operation, Request},
    rules::RuleChange,
};
use crate::{
    api::GROUP,
    decision::changes_tolerations,
    objects::{FieldError, Named, Namespace, Pod, PodCarrier, Scheduling, parse, size},
    snapshot::Kind,
};

pub enum Task {
    /// Nothing that Usher decides on is made or changed.
    Allow,
    /// With the old pod, for an update.
    Pod(Pod, Option<Pod>),
    /// A pod, or another object that fails closed.
    Unreadable(FieldError),
    /// An update that is never denied, with the old pod: it may be an apply, or lift a scheduling gate.
    HarmlessUpdate(Pod, Pod),
    /// With the stored template's scheduling, for an update of a DaemonSet.
    Template(Result<Pod, FieldError>, PodCarrier, Scheduling),
    /// Another project's object, which may hold pod specs.
    Custom,
    Rule(RuleChange),
    /// With the node that it names.
    Binding(String),
    /// The old and the new.
    Namespace(Box<[Namespace; 2]>),
}

enum Target {
    Pod,
    Workload(PodCarrier),
    Rule(Kind),
    Binding,
    Namespace,
    Custom,
    Other,
}

impl Task {
    pub fn of(hook: Hook, request: &Request<'_>, new_pod: Option<Pod>, body: &[u8]) -> Self {
        use Operation::{Create, Delete, Other, Update};

        let read_pod = |carrier: PodCarrier| size::check(body).and_then(|()| carrier.read_pod(request.object()));
        let read_both = || read_pod(PodCarrier::Pod).and_then(|new| Ok((new, parse::<Pod>(request.old_object())?)));
        match (Target::of(request), request.operation, hook) {
            // An update that leaves Usher's part alone is never blocked, whatever else is in it.
            (Target::Pod, Update, Hook::Validate) if request.keeps("/spec/tolerations") => match read_both() {
                Ok((new, old)) if old.is_gated => Self::HarmlessUpdate(new, old),
                _ => Self::Allow,
            },
            (Target::Workload(carrier), Update, _) if request.keeps(carrier.pointer()) => Self::Allow,
            (Target::Rule(_) | Target::Custom, Update, _) if request.keeps("/spec") => Self::Allow,

            (Target::Pod, Create, _) => match new_pod.map_or_else(|| read_pod(PodCarrier::Pod), Ok) {
                Ok(pod) => Self::Pod(pod, None),
                Err(error) => Self::Unreadable(error),
            },
            (Target::Pod, Update, Hook::Validate) => match read_both() {
                Ok((new, old)) if changes_tolerations(&old, &new) => Self::Pod(new, Some(old)),
                Ok((new, old)) if old.is_gated => Self::HarmlessUpdate(new, old),
                Ok(_) => Self::Allow,
                Err(error) => Self::Unreadable(error),
            },
            (Target::Pod, Update, Hook::Mutate) => match read_both() {
                Ok((new, old)) if new.scheduling != old.scheduling => Self::HarmlessUpdate(new, old),
                _ => Self::Allow,
            },
            (Target::Workload(carrier @ PodCarrier::DaemonSet), Update, Hook::Mutate) => {
                let old = size::check(body).and_then(|()| carrier.read_pod::<Pod>(request.old_object()));
                let stored = old.map(|old| old.scheduling).unwrap_or_default();
                Self::Template(read_pod(carrier), carrier, stored)
            }
            (Target::Workload(carrier @ PodCarrier::DaemonSet), Create, Hook::Mutate)
            | (Target::Workload(carrier), Create | Update, Hook::Validate) => {
                Self::Template(read_pod(carrier), carrier, Scheduling::default())
            }
            (Target::Custom, Create | Update, Hook::Validate) => Self::Custom,
            (Target::Rule(kind), Create | Update, Hook::Validate) => {
                Self::Rule(RuleChange::read(kind, request.object()))
            }
            (Target::Rule(Kind::Pool), Delete, Hook::Validate) => {
                // Deleting a collection sends no name, only each old object.
                let name = parse::<Named>(request.old_object()).ok().map(|pool| pool.metadata.name);
                let name = name.or(request.name.clone()).unwrap_or_default();
                Self::Rule(RuleChange::DeletePool(name))
            }
            (Target::Namespace, Create | Update, Hook::Validate) => {
                guards::read_namespaces(request, body).map_or_else(Self::Unreadable, Self::Namespace)
            }
            (Target::Binding, Create, Hook::Validate) => {
                guards::read_target(request).map_or_else(Self::Unreadable, Self::Binding)
            }

            (Target::Workload(_) | Target::Custom | Target::Rule(_), Create | Update, Hook::Mutate)
            | (Target::Pod | Target::Workload(_) | Target::Custom | Target::Rule(_), Delete | Other, _)
            | (Target::Binding | Target::Namespace | Target::Other, _, _) => Self::Allow,
        }
    }

    /// One of a few fixed words, fit for a metric's label.
    pub fn category(&self) -> &'static str {
        match self {
            Self::Allow | Self::Binding(_) | Self::Namespace(_) => "Other",
            Self::Pod(..) | Self::Unreadable(_) | Self::HarmlessUpdate(..) => "Pod",
            Self::Template(..) | Self::Custom => "Workload",
            Self::Rule(_) => "Policy",
        }
    }
}

impl Target {
    fn of(request: &Request<'_>) -> Self {
        let (group, kind) = (&request.kind.group, &request.kind.kind);
        match (group.as_str(), kind.as_str()) {
            ("", "Binding") => return Self::Binding,
            // Its subresources take labels too.
            ("", "Namespace") => return Self::Namespace,
            _ if !request.sub_resource.is_empty() => return Self::Other,
            _ => {}
        }
        match (PodCarrier::of(group, kind), Kind::of(group, kind)) {
            (Some(PodCarrier::Pod), _) => Self::Pod,
            (Some(carrier), _) => Self::Workload(carrier),
            (None, Some(kind)) if kind.is_rule() => Self::Rule(kind),
            (None, None) if group != GROUP && group.contains('.') && !request.namespace.is_empty() => Self::Custom,
            (None, _) => Self::Other,
        }
    }
}
