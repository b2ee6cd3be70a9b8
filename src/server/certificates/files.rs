//! A certificate from files, as cert-manager or the user's own Secret provides it.

use std::{convert::Infallible, fs, path::PathBuf, time::Duration};

use anyhow::Context;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};

use super::in_use::Certificates;
use crate::source::ErrorDedup;

pub struct PemFiles {
    certificate: PathBuf,
    key: PathBuf,
    in_use: (Vec<u8>, Vec<u8>),
}

impl PemFiles {
    pub fn new(certificate: PathBuf, key: PathBuf) -> Self {
        Self {
            certificate,
            key,
            in_use: Default::default(),
        }
    }

    pub(super) fn load(&mut self, certificates: &Certificates) -> anyhow::Result<()> {
        let certificate_flag = || format!("--tls-cert {} must hold a PEM certificate", self.certificate.display());
        let key_flag = || format!("--tls-key {} must hold a PEM private key", self.key.display());
        let pair = (
            fs::read(&self.certificate).with_context(certificate_flag)?,
            fs::read(&self.key).with_context(key_flag)?,
        );
        if pair == self.in_use && !pair.0.is_empty() {
            return Ok(());
        }
        let chain = CertificateDer::pem_slice_iter(&pair.0)
            .collect::<Result<_, _>>()
            .with_context(certificate_flag)?;
        // The parser's error can quote a line of the key, so it is left out.
        let key = PrivateKeyDer::from_pem_slice(&pair.1).ok().with_context(key_flag)?;
        certificates
            .install(chain, key)
            .context("--tls-cert and --tls-key must be a certificate and its key")?;
        self.in_use = pair;
        tracing::info!("loaded the serving certificate");
        Ok(())
    }
}

/// A Secret volume changes by a symlink swap, which a watch on the file misses.
pub async fn poll(what: &str, mut load: impl FnMut() -> anyhow::Result<()>) -> Infallible {
    let mut errors = ErrorDedup::default();
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if let Some(cause) = errors.if_new(load().err()) {
            tracing::warn!("the last good {what} stays in use: {cause}");
        }
    }
}
