//! Accepts connections, keeps them within limits, and drains them.

use std::{
    collections::HashMap,
    convert::Infallible,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use axum::{Router, http::Request, response::Response};
use futures::FutureExt;
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader},
    net::{TcpListener, TcpStream},
    task::{AbortHandle, Id, JoinSet},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{certificates::Acceptor, workers::Worker};

/// For the handshake and the first request's header together.
const OPENING_LIMIT: Duration = Duration::from_secs(10);
/// From one request's header to the next. The API server gives up an idle connection after 90 s, and
/// must be the one to: a request that it sends just as this side closes is lost.
const IDLE_LIMIT: Duration = Duration::from_mins(2);
const DRAIN_LIMIT: Duration = Duration::from_secs(15);
const LINGER: Duration = Duration::from_secs(1);
const MAX_HEADER_BYTES: usize = 32 * 1024;
/// rustls reads 4 KiB at a time, and a usual review should take one system call.
const READ_BYTES: usize = 16 * 1024;

pub trait Handler: Clone + Send + Sync + 'static {
    fn handle(&self, request: Request<Incoming>) -> impl Future<Output = Response> + Send;
}

impl Handler for Router {
    async fn handle(&self, request: Request<Incoming>) -> Response {
        let Ok(response) = TowerToHyperService::new(self.clone()).call(request).await;
        response
    }
}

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
    handler: impl Handler,
    workers: Vec<Worker>,
    max_connections: usize,
    stop: CancellationToken,
) {
    let mut tasks = JoinSet::new();
    let mut open = HashMap::<Id, (AbortHandle, Arc<Activity>)>::new();
    let mut turn = 0;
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
                let Ok(stream) = accepted.and_then(|(stream, _)| stream.into_std()) else {
                    // Most likely no file descriptor is left, and closing one takes a moment.
                    tokio::time::sleep(Duration::from_millis(5)).await;
                    continue;
                };
                let activity = Arc::new(Activity { opened: Instant::now(), last_request: AtomicU64::new(0) });
                let tls = tls.as_deref().map(Acceptor::current);
                let connection = connect(stream, tls, handler.clone(), activity.clone(), stop.child_token());
                turn = (turn + 1) % workers.len();
                let task = tasks.spawn_on(connection, &workers[turn].handle);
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
    stream: std::net::TcpStream,
    tls: Option<TlsAcceptor>,
    handler: impl Handler,
    activity: Arc<Activity>,
    stop: CancellationToken,
) {
    let Ok(stream) = TcpStream::from_std(stream) else {
        return;
    };
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else {
        return serve_http(stream, handler, activity, stop).await;
    };
    let stream = BufReader::with_capacity(READ_BYTES, stream);
    match stop.run_until_cancelled(Box::pin(tls.accept(stream))).await {
        Some(Ok(stream)) => serve_http(stream, handler, activity, stop).await,
        Some(Err(error)) => tracing::debug!("a TLS handshake failed: {error}"),
        None => {}
    }
}

async fn serve_http(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    handler: impl Handler,
    activity: Arc<Activity>,
    stop: CancellationToken,
) {
    let service = service_fn(|request| {
        activity.note_request();
        handler.handle(request).map(Ok::<_, Infallible>)
    });
    let mut builder = http1::Builder::new();
    builder
        .max_buf_size(MAX_HEADER_BYTES)
        .header_read_timeout(None)
        .auto_date_header(false)
        .writev(false);
    {
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    // Closing with input unread resets the connection, and the client would never see its refusal.
    let _ = tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
