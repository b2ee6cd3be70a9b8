//! The state from an API server, as far as the user may read it.

use std::collections::BTreeSet;

use anyhow::Context;

use super::wanted::{ClusterState, Nodes, Wanted};
use crate::{
    analysis::InventoryKind,
    cli::render::{output::remark, progress::Bar},
    objects::{FieldError, Named, parse},
    progress::Progress,
    snapshot::Kind,
    source::cluster::{Cluster, ClusterError, Collection},
};

/// A continue token lasts about five minutes, and a listing that outlasts it starts again.
const LISTING_ATTEMPTS: usize = 3;

struct Reader<'a> {
    state: &'a mut ClusterState,
    cluster: &'a Cluster,
    wanted: &'a Wanted<'a>,
}

pub async fn read(state: &mut ClusterState, cluster: &Cluster, wanted: &Wanted<'_>) -> anyhow::Result<()> {
    if let Some(target) = wanted.target {
        let namespace = target.namespace.unwrap_or(cluster.default_namespace());
        let collection = Collection::of(target.kind).within(Some(namespace));
        state.target = cluster.get(&collection, target.name).await?;
    }
    let mut reader = Reader { state, cluster, wanted };
    for kind in Kind::ALL {
        reader.read_kind(kind).await?;
    }
    for &stock in wanted.stock {
        for kind in stock.listed_kinds() {
            reader
                .read(&Collection::of(kind).within(wanted.only), stock == InventoryKind::Pods)
                .await?;
        }
    }
    if wanted.tenant_of.is_none() && !state.unseen.is_empty() {
        remark(format_args!(
            "note: you may not list {}, so the result leaves them out",
            state.unseen.join(", ")
        ));
    }
    Ok(())
}

fn is_forbidden<T>(result: &anyhow::Result<T>) -> bool {
    matches!(
        result.as_ref().map_err(anyhow::Error::downcast_ref),
        Err(Some(ClusterError::Forbidden(_)))
    )
}

impl Reader<'_> {
    async fn read_kind(&mut self, kind: Kind) -> anyhow::Result<()> {
        let wanted = self.wanted;
        let is_skipped = match kind {
            Kind::Node => wanted.nodes == Nodes::No,
            // A command that runs without the CRDs may bring pools of its own, so it lists claims anyway.
            _ if kind.is_for_devices() => {
                !wanted.may_lack_crds && self.state.store.snapshot().rules.pools.device_reservation().is_none()
            }
            _ => false,
        };
        if is_skipped {
            return Ok(());
        }
        let is_needed = kind != Kind::DeviceClass && (kind != Kind::Node || wanted.nodes == Nodes::Needed);
        match self.read(&Collection::of(kind.api()), is_needed).await {
            Err(error) if wanted.may_lack_crds && matches!(error.downcast_ref(), Some(ClusterError::MissingCrds)) => {
                Ok(())
            }
            result => result,
        }
    }

    async fn read(&mut self, collection: &Collection, is_needed: bool) -> anyhow::Result<()> {
        let is_namespaced = collection.kind.is_namespaced;
        let result = self.list(collection).await;
        if !is_forbidden(&result) || (is_needed && self.wanted.tenant_of.is_none()) {
            return result;
        }
        let plural = &collection.resource().plural;
        let own = self.wanted.tenant_of.iter().flatten();
        let own: BTreeSet<_> = own
            .map(|namespace| namespace.unwrap_or(self.cluster.default_namespace()))
            .collect();
        let mut is_own_read = !own.is_empty() && (is_namespaced || plural == "namespaces");
        for namespace in own.into_iter().filter(|_| is_namespaced || plural == "namespaces") {
            let result = if is_namespaced {
                self.list(&collection.clone().within(Some(namespace))).await
            } else {
                self.get(collection, namespace).await
            };
            is_own_read &= !is_forbidden(&result);
            if !is_forbidden(&result) {
                result?;
            }
        }
        if is_own_read {
            self.state
                .unseen
                .extend((plural == "pods").then(|| "pods of other namespaces".to_owned()));
        } else if !collection.kind.is_optional || self.cluster.serves(collection).await {
            self.state.unseen.push(plural.clone());
        }
        Ok(())
    }

    async fn get(&mut self, collection: &Collection, name: &str) -> anyhow::Result<()> {
        let found = self.cluster.get(collection, name).await?;
        Ok(found.map_or(Ok(()), |json| self.add(collection, &json))?)
    }

    fn add(&mut self, collection: &Collection, json: &str) -> Result<(), FieldError> {
        let resource = collection.resource();
        if let Some(kind) = Kind::of(&resource.group, &resource.kind) {
            let name = parse::<Named>(json)?.metadata;
            self.state
                .store
                .insert(kind.key(&name.namespace, &name.name), kind.read(json)?);
        }
        self.state
            .take_stock(&resource.group, &resource.kind, json, self.wanted)
    }

    async fn list(&mut self, collection: &Collection) -> anyhow::Result<()> {
        let (cluster, plural) = (self.cluster, &collection.resource().plural);
        let bar = Bar::new(format!("Listing {plural}"));
        for _ in 0..LISTING_ATTEMPTS {
            let (mut count, mut first_error) = (0, Ok(()));
            let listing = cluster.list(collection, |json| {
                if first_error.is_ok()
                    && let Err(error) = self.add(collection, json)
                {
                    let name = parse::<Named>(json).unwrap_or_default().metadata.name;
                    first_error = Err(error).context(format!("cannot read {plural} {name:?}"));
                }
                count += 1;
                bar.report(count, 0);
            });
            match listing.await {
                Err(error) if error.has_code(410) => {}
                result => return result.map_err(Into::into).and(first_error),
            }
        }
        anyhow::bail!(
            "the list of {plural} expired {LISTING_ATTEMPTS} times before its end; try again, or read a dump with --from"
        )
    }
}
