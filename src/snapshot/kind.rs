//! The kinds that a snapshot holds, and reading one object of each.

use serde_json::Value;

use crate::{
    api::{PlacementPolicySpec, PlacementPoolSpec, Spec},
    objects::{
        ApiKind, Claim, ClaimSource, DeviceClass, FieldError, Namespace, Node, PriorityClass, RuntimeClass, parse,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Pool,
    Policy,
    Namespace,
    Node,
    PriorityClass,
    RuntimeClass,
    Claim,
    ClaimTemplate,
    DeviceClass,
}

#[derive(Debug)]
pub enum Object {
    Pool(Box<StoredSpec<PlacementPoolSpec>>),
    Policy(Box<StoredSpec<PlacementPolicySpec>>),
    Namespace(Namespace),
    Node(Node),
    PriorityClass(PriorityClass),
    RuntimeClass(RuntimeClass),
    Claim(Claim),
    ClaimTemplate(Claim),
    DeviceClass(DeviceClass),
}

/// A pool or policy, which must count for something even if it cannot be read.
#[derive(Clone, Debug, PartialEq)]
pub enum StoredSpec<S> {
    Valid(S),
    /// The stored version is unreadable, and this earlier one stays in force.
    Outdated(S, FieldError),
    /// No version was ever readable. The raw spec is kept, for its readable parts.
    Invalid(Value, FieldError),
}

impl<S: Spec> StoredSpec<S> {
    fn read(json: &str) -> Self {
        match S::read(json) {
            Ok(spec) => Self::Valid(spec),
            Err(error) => {
                let object: Value = serde_json::from_str(json).unwrap_or_default();
                Self::Invalid(object["spec"].clone(), error)
            }
        }
    }

    pub fn error(&self) -> Option<&FieldError> {
        match self {
            Self::Valid(_) => None,
            Self::Outdated(_, error) | Self::Invalid(_, error) => Some(error),
        }
    }
}

impl Object {
    /// Why this pool or policy cannot be read, if it cannot.
    pub fn error(&self) -> Option<&FieldError> {
        match self {
            Self::Pool(pool) => pool.error(),
            Self::Policy(policy) => policy.error(),
            _ => None,
        }
    }
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::Pool,
        Self::Policy,
        Self::Namespace,
        Self::Node,
        Self::PriorityClass,
        Self::RuntimeClass,
        Self::Claim,
        Self::ClaimTemplate,
        Self::DeviceClass,
    ];

    pub fn api(self) -> ApiKind {
        match self {
            Self::Pool => ApiKind::POOL,
            Self::Policy => ApiKind::POLICY,
            Self::Namespace => ApiKind::NAMESPACE,
            Self::Node => ApiKind::NODE,
            Self::PriorityClass => ApiKind::PRIORITY_CLASS,
            Self::RuntimeClass => ApiKind::RUNTIME_CLASS,
            Self::Claim => ApiKind::CLAIM,
            Self::ClaimTemplate => ApiKind::CLAIM_TEMPLATE,
            Self::DeviceClass => ApiKind::DEVICE_CLASS,
        }
    }

    pub fn name(self) -> &'static str {
        self.api().name
    }

    pub fn of(group: &str, kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.api().is(group, kind))
    }

    pub fn is_rule(self) -> bool {
        matches!(self, Self::Pool | Self::Policy)
    }

    /// These matter only where a pool is reserved for a device class.
    pub fn is_for_devices(self) -> bool {
        self.is_claim() || self == Self::DeviceClass
    }

    pub fn is_claim(self) -> bool {
        matches!(self, Self::Claim | Self::ClaimTemplate)
    }

    /// The claim or claim template that a pod names.
    pub fn of_claim(source: &ClaimSource) -> Option<(Self, &str)> {
        match &source.claim {
            Some(name) => Some((Self::Claim, name)),
            None => Some((Self::ClaimTemplate, source.template.as_ref()?)),
        }
    }

    pub fn key(self, namespace: &str, name: &str) -> String {
        if self.api().is_namespaced {
            format!("{namespace}/{name}")
        } else {
            name.to_owned()
        }
    }

    pub fn read(self, json: &str) -> Result<Object, FieldError> {
        Ok(match self {
            Self::Pool => Object::Pool(Box::new(StoredSpec::read(json))),
            Self::Policy => Object::Policy(Box::new(StoredSpec::read(json))),
            Self::Namespace => Object::Namespace(Namespace::read(json)?),
            Self::Node => Object::Node(Node::read(json)?),
            Self::PriorityClass => Object::PriorityClass(parse(json)?),
            Self::RuntimeClass => Object::RuntimeClass(RuntimeClass::read(json)?),
            Self::Claim => Object::Claim(Claim::read(json)?),
            Self::ClaimTemplate => Object::ClaimTemplate(Claim::read(json)?),
            Self::DeviceClass => Object::DeviceClass(DeviceClass::read(json)?),
        })
    }
}
