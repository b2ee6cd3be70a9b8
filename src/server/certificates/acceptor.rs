//! The TLS settings for new connections, and the CA that their clients must be signed by.

use std::{convert::Infallible, fs, path::PathBuf, sync::Arc};

use anyhow::Context;
use arc_swap::ArcSwap;
use rustls::{
    RootCertStore, ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio_rustls::TlsAcceptor;

use super::{files::poll, in_use::Certificates};

pub struct Acceptor {
    certificates: Arc<Certificates>,
    client_ca: Option<PathBuf>,
    /// With the client CA's PEM that it was made from.
    current: ArcSwap<(TlsAcceptor, Vec<u8>)>,
}

impl Acceptor {
    pub fn new(certificates: Arc<Certificates>, client_ca: Option<PathBuf>) -> anyhow::Result<Self> {
        let first = (acceptor(&certificates, None)?, Vec::new());
        let acceptor = Self {
            certificates,
            client_ca,
            current: ArcSwap::from_pointee(first),
        };
        acceptor.load_client_ca()?;
        Ok(acceptor)
    }

    pub fn current(&self) -> TlsAcceptor {
        self.current.load().0.clone()
    }

    fn load_client_ca(&self) -> anyhow::Result<()> {
        let Some(path) = &self.client_ca else { return Ok(()) };
        let load = || {
            let pem = fs::read(path)?;
            if pem.is_empty() || pem != self.current.load().1 {
                self.current
                    .store(Arc::new((acceptor(&self.certificates, Some(&pem))?, pem)));
                tracing::info!("loaded the client CA");
            }
            anyhow::Ok(())
        };
        load().with_context(|| format!("--client-ca {} must hold PEM certificates", path.display()))
    }

    pub async fn keep_current(&self) -> Infallible {
        poll("client CA", || self.load_client_ca()).await
    }
}

fn acceptor(certificates: &Arc<Certificates>, client_ca_pem: Option<&[u8]>) -> anyhow::Result<TlsAcceptor> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = match client_ca_pem {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            for certificate in CertificateDer::pem_slice_iter(pem) {
                roots.add(certificate?)?;
            }
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?
        }
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(certificates.clone());
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
