//! Responses for changes to pools and policies themselves.
//!
//! One `kubectl apply` or `delete` sends a pool and its policy faster than a watch reports them, so
//! before it objects, Usher asks the API server.

use serde::Deserialize;

use super::{
    response::Response,
    view::{Lookup, MAX_LOOKUPS, Unavailable, View},
    warn_mode,
};
use crate::{
    api::{Mode, PROPOSED_LABEL, PlacementPolicySpec, PlacementPoolSpec, Spec},
    decision::{Cause, Field, Violation, disagreeing_pools, terms_needed},
    matching::Labels,
    objects::{FieldError, Named, parse},
    snapshot::{Kind, Object, Policy, Pool, Snapshot, StoredSpec},
};

pub enum RuleChange {
    Invalid(FieldError),
    ValidPool(Box<Pool>),
    ValidPolicy {
        name: String,
        spec: Box<StoredSpec<PlacementPolicySpec>>,
        is_proposed: bool,
    },
    DeletePool(String),
}

#[derive(Deserialize)]
struct Labelled {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    labels: Labels,
}

impl RuleChange {
    pub fn read(kind: Kind, json: &str) -> Self {
        let name = parse::<Named>(json).unwrap_or_default().metadata.name;
        let valid = match kind {
            Kind::Policy => {
                let is_proposed =
                    parse::<Labelled>(json).is_ok_and(|object| object.metadata.labels.contains_key(PROPOSED_LABEL));
                PlacementPolicySpec::read(json).map(|spec| Self::ValidPolicy {
                    name,
                    spec: StoredSpec::Valid(spec).into(),
                    is_proposed,
                })
            }
            _ => PlacementPoolSpec::read(json)
                .map(|spec| Self::ValidPool(Pool::compile(&name, &StoredSpec::Valid(spec)).into())),
        };
        valid.unwrap_or_else(Self::Invalid)
    }
}

fn pool_names(spec: &PlacementPolicySpec) -> impl Iterator<Item = &str> {
    spec.pools.iter().flatten().map(|entry| &*entry.name)
}

pub fn respond(change: &RuleChange, view: &View<'_>) -> Result<Response, Unavailable> {
    let snapshot = view.snapshot()?;
    match change {
        RuleChange::Invalid(error) => {
            let cause = Cause::InvalidRule(error.message.clone());
            Ok(Response::denial(Violation::new(Field::of_error(error), cause)))
        }
        RuleChange::ValidPool(pool) => Ok(Response::warning(
            missing_class(pool, view)?
                .into_iter()
                .chain(warn_mode::of_pool(snapshot, pool)),
        )),
        RuleChange::ValidPolicy {
            name,
            spec,
            is_proposed,
        } => {
            let mut policy = Policy::compile(name, spec, |name| snapshot.rules.pools.named(name).cloned());
            // A proposal's pools follow its policies, so that one `kubectl delete` can remove both.
            if *is_proposed && policy.mode != Mode::Enforce {
                policy.missing_pools.clear();
            }
            Ok(Response::warning(policy_warnings(&policy, view)?))
        }
        RuleChange::DeletePool(pool) => {
            let mut users = users_of(pool, snapshot);
            view.require(users.clone())?;
            users.retain(|policy| match view.fetched.get(policy) {
                Some(None) => false,
                Some(Some(Object::Policy(stored))) if let StoredSpec::Valid(spec) = &**stored => {
                    pool_names(spec).any(|name| name == pool)
                }
                _ => true,
            });
            Ok(deny_if_listed(pool, users))
        }
    }
}

fn missing_class(pool: &Pool, view: &View<'_>) -> Result<Option<String>, Unavailable> {
    let class = &pool.requires.runtime_class;
    if class.is_empty() || view.snapshot()?.runtime_classes.contains_key(class) {
        return Ok(None);
    }
    view.require([Lookup::new(Kind::RuntimeClass, "", class)])?;
    Ok(Some(format!(
        "spec.requires.runtimeClassName is {class:?}, and no such RuntimeClass exists. Create it: in Enforce mode Kubernetes denies the pool's pods until then."
    )))
}

fn policy_warnings(policy: &Policy, view: &View<'_>) -> Result<Vec<String>, Unavailable> {
    let snapshot = view.snapshot()?;
    let pools = policy
        .missing_pools
        .iter()
        .map(|name| Lookup::new(Kind::Pool, "", name));
    let class = policy
        .default_priority
        .as_ref()
        .filter(|class| !snapshot.has_priority_class(class));
    let of_class = class.map(|class| Lookup::new(Kind::PriorityClass, "", class));
    if pools.len() < MAX_LOOKUPS {
        view.require(pools.clone().chain(of_class))?;
    }
    let missing = pools.filter(|pool| !matches!(view.fetched.get(pool), Some(Some(_))));
    let missing = missing.map(|pool| Cause::ListsMissingPool { pool: pool.name });
    let causes = terms_needed(policy)
        .map(Cause::ListsTooManyPools)
        .into_iter()
        .chain(policy.idle_pools.iter().cloned().map(Cause::NoPartitionNamed))
        .chain(disagreeing_pools(policy).map(|(first, other)| Cause::ListsDisagreeingPools(first, other)))
        .chain(missing);
    let of_class = class.map(|class| {
        format!(
            "spec.priorityClass.default is {class:?}, and no such PriorityClass exists. Create it: in Enforce mode \
             Kubernetes denies the policy's pods that name no class until then."
        )
    });
    let of_pools = causes.map(|cause| Violation::new(Field::Pools, cause).to_string());
    Ok(of_class
        .into_iter()
        .chain(warn_mode::of_policy(snapshot, policy))
        .chain(of_pools)
        .collect())
}

pub fn users_of(pool: &str, snapshot: &Snapshot) -> Vec<Lookup> {
    let users = snapshot
        .rules
        .policies
        .iter()
        .filter(|policy| policy.pool_names().any(|name| name == pool));
    users
        .map(|policy| Lookup::new(Kind::Policy, "", &policy.name))
        .collect()
}

pub fn deny_if_listed(pool: &str, users: Vec<Lookup>) -> Response {
    if users.is_empty() {
        return Response::default();
    }
    let policies = users.into_iter().map(|policy| policy.name).collect();
    Response::denial(Violation::new(
        Field::Name,
        Cause::PoolInUse {
            pool: pool.to_owned(),
            policies,
        },
    ))
}
