//! All that the evictor asks of a cluster.

use k8s_openapi::api::core::v1::Pod;
use serde_json::Value;

use crate::{
    objects::ApiKind,
    source::cluster::{AdmissionAnswer, Cluster, ClusterError, Collection},
};

pub trait PodApi {
    /// The object's JSON.
    async fn owner(&self, kind: ApiKind, namespace: &str, name: &str) -> Result<Option<String>, ClusterError>;

    async fn pods(&self, namespace: &str, selector: &str) -> Result<Vec<Pod>, ClusterError>;

    async fn dry_run(&self, namespace: &str, pod: &Value) -> Result<AdmissionAnswer, ClusterError>;

    async fn evict(&self, pod: &Pod) -> Result<(), ClusterError>;
}

impl PodApi for Cluster {
    async fn owner(&self, kind: ApiKind, namespace: &str, name: &str) -> Result<Option<String>, ClusterError> {
        self.get(&Collection::of(kind).within(Some(namespace)), name).await
    }

    async fn pods(&self, namespace: &str, selector: &str) -> Result<Vec<Pod>, ClusterError> {
        self.pods_labelled(namespace, selector).await
    }

    async fn dry_run(&self, namespace: &str, pod: &Value) -> Result<AdmissionAnswer, ClusterError> {
        self.dry_run_pod(namespace, pod).await
    }

    async fn evict(&self, pod: &Pod) -> Result<(), ClusterError> {
        self.evict_pod(pod).await
    }
}
