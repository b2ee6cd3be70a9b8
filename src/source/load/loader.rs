//! Where the state is, and reading it from there.

use std::path::PathBuf;

use anyhow::Context as _;
use tokio::sync::OnceCell;

use super::{of_cluster, of_files, overlay, state::ClusterState, wanted::Wanted};
use crate::{
    progress::Reporter,
    snapshot::Options,
    source::{
        cluster::{Cluster, ClusterError},
        files::Exclusion,
    },
};

pub struct Loader {
    /// With none, the state is a cluster's.
    pub files: Vec<PathBuf>,
    /// What to leave out of all files and folders.
    pub excluded: Vec<Exclusion>,
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub options: Options,
    pub reporter: &'static dyn Reporter,
    pub connection: OnceCell<Cluster>,
}

impl Loader {
    /// Connects at the first call. `None` if the state is in files.
    pub async fn cluster(&self) -> Result<Option<&Cluster>, ClusterError> {
        if !self.files.is_empty() {
            return Ok(None);
        }
        let connect = || Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref());
        self.connection.get_or_try_init(connect).await.map(Some)
    }

    /// For work that files cannot serve. `need` says which, as in "status asks a running cluster".
    pub async fn needed_cluster(&self, need: &str) -> anyhow::Result<&Cluster> {
        anyhow::ensure!(self.options.at.is_none(), "{need}; leave out --at");
        self.cluster()
            .await?
            .with_context(|| format!("{need}; leave out --from"))
    }

    pub async fn load(&self, wanted: &Wanted<'_>) -> anyhow::Result<ClusterState> {
        let mut state = if let Some(cluster) = self.cluster().await? {
            of_cluster::read(cluster, self.options.clone(), wanted, self.reporter).await?
        } else {
            let mut state = ClusterState::new(self.options.clone(), "default");
            of_files::read(&mut state, (&self.files, &self.excluded), wanted, self.reporter)?;
            state
        };
        for deleted in wanted.taken_out {
            overlay::remove(&mut state.store, deleted)?;
        }
        of_files::read(
            &mut state,
            (wanted.laid_over, &self.excluded),
            &Wanted::default(),
            self.reporter,
        )?;
        Ok(state.finish())
    }
}
