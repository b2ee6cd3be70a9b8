//! Self-managed certificates: a CA in a Secret that the replicas share, and a leaf in each one's memory.
//!
//! ```text
//! a third of the CA's life is left ─▶ new CA in the Secret ─▶ both in caBundle ─▶ pause ─▶ new leaves
//! ```
//!
//! There is no leader. Every write names the version that it was worked out from, so of two replicas
//! one loses, reads again and finds nothing left to do.

use std::{
    convert::Infallible,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use anyhow::Context;
use futures::{StreamExt, stream};
use k8s_openapi::{
    ByteString,
    api::{
        admissionregistration::v1::{
            MutatingWebhookConfiguration, ValidatingWebhookConfiguration, WebhookClientConfig,
        },
        core::v1::Secret,
    },
};
use kube::{Api, ResourceExt, api::Patch};
use serde_json::json;

use super::{
    authority::{Authority, now, seconds},
    in_use::Certificates,
};
use crate::source::{
    ErrorDedup,
    cluster::{Cluster, ClusterError, Typed, changes_of},
};

const RETRY: Duration = Duration::from_millis(500);

pub struct ManagedConfig {
    pub secret_namespace: String,
    pub secret_name: String,
    pub webhook_configuration: String,
    pub dns_names: Vec<String>,
    pub ca_lifetime: Duration,
    pub leaf_lifetime: Duration,
}

pub struct Managed {
    cluster: Cluster,
    secrets: Api<Secret>,
    mutating: Api<MutatingWebhookConfiguration>,
    validating: Api<ValidatingWebhookConfiguration>,
    settings: ManagedConfig,
    authorities: Option<Authorities>,
    /// Since when this replica has seen the current CA in every `caBundle`.
    trusted_since: Option<Instant>,
    /// The CA that signed the leaf in use, and when that leaf is due for renewal.
    leaf: Option<(Authority, i64)>,
}

struct Authorities {
    current: Authority,
    previous: Option<Authority>,
}

impl Managed {
    pub fn new(cluster: Cluster, settings: ManagedConfig) -> Self {
        Self {
            secrets: Api::namespaced(cluster.client(), &settings.secret_namespace),
            mutating: Api::all(cluster.client()),
            validating: Api::all(cluster.client()),
            cluster,
            settings,
            authorities: None,
            trusted_since: None,
            leaf: None,
        }
    }

    pub(super) async fn keep_current(mut self, certificates: &Certificates) -> Infallible {
        let mut changes = stream::select_all([
            changes_of(&self.secrets, &self.settings.secret_name),
            changes_of(&self.mutating, &self.settings.webhook_configuration),
            changes_of(&self.validating, &self.settings.webhook_configuration),
        ]);
        let period =
            (self.settings.ca_lifetime.min(self.settings.leaf_lifetime) / 20).clamp(RETRY, Duration::from_secs(30));
        let mut errors = ErrorDedup::default();
        loop {
            let synced = self.sync().await;
            // The leaf is renewed from the CA in memory even while the API server is away.
            let result = self.renew_leaf(certificates).and(synced);
            if self.trusted_since.is_some() {
                certificates.is_trusted.store(true, Ordering::Relaxed);
            }
            let is_race =
                |error: &anyhow::Error| matches!(error.downcast_ref(), Some(ClusterError::Rejected { code: 409, .. }));
            if let Some(cause) = errors.if_new(result.as_ref().err().filter(|error| !is_race(error))) {
                tracing::warn!("the certificate cannot be brought up to date yet: {cause}");
            }
            let _ = tokio::time::timeout(if result.is_ok() { period } else { RETRY }, changes.next()).await;
            // Two writers that disagree about caBundle must not spin.
            tokio::time::sleep(RETRY / 10).await;
        }
    }

    async fn sync(&mut self) -> anyhow::Result<()> {
        // The configurations are read first. Were the Secret read first, a replica could put an
        // old bundle over the one that another has just rotated to.
        let name = self.settings.webhook_configuration.clone();
        let mutating = self.cluster.call(self.mutating.get_opt(&name)).await?;
        let validating = self.cluster.call(self.validating.get_opt(&name)).await?;
        let absent = |kind| {
            format!(
                "{kind}webhookconfigurations {name:?} does not exist; install it, or correct --webhook-configuration"
            )
        };
        // After an uninstall, a replica that still runs must not leave a new Secret behind.
        anyhow::ensure!(mutating.is_some() || validating.is_some(), absent("mutating"));

        let authorities = self.sync_secret().await?;
        let all = std::iter::once(&authorities.current).chain(&authorities.previous);
        let bundle = ByteString(all.flat_map(|ca| ca.certificate_pem.bytes()).collect());
        if self.authorities.as_ref().map(|known| &known.current) != Some(&authorities.current) {
            self.trusted_since = None;
        }
        self.authorities = Some(authorities);

        if let Some(found) = &mutating {
            let all = found.webhooks.iter().flatten();
            let hooks = all.map(|hook| (&hook.name, &hook.client_config)).collect();
            self.fill_bundle(&self.mutating, found, hooks, &bundle).await?;
        }
        if let Some(found) = &validating {
            let all = found.webhooks.iter().flatten();
            let hooks = all.map(|hook| (&hook.name, &hook.client_config)).collect();
            self.fill_bundle(&self.validating, found, hooks, &bundle).await?;
        }
        mutating.with_context(|| absent("mutating"))?;
        validating.with_context(|| absent("validating"))?;
        self.trusted_since.get_or_insert_with(Instant::now);
        Ok(())
    }

    async fn sync_secret(&self) -> anyhow::Result<Authorities> {
        let name = &self.settings.secret_name;
        let secret = if let Some(secret) = self.cluster.call(self.secrets.get_opt(name)).await? {
            secret
        } else {
            // Unlike a plain create, an apply can be granted for one name only.
            let mut empty = Secret::default();
            empty.metadata.name = Some(name.clone());
            self.cluster.patch(&self.secrets, name, Patch::Apply(empty)).await?
        };
        let unreadable = || format!("Secret {name:?} holds no usable CA; delete it to have a new one made");
        let current = authority_in(&secret, "ca").with_context(unreadable)?;
        // A damaged earlier CA is no reason to stop: it would be dropped soon anyway.
        let previous = authority_in(&secret, "previous").unwrap_or_default();
        let is_alive = |authority: &Authority| authority.expiry > now();

        let wanted = match current.clone() {
            Some(current) if current.expiry - now() > seconds(self.settings.ca_lifetime) / 3 => Authorities {
                current,
                previous: previous.clone().filter(is_alive),
            },
            ageing => Authorities {
                current: Authority::generate(self.settings.ca_lifetime)?,
                previous: ageing.filter(is_alive),
            },
        };
        if current.as_ref() != Some(&wanted.current) || previous != wanted.previous {
            let previous = wanted.previous.as_ref();
            let bytes = |pem: &String| ByteString(pem.clone().into());
            // A `Secret` cannot hold the null that removes a key.
            let data = json!({
                "ca.crt": bytes(&wanted.current.certificate_pem),
                "ca.key": bytes(&wanted.current.key_pem),
                "previous.crt": previous.map(|ca| bytes(&ca.certificate_pem)),
                "previous.key": previous.map(|ca| bytes(&ca.key_pem)),
            });
            let change = json!({"metadata": {"resourceVersion": secret.resource_version()}, "data": data});
            self.cluster.patch(&self.secrets, name, Patch::Merge(change)).await?;
            tracing::info!(secret = name, "updated the CA");
        }
        Ok(wanted)
    }

    /// Touches nothing but `caBundle`: AKS, for one, edits other fields of the same object.
    async fn fill_bundle<K: Typed>(
        &self,
        api: &Api<K>,
        found: &K,
        webhooks: Vec<(&String, &WebhookClientConfig)>,
        bundle: &ByteString,
    ) -> Result<(), ClusterError> {
        if webhooks.iter().all(|(_, to)| to.ca_bundle.as_ref() == Some(bundle)) {
            return Ok(());
        }
        // Naming every webhook keeps their order, which a strategic merge takes from the patch.
        let fill = |(name, _)| json!({"name": name, "clientConfig": {"caBundle": bundle}});
        let webhooks: Vec<_> = webhooks.into_iter().map(fill).collect();
        let change = json!({"metadata": {"resourceVersion": found.resource_version()}, "webhooks": webhooks});
        self.cluster
            .patch(api, &found.name_any(), Patch::Strategic(change))
            .await?;
        tracing::info!(resource = &*K::plural(&()), "filled in caBundle");
        Ok(())
    }

    fn renew_leaf(&mut self, certificates: &Certificates) -> anyhow::Result<()> {
        let Some(Authorities { current, previous }) = &self.authorities else {
            return Ok(());
        };
        certificates.ca_expiry.store(current.expiry, Ordering::Relaxed);
        // Each API server learns of a new bundle through a watch of its own, which may lag.
        let pause = (self.settings.ca_lifetime / 12).min(Duration::from_mins(1));
        let has_spread = self.trusted_since.is_some_and(|since| since.elapsed() >= pause);
        let signer = match previous {
            Some(old) if !has_spread && old.expiry > now() + seconds(pause) => old,
            _ => current,
        };
        if !matches!(&self.leaf, Some((signed_by, due)) if signed_by == signer && now() < *due) {
            let (certificate, key) = signer.issue(&self.settings.dns_names, self.settings.leaf_lifetime)?;
            certificates.install(vec![certificate], key)?;
            self.leaf = Some((signer.clone(), now() + seconds(self.settings.leaf_lifetime) / 3 * 2));
            tracing::info!("issued a serving certificate");
        }
        Ok(())
    }
}

fn authority_in(secret: &Secret, prefix: &str) -> anyhow::Result<Option<Authority>> {
    let mut data = secret.data.clone().unwrap_or_default();
    let mut text = |ending| String::from_utf8(data.remove(&format!("{prefix}.{ending}")).unwrap_or_default().0);
    let (certificate, key) = (text("crt")?, text("key")?);
    if certificate.is_empty() && key.is_empty() {
        return Ok(None);
    }
    Authority::from_pem(certificate, key).map(Some)
}
