//! A webhook that does nothing, on Usher's stack and threads: the floor that the benchmarks compare with.
//!
//! Usage: `floor ADDRESS CERTIFICATE KEY [PATCH]`. It reads the body, finds the uid and allows.
//! `/mutate` also returns the JSON Patch in the file PATCH, if one is given.

use std::{env, fs, sync::Arc, thread};

use anyhow::bail;
use axum::{Router, body::Bytes, http::header::CONTENT_TYPE, response::IntoResponse, routing::post};
use base64::{Engine, engine::general_purpose::STANDARD};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::{net::TcpListener, runtime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn allow(body: &[u8], extra: &str) -> impl IntoResponse + use<> {
    let after_name = memchr::memmem::find(body, b"\"uid\"").map_or(&[][..], |at| &body[at + 5..]);
    let uid = String::from_utf8_lossy(after_name.split(|&byte| byte == b'"').nth(1).unwrap_or_default());
    let head = r#""apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview""#;
    let review = format!(r#"{{{head},"response":{{"uid":"{uid}","allowed":true{extra}}}}}"#);
    ([(CONTENT_TYPE, "application/json")], review)
}

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [address, certificate, key, patch @ ..] = arguments.as_slice() else {
        bail!("usage: floor ADDRESS CERTIFICATE KEY [PATCH]");
    };
    let patch: &str = match patch.first() {
        Some(file) => format!(
            r#","patchType":"JSONPatch","patch":"{}""#,
            STANDARD.encode(fs::read(file)?)
        )
        .leak(),
        None => "",
    };
    let router = Router::new()
        .route("/mutate", post(move |body: Bytes| async move { allow(&body, patch) }))
        .route("/validate", post(|body: Bytes| async move { allow(&body, "") }))
        .with_state(());

    let chain = CertificateDer::pem_file_iter(certificate)?.collect::<Result<_, _>>()?;
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let workers = thread::available_parallelism()?.get().clamp(2, 4);
    let runtime = runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let listener = TcpListener::bind(address).await?;
        loop {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            let handshake = tls.accept(stream);
            let service = TowerToHyperService::new(router.clone());
            tokio::spawn(async move {
                let stream = TokioIo::new(handshake.await?);
                anyhow::Ok(http1::Builder::new().serve_connection(stream, service).await?)
            });
        }
    })
}
