//! What the chart's webhook configuration says of how Usher runs.
//!
//! The Deployment's arguments say the same, but any tenant can make a Deployment with Usher's labels.

use k8s_openapi::api::admissionregistration::v1::{ValidatingWebhook, ValidatingWebhookConfiguration};
use kube::{
    Api, Resource, ResourceExt,
    api::{DynamicObject, ListParams, PostParams},
    core::Request,
};
use serde_json::json;

use super::{
    client::{Cluster, ClusterError},
    collection::Collection,
    standby::StandbyObjects,
};
use crate::{
    api::API_VERSION,
    matching::Relation,
    objects::{ApiKind, Namespace, selector_of},
    snapshot::{Kind, Options},
};

pub struct Installation {
    pub webhooks: ValidatingWebhookConfiguration,
}

impl Installation {
    pub async fn find(cluster: &Cluster) -> Result<Option<Self>, ClusterError> {
        let api = Api::<ValidatingWebhookConfiguration>::all(cluster.client());
        let of_chart = ListParams::default().labels("app.kubernetes.io/name=usher");
        let found = cluster.call(api.list(&of_chart)).await?;
        Ok(found.into_iter().next().map(|webhooks| Self { webhooks }))
    }

    /// Adds the exempt and the selected namespaces, the annotations switch and the DaemonSet controllers to those of the command line.
    pub fn add_to(&self, options: &mut Options) {
        options.namespace_annotations |= self.annotation("namespace-annotations") == Some("true");
        let controllers = self.annotation("daemon-set-controllers").unwrap_or_default().lines();
        options
            .daemon_set_controllers
            .extend(controllers.filter_map(|line| line.parse().ok()));
        let patterns = self.annotation("exempt-patterns").unwrap_or_default().lines();
        options.exempt_namespaces.extend(patterns.map(str::to_owned));
        let selector = self.for_pods().and_then(|webhook| webhook.namespace_selector.as_ref());
        for requirement in selector.map(selector_of).unwrap_or_default().0 {
            if requirement.key == Namespace::NAME_LABEL && requirement.operator == Relation::NotIn {
                options
                    .exempt_namespaces
                    .extend(requirement.values.iter().map(ToString::to_string));
            } else {
                options.namespace_selector.0.push(requirement);
            }
        }
    }

    /// `None` where the chart has standby switched off.
    pub fn standby(&self, cluster: &Cluster) -> Option<StandbyObjects> {
        let (namespace, name) = self.annotation("standby")?.split_once('/')?;
        Some(StandbyObjects::new(cluster.clone(), namespace, name))
    }

    /// Whether a pod that Usher has not labelled gets past the webhooks.
    pub fn fails_open(&self) -> bool {
        let selector = self.for_pods().and_then(|webhook| webhook.object_selector.as_ref());
        selector.is_some_and(|selector| selector.match_expressions.is_some())
    }

    fn for_pods(&self) -> Option<&ValidatingWebhook> {
        let mut all = self.webhooks.webhooks.iter().flatten();
        all.find(|webhook| webhook.name == "pods.kube-usher.io")
    }

    fn annotation(&self, name: &str) -> Option<&str> {
        let found = self.webhooks.annotations().get(&format!("kube-usher.io/{name}"));
        found.map(String::as_str)
    }
}

/// Whether the API server reaches Usher, with or without standby: only Usher warns of a missing pool.
pub async fn is_answering(cluster: &Cluster) -> Result<bool, ClusterError> {
    const MISSING_POOL: &str = "probe.kube-usher.io";
    let policy = json!({
        "apiVersion": API_VERSION,
        "kind": Kind::Policy.name(),
        "metadata": {"generateName": "probe-"},
        "spec": {"pools": [{"name": MISSING_POOL}]},
    });
    let dry_run = PostParams {
        dry_run: true,
        field_manager: None,
    };
    let path = DynamicObject::url_path(Collection::of(ApiKind::POLICY).resource(), None);
    let warnings = cluster
        .warnings(Request::new(path).create(&dry_run, policy.to_string().into()))
        .await?;
    Ok(warnings.iter().any(|warning| warning.contains(MISSING_POOL)))
}
