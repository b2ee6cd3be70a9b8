//! A webhook that does nothing, on Usher's stack, threads and buffers: the floor that the benchmarks compare with.
//!
//! Usage: `floor ADDRESS CERTIFICATE KEY [PATCH]`. It reads the body, finds the uid and allows.
//! `/mutate` also returns the JSON Patch in the file PATCH, if one is given.

use std::{env, fs, future, net::TcpListener, sync::Arc, thread};

use anyhow::bail;
use axum::{
    body::Body,
    http::{Request, Response, header::CONTENT_TYPE},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::{io::BufReader, net::TcpStream, runtime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn allow(body: &[u8], extra: &str) -> String {
    let after_name = memchr::memmem::find(body, b"\"uid\"").map_or(&[][..], |at| &body[at + 5..]);
    let uid = String::from_utf8_lossy(after_name.split(|&byte| byte == b'"').nth(1).unwrap_or_default());
    let head = r#""apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview""#;
    format!(r#"{{{head},"response":{{"uid":"{uid}","allowed":true{extra}}}}}"#)
}

fn start_thread() -> anyhow::Result<runtime::Handle> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::spawn(move || runtime.block_on(future::pending::<()>()));
    Ok(handle)
}

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [address, certificate, key, patch @ ..] = arguments.as_slice() else {
        bail!("usage: floor ADDRESS CERTIFICATE KEY [PATCH]");
    };
    let patch = patch
        .first()
        .map(fs::read)
        .transpose()?
        .map(|json| STANDARD.encode(json));
    let patch = patch
        .map(|encoded| format!(r#","patchType":"JSONPatch","patch":"{encoded}""#))
        .unwrap_or_default();
    let patch: &str = patch.leak();
    let service = service_fn(move |request: Request<Incoming>| async move {
        let extra = if request.uri().path() == "/mutate" { patch } else { "" };
        let answer = allow(&request.into_body().collect().await?.to_bytes(), extra);
        anyhow::Ok(
            Response::builder()
                .header(CONTENT_TYPE, "application/json")
                .body(Body::from(answer))?,
        )
    });

    let chain = CertificateDer::pem_file_iter(certificate)?.collect::<Result<_, _>>()?;
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let threads = [start_thread()?, start_thread()?, start_thread()?, start_thread()?];
    for (stream, thread) in TcpListener::bind(address)?.incoming().zip(threads.iter().cycle()) {
        let (stream, tls) = (stream?, tls.clone());
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        thread.spawn(async move {
            let stream = tls
                .accept(BufReader::with_capacity(16 * 1024, TcpStream::from_std(stream)?))
                .await?;
            let mut http = http1::Builder::new();
            anyhow::Ok(
                http.auto_date_header(false)
                    .writev(false)
                    .serve_connection(TokioIo::new(stream), service)
                    .await?,
            )
        });
    }
    Ok(())
}
