//! Accepts connections, keeps them within limits, and drains them.
//!
//! `axum::serve` has no TLS, and axum-server cannot close idle connections to make room. Here they must
//! never lock out the API server, since the webhook fails closed.

use std::{
    collections::HashMap,
    pin::pin,
    sync::Arc,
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
    sync::watch,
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

struct Connection {
    task: AbortHandle,
    opened: Instant,
    /// When it last sent a request's header.
    last_request: watch::Receiver<Option<Instant>>,
}

impl Connection {
    fn is_opening(&self) -> bool {
        self.last_request.borrow().is_none()
    }

    fn last_active(&self) -> Instant {
        self.last_request.borrow().unwrap_or(self.opened)
    }

    fn is_overdue(&self) -> bool {
        self.last_active().elapsed() > if self.is_opening() { OPENING_LIMIT } else { IDLE_LIMIT }
    }
}

/// The connection to close for a newcomer: the idlest. Where many have asked nothing yet, it is one of
/// those, so that a flood of them cannot push out the API server's.
fn connection_to_evict(open: &HashMap<Id, Connection>) -> Option<Id> {
    let is_flood = open.values().filter(|one| one.is_opening()).count() > open.len() / 4;
    let candidates = open.values().filter(|one| !is_flood || one.is_opening());
    Some(candidates.min_by_key(|one| one.last_active())?.task.id())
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
    let mut open = HashMap::<Id, Connection>::new();
    let mut sweep = tokio::time::interval(Duration::from_secs(1));
    loop {
        tokio::select! {
            () = stop.cancelled() => break,
            Some(ended) = tasks.join_next_with_id() => drop(open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id))),
            _ = sweep.tick() => {
                for (_, overdue) in open.extract_if(|_, one| one.is_overdue()) {
                    overdue.task.abort();
                }
            }
            accepted = listener.accept() => {
                // Turning the newcomer away would let idle connections lock the API server out.
                if (open.len() >= max_connections || accepted.is_err())
                    && let Some(evicted) = connection_to_evict(&open).and_then(|id| open.remove(&id))
                {
                    evicted.task.abort();
                }
                let Ok((stream, _)) = accepted else {
                    // Most likely no file descriptor is left, and closing one takes a moment.
                    tokio::time::sleep(Duration::from_millis(5)).await;
                    continue;
                };
                let (activity, last_request) = watch::channel(None);
                let http = Http { router: router.clone(), activity, stop: stop.child_token() };
                let task = tasks.spawn(connect(stream, tls.as_deref().map(Acceptor::current), http));
                open.insert(task.id(), Connection { task, opened: Instant::now(), last_request });
            }
        }
    }
    drop(listener);
    let drained = async { while tasks.join_next().await.is_some() {} };
    if tokio::time::timeout(DRAIN_LIMIT, drained).await.is_err() {
        let connections = tasks.len();
        tracing::warn!(connections, "closing connections that did not finish in time");
    }
}

struct Http {
    router: Router,
    activity: watch::Sender<Option<Instant>>,
    stop: CancellationToken,
}

async fn connect(stream: TcpStream, tls: Option<TlsAcceptor>, http: Http) {
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else {
        return serve_http(stream, http).await;
    };
    match http.stop.run_until_cancelled(Box::pin(tls.accept(stream))).await {
        Some(Ok(stream)) => serve_http(stream, http).await,
        Some(Err(error)) => tracing::debug!("a TLS handshake failed: {error}"),
        None => {}
    }
}

async fn serve_http(mut stream: impl AsyncRead + AsyncWrite + Unpin, Http { router, activity, stop }: Http) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|request| {
        activity.send_replace(Some(Instant::now()));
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
