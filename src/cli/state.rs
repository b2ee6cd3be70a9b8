//! The flags that say where the cluster's state is.

use std::path::PathBuf;

use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::{duration::time, render::progress::Terminal};
use crate::{
    matching::Selector,
    snapshot::{DaemonSetController, Options},
    source::{files::Exclusion, load::Loader},
};

#[derive(clap::Args)]
#[command(next_help_heading = "The cluster's state")]
pub struct StateArgs {
    /// Read manifests or `kubectl get` dumps in place of a cluster; a file or folder, repeatable
    #[arg(long, global = true, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    from: Vec<PathBuf>,
    /// Leave out the files and folders whose path ends like this, such as 'charts' or 'config/*.json'; repeatable
    #[arg(long, global = true, value_name = "GLOB")]
    exclude: Vec<Exclusion>,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or in-cluster]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// Leave this namespace alone, as kube-system and kube-node-lease are; * matches any characters; repeatable
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    exempt_namespace: Vec<String>,
    /// Leave alone the namespaces that this label selector does not match, as the chart's webhook.namespaceSelector does
    #[arg(long, global = true, value_name = "SELECTOR")]
    namespace_selector: Option<Selector>,
    /// Preview the state at this time, without the policies that have expired by then: 2030-01-31, 2030-01-31T18:00:00Z, or 48h from now
    #[arg(long, global = true, value_name = "TIME", value_parser = time)]
    at: Option<Timestamp>,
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
        if self.all_namespaces {
            None
        } else {
            self.namespace.as_deref()
        }
    }
}

impl StateArgs {
    pub fn loader(self) -> Loader {
        let options = Options {
            exempt_namespaces: self.exempt_namespace,
            namespace_selector: self.namespace_selector.unwrap_or_default(),
            namespace_annotations: self.namespace_annotations,
            daemon_set_controllers: self.daemon_set_controller,
            at: self.at,
            is_from_files: !self.from.is_empty(),
            ..Options::default()
        };
        Loader {
            files: self.from,
            excluded: self.exclude,
            kubeconfig: self.kubeconfig,
            context: self.context,
            options,
            reporter: &Terminal,
            connection: OnceCell::new(),
        }
    }
}
