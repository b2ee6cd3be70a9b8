//! The running webhook: listeners, certificates, probes, metrics, status and shutdown.
//!
//! Requests run on threads of their own. Everything vital runs in [`serve`]'s own future, so a
//! large relist delays no request, and a panic there ends the process.

mod admin;
mod body;
pub mod certificates;
mod listener;
mod lookups;
mod metrics;
mod rejection;
mod reviews;
mod state;
mod status;
mod workers;

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, bail};
pub use state::State;
use tokio::{
    net::TcpListener,
    runtime::Handle,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use self::{
    certificates::{Acceptor, Certificates, Origin},
    metrics::Metrics,
    reviews::Reviews,
    workers::Worker,
};
use crate::snapshot::Options;

/// Each answers over ten thousand reviews a second. On a large node, more would only take memory.
const REVIEW_THREADS: usize = 4;
const MAX_CONNECTIONS: usize = 1024;
const MAX_ADMIN_CONNECTIONS: usize = 128;

pub struct Config {
    pub webhook: TcpListener,
    pub admin: TcpListener,
    pub options: Options,
    pub state: State,
    pub certificate: Origin,
    pub client_ca: Option<std::path::PathBuf>,
    pub shutdown_delay: Duration,
}

/// What the handlers share.
struct App {
    options: Options,
    state: State,
    certificates: Arc<Certificates>,
    metrics: Metrics,
    large_bodies: body::Budget,
    large_reviews: Worker,
    main_runtime: Handle,
    is_draining: AtomicBool,
}

impl App {
    fn is_draining(&self) -> bool {
        self.is_draining.load(Ordering::Relaxed)
    }

    fn why_unready(&self) -> Option<&'static str> {
        if self.is_draining() {
            Some("shutting down")
        } else if self.state.snapshot().is_none() {
            Some("the cluster's state is not loaded yet")
        } else if !self.certificates.is_ready() {
            Some("the certificate is not yet trusted by the webhook configurations")
        } else {
            None
        }
    }
}

/// The unspecified IPv6 address takes both families, or IPv4 alone where there is no IPv6.
pub async fn bind(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    let mut result = TcpListener::bind(address).await;
    if address.is_ipv6() && address.ip().is_unspecified() && result.is_err() {
        result = TcpListener::bind((std::net::Ipv4Addr::UNSPECIFIED, address.port())).await;
    }
    result.with_context(|| format!("cannot listen on {address}; choose another address with {flag}"))
}

/// Serves until SIGTERM or SIGINT. `on_start` is called once the configuration has proved sound.
pub async fn serve(config: Config, on_start: impl FnOnce()) -> anyhow::Result<()> {
    let certificates = Arc::new(Certificates::default());
    let mut origin = config.certificate;
    origin.load(&certificates)?;
    let tls = Arc::new(Acceptor::new(certificates.clone(), config.client_ca)?);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let app = Arc::new(App {
        options: config.options,
        state: config.state,
        certificates,
        metrics: Metrics::new(),
        large_bodies: body::Budget::default(),
        large_reviews: Worker::start("large-reviews")?,
        main_runtime: Handle::current(),
        is_draining: AtomicBool::new(false),
    });

    tracing::info!(listen = %config.webhook.local_addr()?, admin = %config.admin.local_addr()?, "serving");
    let stop = CancellationToken::new();
    let mut webhook = tokio::spawn(listener::serve(
        config.webhook,
        Some(tls.clone()),
        Reviews(app.clone()),
        (0..REVIEW_THREADS)
            .map(|_| Worker::start("reviews"))
            .collect::<Result<_, _>>()?,
        MAX_CONNECTIONS,
        stop.clone(),
    ));
    let admin = tokio::spawn(listener::serve(
        config.admin,
        None,
        admin::router(app.clone()),
        vec![Worker::start("admin")?],
        MAX_ADMIN_CONNECTIONS,
        CancellationToken::new(),
    ));
    on_start();

    let shutdown = async {
        // Endpoints take a moment to drop this replica, and until then requests still come.
        let delay = tokio::select! {
            _ = terminate.recv() => config.shutdown_delay,
            _ = interrupt.recv() => Duration::ZERO,
        };
        tracing::info!(?delay, "shutting down");
        app.is_draining.store(true, Ordering::Relaxed);
        tokio::time::sleep(delay).await;
        stop.cancel();
        std::future::pending().await
    };
    tokio::select! {
        drained = &mut webhook => drained.context("the webhook's listener died"),
        _ = admin => bail!("the admin listener died"),
        never = shutdown => never,
        never = app.state.keep_current() => match never {},
        never = tls.keep_current() => match never {},
        never = origin.keep_current(&app.certificates) => match never {},
    }
}
