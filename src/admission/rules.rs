//! Answers for changes to pools and policies themselves.
//!
//! One `kubectl apply` or `delete` sends a pool and its policy faster than a watch reports them, so
//! before it objects, Usher asks the API server.

use super::{Answer, Lookup, View};
use crate::{
    api::{PlacementPolicySpec, PlacementPoolSpec, Spec},
    decision::{Code, Violation, listing},
    objects::FieldError,
    snapshot::{Kind, Object, StoredSpec},
};

pub enum RuleChange {
    Invalid(FieldError),
    /// A valid pool or policy, with the pools that it lists.
    Valid(Vec<String>),
    DeletePool(String),
}

impl RuleChange {
    pub fn read(kind: Kind, json: &str) -> Self {
        let listed = match kind {
            Kind::Policy => PlacementPolicySpec::read(json).map(|spec| pool_names(&spec).map(str::to_owned).collect()),
            _ => PlacementPoolSpec::read(json).map(|_| Vec::new()),
        };
        listed.map_or_else(Self::Invalid, Self::Valid)
    }
}

fn pool_names(spec: &PlacementPolicySpec) -> impl Iterator<Item = &str> {
    spec.pools.iter().flatten().map(|entry| &*entry.name)
}

pub fn lookups(view: &View, change: &RuleChange) -> Vec<Lookup> {
    let rules = &view.snapshot.rules;
    match change {
        RuleChange::Invalid(_) => Vec::new(),
        RuleChange::Valid(pools) => {
            let unknown = pools.iter().filter(|name| rules.pool(name).is_none());
            unknown.map(|name| Lookup::cluster_wide(Kind::Pool, name)).collect()
        }
        RuleChange::DeletePool(pool) => {
            let users = rules.policies.iter().filter(|policy| policy.lists(pool));
            users
                .map(|policy| Lookup::cluster_wide(Kind::Policy, &policy.name))
                .collect()
        }
    }
}

pub fn answer(view: &View, change: &RuleChange) -> Answer {
    let suspects = lookups(view, change);
    match change {
        RuleChange::Invalid(error) => {
            let field = if error.field.is_empty() { "object" } else { &error.field };
            Answer::refusal(&[Violation::new(
                Code::InvalidPolicy,
                field,
                format!("is invalid: {}.", error.message),
            )])
        }
        RuleChange::Valid(_) => {
            let missing = suspects.iter().filter(|pool| view.fetched(pool).is_none());
            let warnings = missing.map(|Lookup { name, .. }| {
                let message = format!("lists pool {name:?}, which does not exist. Create it: in Enforce mode the policy's pods are refused until then.");
                Violation::new(Code::MissingPool, "spec.pools", message).line("")
            });
            Answer {
                warnings: warnings.collect(),
                ..Answer::default()
            }
        }
        RuleChange::DeletePool(pool) => {
            let still_lists_it = |policy: &&Lookup| match view.fetched(policy) {
                Some(Object::Policy(stored)) => match &**stored {
                    StoredSpec::Valid(spec) => pool_names(spec).any(|name| name == pool),
                    _ => true,
                },
                _ => !view.has_tried(policy),
            };
            let users: Vec<_> = suspects
                .iter()
                .filter(still_lists_it)
                .map(|policy| &policy.name)
                .collect();
            if users.is_empty() {
                return Answer::default();
            }
            let message = format!(
                "{pool:?} is listed by PlacementPolicy {}. Remove the pool there first.",
                listing(users)
            );
            Answer::refusal(&[Violation::new(Code::PoolInUse, "metadata.name", message)])
        }
    }
}
