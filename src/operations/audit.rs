//! Audits the state, or a preview of a change to it, and writes the findings back if asked.

use std::path::PathBuf;

use super::reports::Reports;
use crate::{
    analysis::{audit, audit::Finding},
    objects::ApiKind,
    source::load::{ClusterState, InventoryPart, Loader, Wanted},
};

pub struct AuditRequest<'a> {
    pub namespace: Option<&'a str>,
    pub with: &'a [PathBuf],
    pub without: &'a [PathBuf],
    pub writes_reports: bool,
}

pub struct Audit {
    pub findings: Vec<Finding>,
    /// How many were looked at.
    pub pods: usize,
    pub nodes: usize,
}

pub async fn audit(loader: &Loader, request: AuditRequest<'_>) -> anyhow::Result<Audit> {
    let AuditRequest {
        namespace: only,
        with,
        without,
        writes_reports,
    } = request;
    let mut reports = None;
    if writes_reports {
        let cluster = loader.needed_cluster("--write-reports writes to a cluster").await?;
        reports = Some(Reports::find(cluster, only).await?);
    }
    let parts = [
        InventoryPart::Pods,
        InventoryPart::Workloads,
        InventoryPart::Volumes,
        InventoryPart::DefaultDevices,
        InventoryPart::NodeGroups,
    ];
    let wanted = Wanted {
        only,
        laid_over: with,
        taken_out: without,
        may_lack_crds: !with.is_empty(),
        ..Wanted::of(&parts)
    };
    let state = loader.load(&wanted).await?;
    state.check_namespace(only)?;
    if without.is_empty() {
        state.check_files_hold(&[ApiKind::POOL])?;
    }
    if state
        .inventory
        .pods
        .iter()
        .any(|running| !running.pod.node_name.is_empty())
        && without.is_empty()
    {
        state.check_files_hold(&[ApiKind::NODE])?;
    }
    let ClusterState {
        snapshot, inventory, ..
    } = state;
    let is_wanted = |namespace: &str| only.is_none_or(|only| only == namespace);
    let mut findings = audit::of_workloads(
        &snapshot,
        &inventory,
        is_wanted,
        &*loader.reporter.start("Auditing pods"),
    );
    if only.is_none() {
        findings.extend(audit::of_cluster(&snapshot, &inventory));
        findings.extend(audit::of_expired_policies(&snapshot, &inventory));
    }
    if let Some(reports) = reports {
        reports.write(&findings, loader.reporter).await?;
    }
    let pods = inventory
        .pods
        .iter()
        .filter(|running| is_wanted(&running.pod.namespace));
    Ok(Audit {
        findings,
        pods: pods.count(),
        nodes: snapshot.nodes.len(),
    })
}
