//! Trying a pod out, evicting one, and changing a workload.

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    api::{DeleteParams, DynamicObject, EvictParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde_json::{Value, json};

use super::{
    client::{Cluster, ClusterError, FIELD_MANAGER},
    collection::Collection,
    dry_run::AdmissionAnswer,
};
use crate::{
    matching::names,
    objects::{ApiKind, ObjectRef},
};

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

    /// Returns the workload as it is then, or would be.
    pub async fn patch_workload(
        &self,
        kind: ApiKind,
        workload: &ObjectRef,
        change: &Value,
        dry_run: bool,
    ) -> Result<Value, ClusterError> {
        let api =
            Api::<DynamicObject>::namespaced_with(self.client(), &workload.namespace, Collection::of(kind).resource());
        let params = PatchParams {
            dry_run,
            field_manager: Some(FIELD_MANAGER.to_owned()),
            ..PatchParams::default()
        };
        Ok(json!(
            self.call(api.patch(&workload.name, &params, &Patch::Merge(change)))
                .await?
        ))
    }

    /// Evicts this very pod, and not a later one of its name. A disruption budget answers 429.
    pub async fn evict_pod(&self, namespace: &str, name: &str, uid: &str) -> Result<(), ClusterError> {
        let api = Api::<Pod>::namespaced(self.client_without_retries().await?, namespace);
        let preconditions = Preconditions {
            uid: Some(uid.to_owned()),
            resource_version: None,
        };
        let params = EvictParams {
            delete_options: Some(DeleteParams::default().preconditions(preconditions)),
            ..EvictParams::default()
        };
        self.call(api.evict(name, &params)).await.map(drop)
    }
}
