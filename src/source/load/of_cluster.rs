//! The state from an API server, as far as the user may read it.

use std::collections::BTreeSet;

use anyhow::Context;

use super::{
    decoded::Decoded,
    state::ClusterState,
    wanted::{Nodes, Wanted},
};
use crate::{
    analysis::Unseen,
    objects::{ApiKind, FieldError, Named, parse},
    progress::Reporter,
    snapshot::{Kind, Options},
    source::cluster::{Cluster, ClusterError, Collection, Installation},
};

/// A continue token lasts about five minutes, and a listing that outlasts it starts again.
const LISTING_ATTEMPTS: usize = 3;

struct Reader<'a> {
    state: &'a mut ClusterState,
    cluster: &'a Cluster,
    wanted: &'a Wanted<'a>,
    reporter: &'a dyn Reporter,
}

pub(super) async fn read(
    cluster: &Cluster,
    mut options: Options,
    wanted: &Wanted<'_>,
    reporter: &dyn Reporter,
) -> anyhow::Result<ClusterState> {
    let mut unseen = Vec::new();
    let installation = match Installation::find(cluster).await {
        Err(ClusterError::Forbidden(_)) => {
            // The flags can stand in for it, and then name Usher's own namespace at least.
            if options.exempt_namespaces.is_empty() && wanted.tenant_of.is_none() {
                unseen.push(Unseen::Installation);
            }
            None
        }
        result => result?,
    };
    if let Some(installation) = &installation {
        installation.add_to(&mut options);
    }
    let mut state = ClusterState::new(options, cluster.default_namespace());

    state.has_standby = installation.is_some_and(|installation| installation.standby(cluster).is_some());
    state.inventory.unseen = unseen;
    if let Some(target) = wanted.target {
        let namespace = target.namespace.unwrap_or(cluster.default_namespace());
        state.target = cluster
            .get(&Collection::of(target.kind).within(Some(namespace)), target.name)
            .await?;
    }
    let mut reader = Reader {
        state: &mut state,
        cluster,
        wanted,
        reporter,
    };
    for kind in Kind::ALL {
        reader.read_kind(kind).await?;
    }
    for &kind in wanted.inventory.iter().flat_map(|part| part.listed_kinds()) {
        let mut collection = Collection::of(kind).within(wanted.only);
        if kind == ApiKind::EVENT {
            collection = collection.with_fields("reason=FailedCreate");
        }
        reader.read(&collection, kind == ApiKind::POD).await?;
        if ApiKind::WORKLOADS.contains(&kind) && reader.state.inventory.has_seen(kind) {
            reader.state.inventory.sources.listed_in_full.push(kind);
        }
    }
    if wanted.tenant_of.is_none() && !state.inventory.unseen.is_empty() {
        let unseen = Unseen::list(&state.inventory.unseen);
        reporter.remark(&format!(
            "note: you may not list {unseen}, so the result leaves them out"
        ));
    }
    Ok(state)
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
        let result = self.list(collection).await;
        if !is_forbidden(&result) || (is_needed && self.wanted.tenant_of.is_none()) {
            return result;
        }
        let kind = collection.kind;
        if self.read_as_tenant(kind).await? {
            if kind == ApiKind::POD {
                self.state.inventory.unseen.push(Unseen::PodsOfOtherNamespaces);
            }
        } else if !kind.is_optional || self.cluster.serves(collection).await {
            self.state.inventory.unseen.push(Unseen::Kind(kind));
        }
        Ok(())
    }

    /// Reads the kind in the user's own namespaces, and says whether all of that was allowed.
    async fn read_as_tenant(&mut self, kind: ApiKind) -> anyhow::Result<bool> {
        if !kind.is_namespaced && kind != ApiKind::NAMESPACE {
            return Ok(false);
        }
        let own = self.wanted.tenant_of.iter().flatten();
        let own: BTreeSet<_> = own
            .map(|namespace| namespace.unwrap_or(self.cluster.default_namespace()))
            .collect();
        let mut is_allowed = !own.is_empty();
        for namespace in own {
            let collection = Collection::of(kind).within(Some(namespace));
            let result = if kind.is_namespaced {
                self.list(&collection).await
            } else {
                self.get(&collection, namespace).await
            };
            if is_forbidden(&result) {
                is_allowed = false;
            } else {
                result?;
            }
        }
        Ok(is_allowed)
    }

    async fn get(&mut self, collection: &Collection, name: &str) -> anyhow::Result<()> {
        if let Some(json) = self.cluster.get(collection, name).await? {
            self.add(collection.kind, &json)?;
        }
        Ok(())
    }

    fn add(&mut self, kind: ApiKind, json: &str) -> Result<(), FieldError> {
        let decoded = Kind::of(kind.group, kind.name).map(|kind| Decoded::of(kind, json));
        self.state
            .add(decoded.transpose()?, (kind.group, kind.name), json, self.wanted)
    }

    async fn list(&mut self, collection: &Collection) -> anyhow::Result<()> {
        let (cluster, plural) = (self.cluster, collection.kind.plural);
        let progress = self.reporter.start(&format!("Listing {plural}"));
        for _ in 0..LISTING_ATTEMPTS {
            let (mut count, mut first_error) = (0, Ok(()));
            let listing = cluster.list(collection, |json| {
                if first_error.is_ok()
                    && let Err(error) = self.add(collection.kind, json)
                {
                    let name = parse::<Named>(json).unwrap_or_default().metadata.name;
                    first_error = Err(error).context(format!("cannot read {plural} {name:?}"));
                }
                count += 1;
                progress.report(count, 0);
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
