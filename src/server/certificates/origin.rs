//! Where the serving certificate comes from.

use std::{convert::Infallible, sync::atomic::Ordering, time::Duration};

use super::{
    authority::Authority,
    files::{PemFiles, poll},
    in_use::Certificates,
    managed::Managed,
};

pub enum Origin {
    Files(PemFiles),
    Managed(Box<Managed>),
    /// Made at start and trusted by nobody, for trying Usher on one's own machine.
    ThrowAway,
}

impl Origin {
    /// Loads what can be had without the cluster, so that a wrong flag fails at once.
    pub fn load(&mut self, certificates: &Certificates) -> anyhow::Result<()> {
        match self {
            Self::Managed(_) => return Ok(()),
            Self::Files(files) => files.load(certificates)?,
            Self::ThrowAway => {
                let lifetime = Duration::from_hours(24 * 30);
                let names = ["localhost", "127.0.0.1", "::1"].map(str::to_owned);
                let (certificate, key) = Authority::generate(lifetime)?.issue(&names, lifetime)?;
                certificates.install(vec![certificate], key)?;
            }
        }
        certificates.is_trusted.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub async fn keep_current(self, certificates: &Certificates) -> Infallible {
        match self {
            Self::Files(mut files) => poll("certificate", || files.load(certificates)).await,
            Self::Managed(managed) => managed.keep_current(certificates).await,
            Self::ThrowAway => std::future::pending().await,
        }
    }
}
