//! Trying a pod out, and evicting one.

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    api::{DeleteParams, DynamicObject, EvictParams, ListParams, PostParams, Preconditions},
};
use serde_json::{Value, json};

use super::{
    client::{Cluster, ClusterError},
    collection::Collection,
    dry_run::AdmissionAnswer,
};
use crate::{matching::names, objects::ApiKind};

impl Cluster {
    /// Nothing is stored.
    pub async fn dry_run_pod(&self, namespace: &str, pod: &Value) -> Result<AdmissionAnswer, ClusterError> {
        self.admit(namespace, pod)
            .await
            .map(AdmissionAnswer::Admitted)
            .or_else(AdmissionAnswer::of_error)
    }

    async fn admit(&self, namespace: &str, pod: &Value) -> Result<Value, ClusterError> {
        let invalid = |message: String| ClusterError::Rejected { code: 400, message };
        if !names::is_object_name(namespace) {
            return Err(invalid(format!("{namespace:?} is no namespace's name")));
        }
        let api = Api::<DynamicObject>::namespaced_with(
            self.client_without_retries().await?,
            namespace,
            Collection::of(ApiKind::POD).resource(),
        );
        let pod = serde_json::from_value(pod.clone()).map_err(|error| invalid(error.to_string()))?;
        let params = PostParams {
            dry_run: true,
            field_manager: None,
        };
        Ok(json!(self.call(api.create(&params, &pod)).await?))
    }

    pub async fn pods_labelled(&self, namespace: &str, selector: &str) -> Result<Vec<Pod>, ClusterError> {
        let api = Api::<Pod>::namespaced(self.client(), namespace);
        Ok(self
            .call(api.list(&ListParams::default().labels(selector)))
            .await?
            .items)
    }

    /// Evicts this very pod, and not a later one of its name. A disruption budget answers 429.
    pub async fn evict_pod(&self, pod: &Pod) -> Result<(), ClusterError> {
        let [namespace, name] =
            [&pod.metadata.namespace, &pod.metadata.name].map(|text| text.as_deref().unwrap_or_default());
        let api = Api::<Pod>::namespaced(self.client_without_retries().await?, namespace);
        let preconditions = Preconditions {
            uid: pod.metadata.uid.clone(),
            resource_version: None,
        };
        let params = EvictParams {
            delete_options: Some(DeleteParams::default().preconditions(preconditions)),
            ..EvictParams::default()
        };
        self.call(api.evict(name, &params)).await.map(drop)
    }
}
