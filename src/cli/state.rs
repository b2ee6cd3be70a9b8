//! The flags that say where the cluster's state is.

use std::path::PathBuf;

use tokio::runtime::{Builder, Runtime};

use crate::{
    snapshot::{DaemonSetController, Options},
    source::{
        cluster::{Cluster, ClusterError, Installation},
        load::{
            of_cluster, of_files,
            wanted::{ClusterState, Wanted},
        },
    },
};

#[derive(clap::Args)]
#[command(next_help_heading = "The cluster's state")]
pub struct StateArgs {
    /// Read manifests or `kubectl get` dumps in place of a cluster; a file or folder, repeatable
    #[arg(long, global = true, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    pub from: Vec<PathBuf>,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or in-cluster]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// Leave this namespace alone, as kube-system and kube-node-lease are; * matches any characters; repeatable
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    exempt_namespace: Vec<String>,
    /// Honour the namespace annotations of the built-in toleration and node selector plugins
    #[arg(long, global = true)]
    namespace_annotations: bool,
    /// Count as a DaemonSet's the pods that this user makes for an owner of this kind; repeatable
    #[arg(long, global = true, value_name = "USER=GROUP/KIND")]
    daemon_set_controller: Vec<DaemonSetController>,
}

/// `-n` and `-A`, for the commands that look at every namespace unless told otherwise.
#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Report only on the pods and workloads of this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Report on the whole cluster, which is the default
    #[arg(short = 'A', long)]
    all_namespaces: bool,
}

impl ScopeArgs {
    pub fn only_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|_| !self.all_namespaces)
    }
}

pub fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

impl StateArgs {
    pub fn options(&self) -> Options {
        Options {
            exempt_namespaces: self.exempt_namespace.clone(),
            namespace_annotations: self.namespace_annotations,
            daemon_set_controllers: self.daemon_set_controller.clone(),
            is_from_files: !self.from.is_empty(),
            ..Options::default()
        }
    }

    pub async fn connect(&self) -> Result<Cluster, ClusterError> {
        Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }

    pub fn load(&self, wanted: &Wanted<'_>) -> anyhow::Result<ClusterState> {
        if self.from.is_empty() {
            return runtime()?.block_on(async { self.read(&self.connect().await?, wanted).await });
        }
        let mut state = ClusterState::new(self.options(), "default");
        of_files::read_files(&mut state, &self.from, wanted)?;
        state.inventory.settle();
        Ok(state)
    }

    pub async fn read(&self, cluster: &Cluster, wanted: &Wanted<'_>) -> anyhow::Result<ClusterState> {
        let (installation, is_forbidden) = match Installation::find(cluster).await {
            Err(ClusterError::Forbidden(_)) => (None, true),
            result => (result?, false),
        };
        let mut options = self.options();
        if let Some(installation) = &installation {
            installation.add_to(&mut options);
        }
        let mut state = ClusterState::new(options, cluster.default_namespace());
        state.has_standby = installation.is_some_and(|installation| installation.standby(cluster).is_some());
        // The flags can stand in for it, and then name Usher's own namespace at least.
        if is_forbidden && self.exempt_namespace.is_empty() && wanted.tenant_of.is_none() {
            state
                .unseen
                .push("validatingwebhookconfigurations (for the exempt namespaces)".to_owned());
        }
        of_cluster::read(&mut state, cluster, wanted).await?;
        state.inventory.settle();
        Ok(state)
    }
}
