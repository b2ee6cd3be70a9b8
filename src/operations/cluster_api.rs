//! All that moving pods asks of a cluster.

use serde_json::Value;

use crate::{
    objects::{ApiKind, ObjectRef},
    source::cluster::{AdmissionAnswer, Cluster, ClusterError, Collection, is_answering},
};

/// Which of a namespace's pods, or of a node's, to list.
#[derive(Clone, Copy)]
pub enum PodsOf<'a> {
    Cluster,
    Namespace(&'a str),
    Labelled(&'a str, &'a str),
    Node(&'a str),
}

pub trait ClusterApi {
    async fn object(&self, kind: ApiKind, namespace: &str, name: &str) -> Result<Option<String>, ClusterError>;

    async fn pods(&self, which: PodsOf<'_>) -> Result<Vec<String>, ClusterError>;

    async fn quotas(&self, namespace: &str) -> Result<Vec<String>, ClusterError>;

    async fn dry_run(&self, namespace: &str, pod: &Value) -> Result<AdmissionAnswer, ClusterError>;

    async fn evict(&self, pod: &ObjectRef, uid: &str) -> Result<(), ClusterError>;

    async fn change(
        &self,
        kind: ApiKind,
        workload: &ObjectRef,
        change: &Value,
        is_dry_run: bool,
    ) -> Result<Value, ClusterError>;

    /// Also where the user may not find out.
    async fn may_be_answering(&self) -> bool;
}

async fn all(cluster: &Cluster, collection: Collection) -> Result<Vec<String>, ClusterError> {
    let mut found = Vec::new();
    cluster.list(&collection, |json| found.push(json.to_owned())).await?;
    Ok(found)
}

impl ClusterApi for Cluster {
    async fn object(&self, kind: ApiKind, namespace: &str, name: &str) -> Result<Option<String>, ClusterError> {
        // The plan needs the right to list nodes anyway.
        if kind == ApiKind::NODE {
            return Ok(
                all(self, Collection::of(kind).with_fields(&format!("metadata.name={name}")))
                    .await?
                    .pop(),
            );
        }
        self.get(&Collection::of(kind).within(Some(namespace)), name).await
    }

    async fn pods(&self, which: PodsOf<'_>) -> Result<Vec<String>, ClusterError> {
        let pods = Collection::of(ApiKind::POD);
        all(
            self,
            match which {
                PodsOf::Cluster => pods,
                PodsOf::Namespace(name) => pods.within(Some(name)),
                PodsOf::Labelled(namespace, selector) => pods.within(Some(namespace)).with_labels(selector),
                PodsOf::Node(name) => pods.with_fields(&format!("spec.nodeName={name}")),
            },
        )
        .await
    }

    async fn quotas(&self, namespace: &str) -> Result<Vec<String>, ClusterError> {
        all(self, Collection::of(ApiKind::QUOTA).within(Some(namespace))).await
    }

    async fn dry_run(&self, namespace: &str, pod: &Value) -> Result<AdmissionAnswer, ClusterError> {
        self.dry_run_pod(namespace, pod).await
    }

    async fn evict(&self, pod: &ObjectRef, uid: &str) -> Result<(), ClusterError> {
        self.evict_pod(&pod.namespace, &pod.name, uid).await
    }

    async fn change(
        &self,
        kind: ApiKind,
        workload: &ObjectRef,
        change: &Value,
        is_dry_run: bool,
    ) -> Result<Value, ClusterError> {
        self.patch_workload(kind, workload, change, is_dry_run).await
    }

    async fn may_be_answering(&self) -> bool {
        matches!(is_answering(self).await, Ok(true) | Err(ClusterError::Forbidden(_)))
    }
}
