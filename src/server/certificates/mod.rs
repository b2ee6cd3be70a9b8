//! The serving certificate: where it comes from, and swapping it while connections are served.

mod acceptor;
mod authority;
mod files;
mod managed;

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering},
    },
    time::Duration,
};

pub(super) use acceptor::Acceptor;
use anyhow::Context;
use arc_swap::ArcSwapOption;
pub use files::PemFiles;
pub use managed::{Managed, Settings};
use rustls::{
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use self::authority::Authority;

pub enum Origin {
    Files(PemFiles),
    Managed(Box<Managed>),
    /// Made at start and trusted by nobody, for trying Usher on one's own machine.
    ThrowAway,
}

#[derive(Debug, Default)]
pub struct Certificates {
    current: ArcSwapOption<CertifiedKey>,
    is_trusted: AtomicBool,
    /// Unix times; zero where there is no such certificate.
    serving_expiry: AtomicI64,
    ca_expiry: AtomicI64,
}

impl Origin {
    /// Loads what can be had without the cluster, so that a wrong flag fails at once.
    pub(super) fn load(&mut self, certificates: &Certificates) -> anyhow::Result<()> {
        match self {
            Self::Managed(_) => return Ok(()),
            Self::Files(files) => files.load(certificates)?,
            Self::ThrowAway => {
                let (lifetime, names) = (
                    Duration::from_hours(24 * 30),
                    ["localhost", "127.0.0.1", "::1"].map(str::to_owned),
                );
                let (certificate, key) = Authority::generate(lifetime)?.issue(&names, lifetime)?;
                certificates.install(vec![certificate], key)?;
            }
        }
        certificates.is_trusted.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub(super) async fn keep_current(self, certificates: &Certificates) -> Infallible {
        match self {
            Self::Files(files) => files.keep_current(certificates).await,
            Self::Managed(managed) => managed.keep_current(certificates).await,
            Self::ThrowAway => std::future::pending().await,
        }
    }
}

impl Certificates {
    /// A pair that does not belong together is refused, and the last good one stays.
    fn install(&self, chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> anyhow::Result<()> {
        let expiry = authority::expiry_of(chain.first().context("there is no certificate")?)?;
        let pair = CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider())?;
        self.current.store(Some(Arc::new(pair)));
        self.serving_expiry.store(expiry, Ordering::Relaxed);
        Ok(())
    }

    pub(super) fn is_ready(&self) -> bool {
        self.is_trusted.load(Ordering::Relaxed) && self.current.load().is_some()
    }

    pub(super) fn expiries(&self) -> impl Iterator<Item = (&'static str, i64)> {
        let all = [("serving", &self.serving_expiry), ("ca", &self.ca_expiry)];
        all.into_iter()
            .map(|(name, expiry)| (name, expiry.load(Ordering::Relaxed)))
            .filter(|&(_, expiry)| expiry != 0)
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current.load_full()
    }
}
