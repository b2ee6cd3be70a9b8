//! Accepts connections, keeps them within limits, and drains them.
//!
//! `axum::serve` has no TLS, and axum-server cannot close idle connections to make room. Here they must
//! never lock out the API server, since the webhook fails closed.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use axum::Router;
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::{AbortHandle, Id, JoinSet},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::certificates::Acceptor;

/// For the handshake and the first request's header together.
const OPENING_LIMIT: Duration = Duration::from_secs(10);
/// From one request's header to the next. The API server gives up an idle connection after 90 s, and
/// must be the one to: a request that it sends just as this side closes is lost.
const IDLE_LIMIT: Duration = Duration::from_mins(2);
const DRAIN_LIMIT: Duration = Duration::from_secs(15);
const LINGER: Duration = Duration::from_secs(1);
const MAX_HEADER_BYTES: usize = 32 * 1024;

/// When a connection last sent a request's header.
struct Activity {
    opened: Instant,
    /// Milliseconds after `opened`, rounded up; zero before the first request.
    last_request: AtomicU64,
}

impl Activity {
    fn note_request(&self) {
        let since_opened = u64::try_from(self.opened.elapsed().as_millis()).unwrap_or(u64::MAX);
        self.last_request
            .store(since_opened.saturating_add(1), Ordering::Relaxed);
    }

    fn last(&self) -> Instant {
        self.opened + Duration::from_millis(self.last_request.load(Ordering::Relaxed))
    }

    fn is_opening(&self) -> bool {
        self.last_request.load(Ordering::Relaxed) == 0
    }

    fn is_overdue(&self) -> bool {
        let limit = if self.is_opening() { OPENING_LIMIT } else { IDLE_LIMIT };
        self.last().elapsed() > limit
    }
}

/// The connection to close for a newcomer: the idlest. Where many have asked nothing yet, it is one of
/// those, so that a flood of them cannot push out the API server's.
fn connection_to_evict(open: &HashMap<Id, (AbortHandle, Arc<Activity>)>) -> Option<Id> {
    let all = open.iter().map(|(id, (_, activity))| (*id, activity));
    let is_flood = all.clone().filter(|(_, activity)| activity.is_opening()).count() > open.len() / 4;
    let candidates = all.filter(|(_, activity)| !is_flood || activity.is_opening());
    candidates.min_by_key(|(_, activity)| activity.last()).map(|(id, _)| id)
}

/// Serves until `stop`, and then until the requests under way are answered.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Arc<Acceptor>>,
    router: Router,
    max_connections: usize,
    stop: CancellationToken,
) {
    let mut tasks = JoinSet::new();
    let mut open = HashMap::<Id, (AbortHandle, Arc<Activity>)>::new();
    let mut sweep = tokio::time::interval(Duration::from_secs(1));
    loop {
        tokio::select! {
            () = stop.cancelled() => break,
            Some(ended) = tasks.join_next_with_id() => drop(open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id))),
            _ = sweep.tick() => {
                for (_, (task, _)) in open.extract_if(|_, (_, activity)| activity.is_overdue()) {
                    task.abort();
                }
            }
            accepted = listener.accept() => {
                // Refusing the newcomer would let idle connections lock the API server out.
                if (open.len() >= max_connections || accepted.is_err())
                    && let Some((task, _)) = connection_to_evict(&open).and_then(|id| open.remove(&id))
                {
                    task.abort();
                }
                let Ok((stream, _)) = accepted else {
                    // Most likely no file descriptor is left, and closing one takes a moment.
                    tokio::time::sleep(Duration::from_millis(5)).await;
                    continue;
                };
                let activity = Arc::new(Activity { opened: Instant::now(), last_request: AtomicU64::new(0) });
                let tls = tls.as_deref().map(Acceptor::current);
                let connection = connect(stream, tls, router.clone(), activity.clone(), stop.child_token());
                let task = tasks.spawn(connection);
                open.insert(task.id(), (task, activity));
            }
        }
    }
    drop(listener);
    if tokio::time::timeout(DRAIN_LIMIT, async { while tasks.join_next().await.is_some() {} })
        .await
        .is_err()
    {
        tracing::warn!(
            connections = tasks.len(),
            "closing connections that did not finish in time"
        );
    }
}

async fn connect(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    activity: Arc<Activity>,
    stop: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else {
        return serve_http(stream, router, activity, stop).await;
    };
    match stop.run_until_cancelled(Box::pin(tls.accept(stream))).await {
        Some(Ok(stream)) => serve_http(stream, router, activity, stop).await,
        Some(Err(error)) => tracing::debug!("a TLS handshake failed: {error}"),
        None => {}
    }
}

async fn serve_http(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    activity: Arc<Activity>,
    stop: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|request| {
        activity.note_request();
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(MAX_HEADER_BYTES).header_read_timeout(None);
    {
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    // Closing with input unread resets the connection, and the client would never see its error.
    let _ = tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
