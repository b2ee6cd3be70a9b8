//! Reads the state for the questions about who reaches which pool.

use std::{path::PathBuf, sync::Arc};

use anyhow::ensure;
use tokio::sync::OnceCell;

use crate::{
    analysis::Unseen,
    matching::names,
    objects::{ApiKind, Namespace},
    snapshot::{Options, Part, Partitions, Pool, PoolId, Snapshot},
    source::load::{ClusterState, InventoryPart, Loader, Wanted},
};

/// With the nodes and NodePools, since they show where pools overlap or have drifted.
pub async fn load(
    loader: &Loader,
    more: &[InventoryPart],
    with: &[PathBuf],
    without: &[PathBuf],
) -> anyhow::Result<ClusterState> {
    let parts = [&[InventoryPart::NodeGroups], more].concat();
    let wanted = Wanted {
        laid_over: with,
        taken_out: without,
        may_lack_crds: !with.is_empty(),
        ..Wanted::of(&parts)
    };
    let state = loader.load(&wanted).await?;
    let hidden = [
        Unseen::Installation,
        Unseen::Kind(ApiKind::NAMESPACE),
        Unseen::Kind(ApiKind::NODE_POOL),
        Unseen::Kind(ApiKind::RUNTIME_CLASS),
    ];
    let unseen = &state.inventory.unseen;
    ensure!(
        !unseen.iter().any(|one| hidden.contains(one)),
        "who reaches which nodes is unknown without {}; grant `list` on those",
        Unseen::list(unseen)
    );
    Ok(state)
}

/// The state before a change, with the installation's settings that the present one has.
pub async fn load_earlier(loader: &Loader, files: &[PathBuf], present: &ClusterState) -> anyhow::Result<ClusterState> {
    let options = Options {
        is_from_files: true,
        ..Options::clone(&present.snapshot.options)
    };
    let of_files = Loader {
        files: files.to_vec(),
        excluded: loader.excluded.clone(),
        kubeconfig: None,
        context: None,
        options,
        reporter: loader.reporter,
        connection: OnceCell::new(),
    };
    load(&of_files, &[], &[], &[]).await
}

/// A mistyped name must not pass for a pool that nobody reaches.
pub fn pool_named(name: &str, snapshots: &[&Snapshot]) -> Result<PoolId, String> {
    let id = PoolId::parse(name);
    let mut pools = snapshots
        .iter()
        .filter_map(|snapshot| snapshot.rules.pools.named(&id.object))
        .peekable();
    if pools.peek().is_none() {
        return Err(format!("there is no pool {:?}; `usher pools` lists them", id.object));
    }
    let has_part = |pool: &Arc<Pool>| match &id.part {
        Part::One(value) => Partitions::default().one(pool, value).is_some(),
        part => *part == Part::Whole || pool.partitioning.is_some(),
    };
    if pools.any(has_part) {
        Ok(id)
    } else {
        Err(format!(
            "pool {:?} can have no partition {name:?}; see its nodeSelector and partition",
            id.object
        ))
    }
}

/// Files with no namespaces at all stand for any.
pub fn check_namespace(name: &str, snapshots: &[&Snapshot]) -> Result<(), String> {
    let may_have = |snapshot: &&Snapshot| {
        snapshot.namespaces.is_empty()
            || snapshot.namespaces.contains_key(name)
            || snapshot.has_rule_naming(&Namespace::bare(name))
    };
    if names::is_object_name(name) && snapshots.iter().any(may_have) {
        return Ok(());
    }
    Err(format!(
        "there is no namespace {name:?}, and no policy names it; see `kubectl get namespaces`"
    ))
}
