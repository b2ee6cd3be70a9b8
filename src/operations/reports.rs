//! An audit's findings as OpenReports: a Report in each namespace that has some, and one ClusterReport.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams},
};
use serde_json::{Value, json};

use crate::{
    analysis::audit::Finding,
    objects::{ApiKind, PodCarrier},
    progress::Reporter,
    source::cluster::{Cluster, Collection, FIELD_MANAGER},
    text::{counted, printable},
};

const NAME: &str = "usher";
const OWNER_LABEL: &str = "app.kubernetes.io/managed-by";
/// With messages of up to a kilobyte, a report then stays within etcd's limit.
const MAX_RESULTS: usize = 500;

pub struct Reports {
    cluster: Cluster,
    /// The namespaces that have one of Usher's. The empty name stands for the ClusterReport.
    existing: BTreeSet<String>,
}

fn collection(is_namespaced: bool) -> Collection {
    Collection::of(if is_namespaced {
        ApiKind::REPORT
    } else {
        ApiKind::CLUSTER_REPORT
    })
}

impl Reports {
    pub async fn find(cluster: &Cluster, only: Option<&str>) -> anyhow::Result<Self> {
        ensure!(
            cluster.serves(&collection(true)).await,
            "the OpenReports CRDs (reports and clusterreports of openreports.io/v1alpha1) are not installed, or the cluster cannot be \
             reached; install them from the OpenReports project, or leave out --write-reports"
        );
        let mut existing = BTreeSet::new();
        let ours = ListParams::default()
            .labels(&format!("{OWNER_LABEL}={NAME}"))
            .fields(&format!("metadata.name={NAME}"));
        for is_namespaced in [true].into_iter().chain(only.is_none().then_some(false)) {
            let api = Api::<DynamicObject>::all_with(cluster.client(), collection(is_namespaced).resource());
            let found = cluster
                .call(api.list_metadata(&ours))
                .await
                .context("cannot list the OpenReports")?;
            existing.extend(found.into_iter().map(|report| report.namespace().unwrap_or_default()));
        }
        existing.retain(|namespace| only.is_none_or(|only| only == namespace));
        Ok(Self {
            cluster: cluster.clone(),
            existing,
        })
    }

    fn api(&self, namespace: &str) -> Api<DynamicObject> {
        match namespace {
            "" => Api::all_with(self.cluster.client(), collection(false).resource()),
            _ => Api::namespaced_with(self.cluster.client(), namespace, collection(true).resource()),
        }
    }

    pub async fn write(&self, findings: &[Finding], reporter: &dyn Reporter) -> anyhow::Result<()> {
        let mut by_namespace = BTreeMap::<&str, Vec<_>>::new();
        for finding in findings {
            by_namespace
                .entry(&finding.subject.namespace)
                .or_default()
                .push(finding);
        }
        let stale: Vec<_> = self
            .existing
            .iter()
            .filter(|namespace| !by_namespace.contains_key(namespace.as_str()))
            .collect();
        // One namespace, such as one that is being deleted, must not keep the others from their reports.
        let mut failures = Vec::new();
        let params = PatchParams::apply(FIELD_MANAGER).force();
        for (namespace, findings) in &by_namespace {
            let patch = Patch::Apply(report(namespace, findings));
            let written = self
                .cluster
                .call(self.api(namespace).patch(NAME, &params, &patch))
                .await;
            let is_going = |error: &_| format!("{error}").contains("being terminated");
            failures.extend(
                written
                    .err()
                    .filter(|error| !is_going(error))
                    .map(|error| (*namespace, error)),
            );
        }
        for namespace in &stale {
            let deleted = self
                .cluster
                .call(self.api(namespace).delete(NAME, &DeleteParams::default()))
                .await;
            failures.extend(
                deleted
                    .err()
                    .filter(|error| !error.has_code(404))
                    .map(|error| (namespace.as_str(), error)),
            );
        }
        let count = failures.len();
        if let Some((namespace, error)) = failures.into_iter().next() {
            return Err(error).context(format!(
                "cannot write {}, such as that of namespace {namespace:?}",
                counted(count, "report")
            ));
        }
        let written = counted(by_namespace.len(), "report");
        reporter.remark(&format!("Wrote {written}, and removed {}.", stale.len()));
        Ok(())
    }
}

/// It has no time in it, so an unchanged report is not written again.
fn report(namespace: &str, findings: &[&Finding]) -> Value {
    let failed = findings.iter().filter(|finding| finding.problem.is_denial()).count();
    let resource = collection(!namespace.is_empty());
    json!({
        "apiVersion": resource.resource().api_version,
        "kind": resource.resource().kind,
        "metadata": {"name": NAME, "labels": {OWNER_LABEL: NAME}},
        "source": NAME,
        "summary": {"pass": 0, "fail": failed, "warn": findings.len() - failed, "error": 0, "skip": 0},
        "results": findings.iter().take(MAX_RESULTS).map(|finding| result(finding)).collect::<Value>(),
    })
}

fn result(Finding { subject, problem, pods }: &Finding) -> Value {
    let mut resource = json!(subject);
    let mut known = PodCarrier::kinds().chain([ApiKind::NODE, ApiKind::POOL, ApiKind::POLICY]);
    if let Some(kind) = known.find(|kind| kind.name == subject.kind) {
        resource["apiVersion"] = kind.api_version().into();
    }
    json!({
        "source": NAME,
        "category": "Placement",
        "policy": problem.code(),
        "result": if problem.is_denial() { "fail" } else { "warn" },
        "severity": if problem.is_denial() { "high" } else { "medium" },
        "message": printable(&format!("{:.1000}", problem.to_string())),
        "resources": [resource],
        "properties": {"pods": pods.len().to_string()},
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{analysis::audit::Problem, objects::ObjectRef};

    #[test]
    fn a_report_counts_every_finding_and_lists_only_what_etcd_can_hold() {
        let finding = Finding {
            subject: ObjectRef::new("shop", "CronJob", "nightly"),
            problem: Problem::NoGpuOnGpuNode("gpu-1".to_owned()),
            pods: Vec::new(),
        };
        let report = report("shop", &vec![&finding; MAX_RESULTS + 1]);
        assert_eq!(report["summary"]["warn"], MAX_RESULTS + 1);
        assert_eq!(report["results"].as_array().unwrap().len(), MAX_RESULTS);
        assert_eq!(report["results"][0]["resources"][0]["apiVersion"], "batch/v1");
    }
}
