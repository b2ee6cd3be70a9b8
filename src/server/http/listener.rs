//! Accepts connections, keeps them within limits, and drains them.
//!
//! `axum::serve` has no TLS, and axum-server cannot close idle connections to make room. Here they must
//! never lock out the API server, since the webhook fails closed.

use std::{
    io, mem,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::Router;
use foldhash::HashMap;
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

use super::app::App;
use crate::server::{certificates::Acceptor, metrics::Closing};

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

/// Any other error of `accept` concerns the newcomer alone, and closing a connection would not help.
fn has_no_descriptor_left(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Serves until `stop`, and then until the requests under way are answered.
pub async fn serve(
    app: Arc<App>,
    listener: TcpListener,
    tls: Option<Arc<Acceptor>>,
    router: Router,
    max_connections: usize,
    stop: CancellationToken,
) {
    let mut tasks = JoinSet::new();
    let mut open = HashMap::<Id, Connection>::default();
    let mut sweep = tokio::time::interval(Duration::from_secs(1));
    let close = |connection: Connection, reason| {
        app.metrics.count_closing(reason);
        connection.task.abort();
    };
    let begin_round = || app.watchdog.begin("accepting connections");
    let (mut round, mut has_failed) = (begin_round(), false);
    loop {
        tokio::select! {
            () = stop.cancelled() => break,
            Some(ended) = tasks.join_next_with_id() => drop(open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id))),
            _ = sweep.tick() => {
                for (_, overdue) in open.extract_if(|_, one| one.is_overdue()) {
                    close(overdue, Closing::Timeout);
                }
                if !mem::take(&mut has_failed) {
                    round = begin_round();
                }
            }
            accepted = listener.accept() => {
                // Turning the newcomer away would let idle connections lock the API server out.
                let is_full = accepted.as_ref().map_or_else(has_no_descriptor_left, |_| open.len() >= max_connections);
                if is_full && let Some(evicted) = connection_to_evict(&open).and_then(|id| open.remove(&id)) {
                    close(evicted, Closing::Evicted);
                }
                let Ok((stream, _)) = accepted else {
                    has_failed = true;
                    // Closing a connection takes a moment, and a lasting error must not spin.
                    tokio::time::sleep(Duration::from_millis(5)).await;
                    continue;
                };
                round = begin_round();
                let (activity, last_request) = watch::channel(None);
                let http = Http { router: router.clone(), activity, stop: stop.child_token() };
                let task = tasks.spawn(connect(stream, tls.as_deref().map(Acceptor::current), http));
                open.insert(task.id(), Connection { task, opened: Instant::now(), last_request });
            }
        }
    }
    drop((listener, round));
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

#[tokio::test]
async fn a_listener_that_only_fails_closes_no_connection_and_shows_as_stuck() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let app = App::empty();
    let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let twin = std::net::TcpStream::from(std::os::fd::OwnedFd::from(socket.try_clone().unwrap()));
    let mut client = TcpStream::connect(socket.local_addr().unwrap()).await.unwrap();
    let listener = TcpListener::from_std(socket).unwrap();
    tokio::spawn(serve(
        app.clone(),
        listener,
        None,
        Router::new(),
        8,
        CancellationToken::new(),
    ));
    let mut is_answered = async || {
        client.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        client.read(&mut [0; 1024]).await.unwrap() > 0
    };
    assert!(is_answered().await);

    // On Linux, `accept` now fails with EINVAL for ever. Other systems refuse the call.
    if twin.shutdown(std::net::Shutdown::Read).is_ok() {
        tokio::time::pause();
        tokio::time::sleep(Duration::from_secs(40)).await;
        tokio::time::resume();
        assert_eq!(app.watchdog.stuck_step(), Some("accepting connections"));
        assert!(is_answered().await);
    }
}
