//! Every kind that Usher reads, by the names that the API has for it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ApiKind {
    pub group: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    /// Newest first.
    pub versions: &'static [&'static str],
    pub is_namespaced: bool,
    /// Many clusters do not serve it, which is no error.
    pub is_optional: bool,
}

const ADMISSION: &str = "admissionregistration.k8s.io";
/// Stable from Kubernetes 1.34, and beta before.
const DRA_VERSIONS: &[&str] = &["v1", "v1beta2", "v1beta1"];

const fn cluster_wide(group: &'static str, name: &'static str, plural: &'static str) -> ApiKind {
    ApiKind {
        group,
        name,
        plural,
        versions: &["v1"],
        is_namespaced: false,
        is_optional: false,
    }
}

const fn namespaced(group: &'static str, name: &'static str, plural: &'static str) -> ApiKind {
    ApiKind {
        is_namespaced: true,
        ..cluster_wide(group, name, plural)
    }
}

#[rustfmt::skip]
impl ApiKind {
    pub const POOL: Self = cluster_wide("kube-usher.io", "PlacementPool", "placementpools").at(&["v1alpha1"]);
    pub const POLICY: Self = cluster_wide("kube-usher.io", "PlacementPolicy", "placementpolicies").at(&["v1alpha1"]);
    pub const NAMESPACE_PLACEMENT: Self = namespaced("kube-usher.io", "NamespacePlacement", "namespaceplacements").at(&["v1alpha1"]);

    pub const NAMESPACE: Self = cluster_wide("", "Namespace", "namespaces");
    pub const NODE: Self = cluster_wide("", "Node", "nodes");
    pub const PRIORITY_CLASS: Self = cluster_wide("scheduling.k8s.io", "PriorityClass", "priorityclasses");
    pub const RUNTIME_CLASS: Self = cluster_wide("node.k8s.io", "RuntimeClass", "runtimeclasses");
    pub const CLAIM: Self = namespaced("resource.k8s.io", "ResourceClaim", "resourceclaims").optional(DRA_VERSIONS);
    pub const CLAIM_TEMPLATE: Self = namespaced("resource.k8s.io", "ResourceClaimTemplate", "resourceclaimtemplates").optional(DRA_VERSIONS);
    pub const DEVICE_CLASS: Self = cluster_wide("resource.k8s.io", "DeviceClass", "deviceclasses").optional(DRA_VERSIONS);

    pub const POD: Self = namespaced("", "Pod", "pods");
    pub const DAEMON_SET: Self = namespaced("apps", "DaemonSet", "daemonsets");
    pub const CRON_JOB: Self = namespaced("batch", "CronJob", "cronjobs");
    pub const DEPLOYMENT: Self = namespaced("apps", "Deployment", "deployments");
    pub const STATEFUL_SET: Self = namespaced("apps", "StatefulSet", "statefulsets");
    pub const REPLICA_SET: Self = namespaced("apps", "ReplicaSet", "replicasets");
    const REPLICATION_CONTROLLER: Self = namespaced("", "ReplicationController", "replicationcontrollers");
    pub const JOB: Self = namespaced("batch", "Job", "jobs");

    pub const VOLUME: Self = cluster_wide("", "PersistentVolume", "persistentvolumes");
    pub const VOLUME_CLAIM: Self = namespaced("", "PersistentVolumeClaim", "persistentvolumeclaims");
    pub const LIMIT_RANGE: Self = namespaced("", "LimitRange", "limitranges");
    pub const QUOTA: Self = namespaced("", "ResourceQuota", "resourcequotas");
    pub const CSI_NODE: Self = cluster_wide("storage.k8s.io", "CSINode", "csinodes");
    pub const EVENT: Self = namespaced("", "Event", "events");
    pub const BUDGET: Self = namespaced("policy", "PodDisruptionBudget", "poddisruptionbudgets");

    pub const MUTATING_WEBHOOKS: Self = cluster_wide(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
    pub const MUTATING_POLICY: Self = cluster_wide(ADMISSION, "MutatingAdmissionPolicy", "mutatingadmissionpolicies").optional(&["v1", "v1beta1", "v1alpha1"]);

    pub const NODE_POOL: Self = cluster_wide("karpenter.sh", "NodePool", "nodepools").optional(&["v1", "v1beta1"]);
    pub const REPORT: Self = namespaced("openreports.io", "Report", "reports").optional(&["v1alpha1"]);
    pub const CLUSTER_REPORT: Self = cluster_wide("openreports.io", "ClusterReport", "clusterreports").optional(&["v1alpha1"]);
}

impl ApiKind {
    pub const WORKLOADS: [Self; 7] = [
        Self::DAEMON_SET,
        Self::CRON_JOB,
        Self::DEPLOYMENT,
        Self::STATEFUL_SET,
        Self::REPLICA_SET,
        Self::REPLICATION_CONTROLLER,
        Self::JOB,
    ];

    const fn at(self, versions: &'static [&'static str]) -> Self {
        Self { versions, ..self }
    }

    const fn optional(self, versions: &'static [&'static str]) -> Self {
        Self {
            is_optional: true,
            ..self.at(versions)
        }
    }

    /// The group counts too: other projects have kinds named `Job` and `StatefulSet`.
    pub fn is(self, group: &str, name: &str) -> bool {
        self.name == name && self.group == group
    }

    /// At the newest version.
    pub fn api_version(self) -> String {
        match self.group {
            "" => self.versions[0].to_owned(),
            group => format!("{group}/{}", self.versions[0]),
        }
    }
}
