//! Starts the listeners, and runs until shutdown.
//!
//! Everything vital runs in [`serve`]'s own future, and not on the runtime's workers. So a large relist
//! delays no request, and a panic there ends the process.

use std::{convert::Infallible, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing_appender::non_blocking::ErrorCounter;

use super::{
    certificates::{Acceptor, Origin},
    http::{admin, app::App, listener, reviews},
    snapshot_source::SnapshotSource,
};
use crate::snapshot::Options;

const MAX_CONNECTIONS: usize = 1024;
const MAX_ADMIN_CONNECTIONS: usize = 128;

pub struct Config {
    pub webhook: TcpListener,
    pub admin: TcpListener,
    pub options: Options,
    pub state: SnapshotSource,
    pub certificate: Origin,
    pub client_ca: Option<PathBuf>,
    pub dropped_log_lines: ErrorCounter,
    pub shutdown_delay: Duration,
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
pub async fn serve(mut config: Config, on_start: impl FnOnce()) -> anyhow::Result<()> {
    let app = Arc::new(App::new(config.options, config.state, config.dropped_log_lines));
    config.certificate.load(&app.certificates)?;
    let tls = Arc::new(Acceptor::new(app.certificates.clone(), config.client_ca)?);
    #[cfg(unix)]
    let (mut terminate, mut interrupt) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    #[cfg(windows)]
    let (mut terminate, mut interrupt) = (
        tokio::signal::windows::ctrl_shutdown()?,
        tokio::signal::windows::ctrl_c()?,
    );

    tracing::info!(listen = %config.webhook.local_addr()?, admin = %config.admin.local_addr()?, "serving");
    let stop = CancellationToken::new();
    let routes = reviews::router(app.clone());
    let webhook = listener::serve(
        app.clone(),
        config.webhook,
        Some(tls.clone()),
        routes,
        MAX_CONNECTIONS,
        stop.clone(),
    );
    let routes = admin::router(app.clone());
    let admin = listener::serve(
        app.clone(),
        config.admin,
        None,
        routes,
        MAX_ADMIN_CONNECTIONS,
        CancellationToken::new(),
    );
    on_start();

    let shutdown = async {
        // Endpoints take a moment to drop this replica, and until then requests still come.
        let delay = tokio::select! {
            _ = terminate.recv() => config.shutdown_delay,
            _ = interrupt.recv() => Duration::ZERO,
        };
        tracing::info!(?delay, "shutting down");
        app.draining.cancel();
        tokio::time::sleep(delay).await;
        stop.cancel();
        std::future::pending().await
    };
    let upkeep = async {
        tokio::select! {
            never = shutdown => never,
            never = app.state.keep_current(&app.draining) => never,
            never = tls.keep_current() => never,
            never = config.certificate.keep_current(&app.certificates) => never,
        }
    };
    until_one_ends(webhook, admin, Box::pin(upkeep)).await
}

async fn until_one_ends(
    webhook: impl Future<Output = ()> + Send + 'static,
    admin: impl Future<Output = ()> + Send + 'static,
    upkeep: impl Future<Output = Infallible>,
) -> anyhow::Result<()> {
    tokio::select! {
        drained = tokio::spawn(webhook) => drained.context("the webhook's listener died"),
        _ = tokio::spawn(admin) => bail!("the admin listener died"),
        never = upkeep => match never {},
    }
}

#[tokio::test]
async fn the_end_of_any_vital_task_ends_the_server_with_a_failure() {
    use std::future::pending;

    let failure = |result: anyhow::Result<()>| result.unwrap_err().to_string();
    let of_webhook = until_one_ends(async { panic!() }, pending(), pending()).await;
    assert_eq!(failure(of_webhook), "the webhook's listener died");
    let of_admin = until_one_ends(pending(), async {}, pending()).await;
    assert_eq!(failure(of_admin), "the admin listener died");
    let of_watch = tokio::spawn(until_one_ends(pending(), pending(), async { panic!() })).await;
    assert!(of_watch.unwrap_err().is_panic());
}
