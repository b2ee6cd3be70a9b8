//! Whether the installation works, and is ready for an outage.

use anyhow::Context;
use foldhash::HashMap;
use k8s_openapi::{
    api::admissionregistration::v1::MutatingWebhookConfiguration, apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{Api, ResourceExt};
use serde::Serialize;

use crate::{
    analysis::Unseen,
    api::NamespacePlacement,
    objects::{ApiKind, Named, ObjectRef, parse},
    server::certificates::bundle_validity,
    source::{
        cluster::{BindingState, Cluster, ClusterError, Collection, Installation, StandbyObjects, is_answering},
        load::{InventoryPart, Loader, Wanted},
    },
    standby::{Digest, Plan},
    text::{counted, listing},
};

#[derive(Serialize)]
pub struct Status {
    pub ok: bool,
    pub checks: Vec<Check>,
    namespaces: Namespaces,
    /// Those that an outage has left without their pods.
    workloads: Vec<ObjectRef>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub message: String,
}

/// What is right, or else what is wrong and what to do.
type Outcome = Result<String, String>;

#[derive(Default, Serialize)]
struct Namespaces {
    published: usize,
    unpublished: Vec<String>,
    stale: Vec<String>,
    /// Published, but with too many kinds of pod for all to be described.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    incomplete: Vec<String>,
}

pub async fn status(loader: &Loader) -> anyhow::Result<Status> {
    let (mut outcomes, namespaces) = examine(loader).await?;
    let mut workloads = Vec::new();
    // With one outcome, Usher is not installed.
    if outcomes.len() > 1 {
        outcomes.push(("workloads", left_by_outage(loader, &mut workloads).await));
    }
    let check = |(name, outcome): (_, Outcome)| Check {
        name,
        ok: outcome.is_ok(),
        message: outcome.unwrap_or_else(|wrong| wrong),
    };
    let checks: Vec<_> = outcomes.into_iter().map(check).collect();
    Ok(Status {
        ok: checks.iter().all(|check| check.ok),
        checks,
        namespaces,
        workloads,
    })
}

async fn examine(loader: &Loader) -> anyhow::Result<(Vec<(&'static str, Outcome)>, Namespaces)> {
    let cluster = loader.needed_cluster("status asks a running cluster").await?;
    let Some(installation) = Installation::find(cluster).await? else {
        let absent = "Usher's webhook configuration does not exist; install or upgrade the chart";
        return Ok((vec![("webhook", Err(absent.to_owned()))], Namespaces::default()));
    };
    let objects = installation.standby(cluster);
    let owner = match &objects {
        Some(objects) => objects.owner().await?,
        None => None,
    };
    if objects.is_some() && owner.is_none() {
        let absent =
            "the NamespacePlacement CRD does not exist, so nothing guards the pools in an outage; upgrade the chart";
        return Ok((vec![("standby", Err(absent.to_owned()))], Namespaces::default()));
    }
    let reached = probe(cluster, objects.as_ref()).await?;
    let webhook = match &reached {
        Ok(()) => Ok("the API server reaches Usher".to_owned()),
        Err(cause) => Err(format!(
            "the API server does not reach Usher{cause}; look at its pods and their log"
        )),
    };
    let certificates = certificates(cluster, &installation, reached.as_ref().err()).await?;
    let mut outcomes = vec![("webhook", webhook), ("certificates", certificates)];
    let mut namespaces = Namespaces::default();
    if let (Some(objects), Some(owner)) = (&objects, &owner) {
        outcomes.push(("standby", standby(objects, owner, &installation).await?));
        outcomes.push(("leader", leader(objects).await?));
        namespaces = compare_namespaces(cluster, loader).await?;
        outcomes.push(("namespaces", namespaces.outcome()));
    } else {
        let off = "it is off, so only exempt namespaces can start pods in an outage";
        outcomes.push(("standby", Ok(off.to_owned())));
    }
    Ok((outcomes, namespaces))
}

async fn left_by_outage(loader: &Loader, found: &mut Vec<ObjectRef>) -> Outcome {
    let wanted = Wanted {
        inventory: &[InventoryPart::Workloads, InventoryPart::Events],
        ..Wanted::default()
    };
    let inventory = match loader.load(&wanted).await {
        Ok(state) => state.inventory,
        Err(error) => return Ok(format!("they were not checked: {error:#}")),
    };
    found.extend(inventory.left_by_outage().map(|workload| workload.name().clone()));
    if !found.is_empty() {
        return Err(format!(
            "an outage has left these without their pods: {}; once Usher is up, run `usher rebalance --restart --apply`",
            listing(&*found)
        ));
    }
    Ok(if inventory.unseen.is_empty() {
        "no outage has left one without its pods".to_owned()
    } else {
        format!(
            "not all were checked, since you may not list {}",
            Unseen::list(&inventory.unseen)
        )
    })
}

/// The inner error is the cause in parentheses, where the API server gives one.
async fn probe(cluster: &Cluster, objects: Option<&StandbyObjects>) -> anyhow::Result<Result<(), String>> {
    let probed = match objects {
        Some(objects) => objects.probe().await.map(|()| true),
        None => is_answering(cluster).await,
    };
    match probed {
        Err(ClusterError::Rejected { code: 500, message }) => {
            let cause = message.rsplit("failed to call webhook: ").next().unwrap_or_default();
            Ok(Err(format!(" ({cause})")))
        }
        other => Ok(other
            .context("cannot send a dry run")?
            .then_some(())
            .ok_or_else(String::new)),
    }
}

async fn certificates(
    cluster: &Cluster,
    installation: &Installation,
    failure: Option<&String>,
) -> anyhow::Result<Outcome> {
    let name = installation.webhooks.name_any();
    let api = Api::<MutatingWebhookConfiguration>::all(cluster.client());
    let Some(mutating) = cluster.call(api.get_opt(&name)).await? else {
        return Ok(Err(format!(
            "MutatingWebhookConfiguration {name:?} does not exist; upgrade the chart"
        )));
    };
    let mutating = mutating
        .webhooks
        .iter()
        .flatten()
        .map(|hook| (&hook.name, &hook.client_config));
    let validating = installation.webhooks.webhooks.iter().flatten();
    let mut end = jiff::Timestamp::MAX;
    for (webhook, config) in mutating.chain(validating.map(|hook| (&hook.name, &hook.client_config))) {
        match bundle_validity(config.ca_bundle.as_ref().map_or(&[], |bundle| &bundle.0)) {
            Ok(until) => end = end.min(until),
            Err(fault) => {
                return Ok(Err(format!(
                    "the caBundle of {webhook} {fault}; start a replica, or renew your CA"
                )));
            }
        }
    }
    Ok(match failure {
        Some(cause) if cause.contains("x509:") || cause.contains("tls:") => {
            Err("the TLS handshake fails; make caBundle and the serving certificate agree, or renew it".to_owned())
        }
        Some(_) => Ok(format!(
            "the CA is valid until {end}; no serving certificate could be seen"
        )),
        None => Ok(format!("the API server trusts Usher, and the CA is valid until {end}")),
    })
}

async fn standby(
    objects: &StandbyObjects,
    owner: &OwnerReference,
    installation: &Installation,
) -> anyhow::Result<Outcome> {
    let name = &objects.policy_name;
    let risk = if installation.fails_open() {
        "nothing guards the pools in an outage"
    } else {
        "standby.failurePolicy must stay at Fail"
    };
    if objects.policy().await?.is_none() {
        return Ok(Err(format!(
            "ValidatingAdmissionPolicy {name:?} does not exist, so {risk}; upgrade the chart"
        )));
    }
    let flag = format!("--standby {}/{}", objects.namespace, objects.name);
    if objects.binding_state(owner).await? != BindingState::InPlace {
        return Ok(Err(format!(
            "the binding {name:?} is missing or changed, so {risk}; a replica with {flag} makes it soon after the \
             API server reaches Usher"
        )));
    }
    Ok(Ok(if installation.fails_open() {
        "it is ready".to_owned()
    } else {
        "it is ready, and starts pods in an outage once standby.failurePolicy is Ignore".to_owned()
    }))
}

async fn leader(objects: &StandbyObjects) -> anyhow::Result<Outcome> {
    let remedy = "so nothing is published; a running replica takes over within 20 s";
    Ok(match objects.leader().await? {
        None => Err(format!("no replica holds the Lease, {remedy}")),
        Some((holder, age)) if age.as_secs() > StandbyObjects::LEASE_DURATION.as_secs().cast_signed() => Err(format!(
            "{holder:?} has not renewed the Lease for {}s, {remedy}",
            age.as_secs()
        )),
        Some((holder, _)) => Ok(format!("{holder:?} holds the Lease")),
    })
}

async fn compare_namespaces(cluster: &Cluster, loader: &Loader) -> anyhow::Result<Namespaces> {
    let mut plan = Plan::default();
    plan.update(loader.load(&Wanted::default()).await?.snapshot.into());
    let mut namespaces = Namespaces::default();
    let mut stored = HashMap::default();
    let note = |json: &str| {
        let identity = parse::<Named>(json).unwrap_or_default().metadata;
        if identity.name == NamespacePlacement::NAME {
            let object = parse::<NamespacePlacement>(json).ok();
            if object
                .as_ref()
                .is_some_and(|object| object.spec.standby.is_incomplete == Some(true))
            {
                namespaces.incomplete.push(identity.namespace.clone());
            }
            stored.insert(identity.namespace, object.map(|object| Digest::of(&object.spec)));
        }
    };
    cluster
        .list(&Collection::of(ApiKind::NAMESPACE_PLACEMENT), note)
        .await?;

    for (name, wanted) in plan.digests {
        match stored.get(&name) {
            Some(&found) if found == Some(wanted) => namespaces.published += 1,
            Some(_) => namespaces.stale.push(name),
            None => namespaces.unpublished.push(name),
        }
    }
    namespaces.incomplete.sort_unstable();
    namespaces.stale.sort_unstable();
    namespaces.unpublished.sort_unstable();
    Ok(namespaces)
}

impl Namespaces {
    fn outcome(&self) -> Outcome {
        let mut published = format!("{} published", counted(self.published, "namespace"));
        if !self.incomplete.is_empty() {
            published = format!(
                "{published}; incomplete: {}, where the size limit leaves out some pods, which wait in an outage (use \
                 fewer pod selectors or opt-in pools there)",
                listing(&self.incomplete)
            );
        }
        let lists = [("unpublished", &self.unpublished), ("stale", &self.stale)];
        let wrong = lists.iter().filter(|(_, names)| !names.is_empty());
        let wrong: Vec<_> = wrong
            .map(|(word, names)| format!("{word}: {}", listing(*names)))
            .collect();
        if wrong.is_empty() {
            return Ok(published);
        }
        Err(format!(
            "{published}; {}; if that lasts, read the leader's log, and see that its flags match the chart's values",
            wrong.join("; ")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_namespaces_are_wrong_and_incomplete_ones_only_named() {
        let mut namespaces = Namespaces {
            published: 2,
            incomplete: vec!["big".to_owned()],
            ..Namespaces::default()
        };
        assert!(
            namespaces
                .outcome()
                .unwrap()
                .starts_with("2 namespaces published; incomplete: big")
        );
        namespaces.stale.push("shop".to_owned());
        assert!(namespaces.outcome().unwrap_err().contains("; stale: shop;"));
    }
}
