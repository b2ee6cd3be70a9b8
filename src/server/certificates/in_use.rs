//! The certificate in use, which is swapped while connections are served.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicI64, Ordering},
};

use anyhow::Context;
use arc_swap::ArcSwapOption;
use rustls::{
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use super::authority;

#[derive(Debug, Default)]
pub struct Certificates {
    current: ArcSwapOption<CertifiedKey>,
    pub is_trusted: AtomicBool,
    /// Unix times; zero where there is no such certificate.
    serving_expiry: AtomicI64,
    pub ca_expiry: AtomicI64,
}

impl Certificates {
    /// A pair that does not belong together is rejected, and the last good one stays.
    pub fn install(&self, chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> anyhow::Result<()> {
        let expiry = authority::expiry_of(chain.first().context("there is no certificate")?)?;
        let pair = CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider())?;
        self.current.store(Some(Arc::new(pair)));
        self.serving_expiry.store(expiry, Ordering::Relaxed);
        Ok(())
    }

    pub fn is_ready(&self) -> bool {
        self.is_trusted.load(Ordering::Relaxed) && self.current.load().is_some()
    }

    pub fn expiries(&self) -> impl Iterator<Item = (&'static str, i64)> {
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
