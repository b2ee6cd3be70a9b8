//! Self-managed certificates: a CA in a Secret that the replicas share, and a leaf in each one's memory.
//!
//! ```text
//! a third of the CA's life is left ─▶ new CA in the Secret ─▶ both in caBundle ─▶ pause ─▶ new leaves
//! ```
//!
//! There is no leader. Every write names the version that it was worked out from, so of two replicas
//! one loses, reads again and finds nothing left to do.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use anyhow::Context;
use base64::{Engine, engine::general_purpose::STANDARD};
use futures::future::select_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{
    Certificates,
    authority::{Authority, now, seconds},
};
use crate::{
    objects::Identity,
    source::{
        Complaints,
        cluster::{Change, Cluster, ClusterError, PatchKind, Resource, follow},
    },
};

const CONFIGURATIONS: [&str; 2] = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];
const RETRY: Duration = Duration::from_millis(500);

pub struct Settings {
    pub secret_namespace: String,
    pub secret_name: String,
    pub webhook_configuration: String,
    pub dns_names: Vec<String>,
    pub ca_lifetime: Duration,
    pub leaf_lifetime: Duration,
}

pub struct Managed {
    cluster: Cluster,
    settings: Settings,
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

#[derive(Deserialize)]
struct Secret {
    metadata: Identity,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Managed {
    pub fn new(cluster: Cluster, settings: Settings) -> Self {
        Self {
            cluster,
            settings,
            authorities: None,
            trusted_since: None,
            leaf: None,
        }
    }

    fn secrets(&self) -> Resource {
        Resource::new("", "secrets").within(&self.settings.secret_namespace)
    }

    pub(super) async fn keep_current(mut self, certificates: &Certificates) -> Infallible {
        let (cluster, changed) = (self.cluster.clone(), Notify::new());
        let [mutating, validating] = CONFIGURATIONS
            .map(|plural| configurations(plural).with_field("metadata.name", &self.settings.webhook_configuration));
        let resources = [
            self.secrets().with_field("metadata.name", &self.settings.secret_name),
            mutating,
            validating,
        ];
        let watches = resources.iter().map(|resource| {
            Box::pin(follow(&cluster, resource, |change| {
                if matches!(change, Change::ListEnded | Change::Applied(..) | Change::Deleted(_)) {
                    changed.notify_one();
                }
            }))
        });
        tokio::select! {
            (never, ..) = select_all(watches) => never,
            never = self.reconcile(certificates, &changed) => never,
        }
    }

    async fn reconcile(&mut self, certificates: &Certificates, changed: &Notify) -> Infallible {
        let period =
            (self.settings.ca_lifetime.min(self.settings.leaf_lifetime) / 20).clamp(RETRY, Duration::from_secs(30));
        let mut complaints = Complaints::default();
        loop {
            let synced = self.sync().await;
            // The leaf is renewed from the CA in memory even while the API server is away.
            let result = self.renew_leaf(certificates).and(synced);
            if self.trusted_since.is_some() {
                certificates.is_trusted.store(true, Ordering::Relaxed);
            }
            let lost_a_race = |error: &anyhow::Error| {
                error
                    .downcast_ref()
                    .is_some_and(|error: &ClusterError| error.has_code(409))
            };
            if let Some(complaint) = complaints.if_new(result.as_ref().err().filter(|error| !lost_a_race(error))) {
                tracing::warn!("the certificate cannot be brought up to date yet: {complaint}");
            }
            let _ = tokio::time::timeout(if result.is_ok() { period } else { RETRY }, changed.notified()).await;
            // Two writers that disagree about caBundle must not spin.
            tokio::time::sleep(RETRY / 10).await;
        }
    }

    async fn sync(&mut self) -> anyhow::Result<()> {
        // The configurations are read first. Were the Secret read first, a replica could put an
        // old bundle over the one that another has just rotated to.
        let name = self.settings.webhook_configuration.clone();
        let mut found = Vec::new();
        for plural in CONFIGURATIONS {
            found.push((plural, self.cluster.get(&configurations(plural), &name).await?));
        }
        let absent =
            |plural| format!("{plural} {name:?} does not exist; install it, or correct --webhook-configuration");
        // After an uninstall, a replica that still runs must not leave a new Secret behind.
        anyhow::ensure!(found.iter().any(|(_, json)| json.is_some()), absent(CONFIGURATIONS[0]));
        let authorities = self.sync_secret().await?;
        let pems = std::iter::once(&authorities.current)
            .chain(&authorities.previous)
            .map(|ca| ca.certificate_pem.as_str());
        let bundle = STANDARD.encode(pems.collect::<String>());
        if self
            .authorities
            .as_ref()
            .is_none_or(|known| known.current != authorities.current)
        {
            self.trusted_since = None;
        }
        self.authorities = Some(authorities);

        for (plural, json) in &found {
            if let Some(json) = json {
                self.fill_bundle(plural, &serde_json::from_str(json)?, &bundle).await?;
            }
        }
        if let Some((plural, _)) = found.iter().find(|(_, json)| json.is_none()) {
            anyhow::bail!(absent(plural));
        }
        self.trusted_since.get_or_insert_with(Instant::now);
        Ok(())
    }

    async fn sync_secret(&self) -> anyhow::Result<Authorities> {
        let (name, path) = (
            &self.settings.secret_name,
            self.secrets().object_path(&self.settings.secret_name),
        );
        let json = if let Some(json) = self.cluster.get(&self.secrets(), name).await? {
            json
        } else {
            // Unlike a plain create, an apply can be granted for one name only.
            let empty = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}});
            self.cluster.patch(&path, PatchKind::Apply, &empty).await?
        };
        let secret: Secret = serde_json::from_str(&json)?;
        let unreadable = || format!("Secret {name:?} holds no usable CA; delete it to have a new one made");
        let current = secret.authority("ca").with_context(unreadable)?;
        // A damaged earlier CA is no reason to stop: it would be dropped soon anyway.
        let previous = secret.authority("previous").unwrap_or_default();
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
            let data = json!({
                "ca.crt": STANDARD.encode(&wanted.current.certificate_pem),
                "ca.key": STANDARD.encode(&wanted.current.key_pem),
                "previous.crt": previous.map(|ca| STANDARD.encode(&ca.certificate_pem)),
                "previous.key": previous.map(|ca| STANDARD.encode(&ca.key_pem)),
            });
            let change = json!({"metadata": {"resourceVersion": secret.metadata.resource_version}, "data": data});
            self.cluster.patch(&path, PatchKind::Merge, &change).await?;
            tracing::info!(secret = name, "updated the CA");
        }
        Ok(wanted)
    }

    /// Touches nothing but `caBundle`: AKS, for one, edits other fields of the same object.
    async fn fill_bundle(&self, plural: &'static str, configuration: &Value, bundle: &str) -> Result<(), ClusterError> {
        let webhooks = configuration["webhooks"]
            .as_array()
            .map(Vec::as_slice)
            .unwrap_or_default();
        if webhooks
            .iter()
            .all(|webhook| webhook["clientConfig"]["caBundle"] == bundle)
        {
            return Ok(());
        }
        // Naming every webhook keeps their order, which a strategic merge takes from the patch.
        let filled: Vec<_> = webhooks
            .iter()
            .map(|webhook| json!({"name": webhook["name"], "clientConfig": {"caBundle": bundle}}))
            .collect();
        let change =
            json!({"metadata": {"resourceVersion": configuration["metadata"]["resourceVersion"]}, "webhooks": filled});
        let path = configurations(plural).object_path(&self.settings.webhook_configuration);
        self.cluster.patch(&path, PatchKind::Strategic, &change).await?;
        tracing::info!(resource = plural, "filled in caBundle");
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
        let signer = previous
            .as_ref()
            .filter(|old| !has_spread && old.expiry > now() + seconds(pause))
            .unwrap_or(current);

        if self
            .leaf
            .as_ref()
            .is_none_or(|(signed_by, due)| signed_by != signer || now() >= *due)
        {
            let (certificate, key) = signer.issue(&self.settings.dns_names, self.settings.leaf_lifetime)?;
            certificates.install(vec![certificate], key)?;
            self.leaf = Some((signer.clone(), now() + seconds(self.settings.leaf_lifetime) / 3 * 2));
            tracing::info!("issued a serving certificate");
        }
        Ok(())
    }
}

fn configurations(plural: &'static str) -> Resource {
    Resource::new("admissionregistration.k8s.io", plural)
}

impl Secret {
    fn authority(&self, prefix: &str) -> anyhow::Result<Option<Authority>> {
        let text = |ending: &str| {
            let encoded = self.data.get(&format!("{prefix}.{ending}")).map_or("", String::as_str);
            anyhow::Ok(String::from_utf8(STANDARD.decode(encoded)?)?)
        };
        let (certificate, key) = (text("crt")?, text("key")?);
        (!certificate.is_empty() || !key.is_empty())
            .then(|| Authority::from_pem(certificate, key))
            .transpose()
    }
}
