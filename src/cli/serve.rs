//! `usher serve`.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use anyhow::{bail, ensure};
use serde_json::json;
use tracing::Level;

use super::{duration::duration, render::output::Report};
use crate::{
    matching::names,
    server::{
        self, Config, Log, LogFormat, SnapshotSource,
        certificates::{Managed, ManagedConfig, Origin, PemFiles},
    },
    snapshot::{PoolRef, Snapshot, StandbyMode},
    source::{cluster::StandbyObjects, load::Loader},
};

/// Run the admission webhook
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher serve --from examples/quickstart/cluster.yaml
  usher serve --tls-cert tls.crt --tls-key tls.key --exempt-namespace usher-system")]
pub struct Args {
    /// Where /mutate and /validate are served [default: [::]:8443, or loopback with a throw-away certificate]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Where /livez, /readyz and /metrics are served, over plain HTTP [default: port 8080 of the same address]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    admin_listen: Option<SocketAddr>,
    /// How long to keep serving after SIGTERM, while endpoints update [default: 5s, or 0 with a throw-away certificate]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    shutdown_delay: Option<Duration>,
    /// The form of the log, on standard error
    #[arg(long, value_enum, default_value_t)]
    log_format: LogFormat,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
    /// A namespace label that another tool guards, so that tenants may change it; repeatable
    #[arg(long, value_name = "KEY", value_parser = label_key)]
    delegated_label: Vec<String>,
    #[command(flatten)]
    standby: StandbyArgs,
    #[command(flatten)]
    tls: TlsArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Standby")]
struct StandbyArgs {
    /// Publish what the API server needs in an outage; names the chart's Deployment
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = namespaced_name)]
    standby: Option<(String, String)>,
    /// The API server places pods too, as with the chart's standby.place: take back all that it adds
    #[arg(long, requires = "standby")]
    standby_place: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Certificates")]
struct TlsArgs {
    /// The serving certificate, as PEM; read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Manage the certificates, with the CA in this Secret
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = namespaced_name, conflicts_with = "tls_cert", requires_all = ["webhook_configuration", "dns_name"])]
    ca_secret: Option<(String, String)>,
    /// The name of the mutating and the validating configuration whose caBundle is kept filled in
    #[arg(long, value_name = "NAME", requires = "ca_secret")]
    webhook_configuration: Option<String>,
    /// A name or IP address for the managed certificate; repeatable
    #[arg(long, value_name = "NAME", requires = "ca_secret")]
    dns_name: Vec<String>,
    /// The life of a managed CA
    #[arg(long, value_name = "DURATION", value_parser = lifetime, default_value = "87600h")]
    ca_lifetime: Duration,
    /// The life of a managed serving certificate
    #[arg(long, value_name = "DURATION", value_parser = lifetime, default_value = "720h")]
    leaf_lifetime: Duration,
    /// Accept only clients with a certificate from this CA; read again when it changes
    #[arg(long, value_name = "FILE")]
    client_ca: Option<PathBuf>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let spelled = match text.split_once(':') {
        Some(("", port)) => format!("[::]:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => text.to_owned(),
    };
    spelled
        .parse()
        .map_err(|_| "write an IP address and a port, such as 127.0.0.1:8443 or :8443")
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    match duration(text)? {
        given if given.as_secs() < 10 => Err("give at least 10s"),
        given => Ok(given),
    }
}

fn label_key(text: &str) -> Result<String, &'static str> {
    if names::is_key(text) {
        Ok(text.to_owned())
    } else {
        Err(names::KEY_RULE)
    }
}

fn namespaced_name(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('/') {
        Some((namespace, name)) if names::is_object_name(namespace) && names::is_object_name(name) => {
            Ok((namespace.into(), name.into()))
        }
        _ => Err("write a namespace, a slash and a name"),
    }
}

pub fn run(args: Args, loader: &Loader) -> anyhow::Result<Report> {
    let log = Log::start(args.log_format, args.log_level);
    // Each answers over ten thousand reviews a second. On a large node, more would only take memory.
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()?;
    let result = runtime.block_on(serve(args, loader, &log));
    runtime.shutdown_background();
    result.map(|()| Report::fine(String::new()))
}

impl TlsArgs {
    async fn origin(self, loader: &Loader) -> anyhow::Result<Origin> {
        if let (Some(certificate), Some(key)) = (self.tls_cert, self.tls_key) {
            return Ok(Origin::Files(PemFiles::new(certificate, key)));
        }
        let Some((secret_namespace, secret_name)) = self.ca_secret else {
            ensure!(
                !loader.files.is_empty(),
                "there is no certificate; pass --tls-cert and --tls-key, or --ca-secret, or try Usher with --from"
            );
            return Ok(Origin::ThrowAway);
        };
        let Some(cluster) = loader.cluster().await? else {
            bail!("--ca-secret needs a cluster; with --from, pass --tls-cert and --tls-key, or neither")
        };
        let settings = ManagedConfig {
            secret_namespace,
            secret_name,
            webhook_configuration: self.webhook_configuration.unwrap_or_default(),
            dns_names: self.dns_name,
            ca_lifetime: self.ca_lifetime,
            leaf_lifetime: self.leaf_lifetime,
        };
        Ok(Origin::Managed(Managed::new(cluster.clone(), settings).into()))
    }
}

async fn serve(mut args: Args, loader: &Loader, log: &Log) -> anyhow::Result<()> {
    ensure!(
        loader.options.namespace_selector.0.is_empty(),
        "the API server selects the namespaces that it sends; leave out --namespace-selector"
    );
    let client_ca = args.tls.client_ca.take();
    let certificate = args.tls.origin(loader).await?;
    let mut options = loader.options.clone();
    options.delegated_labels = args.delegated_label;
    options.standby = match args.standby {
        StandbyArgs { standby: None, .. } => StandbyMode::Off,
        StandbyArgs {
            standby_place: true, ..
        } => StandbyMode::Places,
        StandbyArgs { .. } => StandbyMode::Validates,
    };
    let state = match (loader.cluster().await?, args.standby.standby) {
        (Some(cluster), lease) => {
            let objects = lease.map(|(namespace, name)| StandbyObjects::new(cluster.clone(), &namespace, &name));
            SnapshotSource::of_cluster(cluster.clone(), options.clone(), objects)
        }
        (None, None) => SnapshotSource::of_files(loader.files.clone(), options.clone())?,
        (None, Some(_)) => bail!("--standby needs a cluster; leave out --from"),
    };
    let (host, shutdown_delay) = match certificate {
        Origin::ThrowAway => (IpAddr::from(Ipv4Addr::LOCALHOST), Duration::ZERO),
        _ => (Ipv6Addr::UNSPECIFIED.into(), Duration::from_secs(5)),
    };
    let listen = args.listen.unwrap_or((host, 8443).into());
    let admin_listen = args.admin_listen.unwrap_or((listen.ip(), 8080).into());
    let webhook = server::bind(listen, "--listen").await?;
    let mut invitation = String::new();
    if let (Origin::ThrowAway, Some(snapshot)) = (&certificate, state.snapshot()) {
        let line = curl_line(webhook.local_addr()?, &snapshot);
        invitation = format!("Serving with a throw-away certificate. Try:\n\n{line}\n\n");
    }
    let config = Config {
        webhook,
        admin: server::bind(admin_listen, "--admin-listen").await?,
        options,
        state,
        certificate,
        client_ca,
        dropped_log_lines: log.dropped.clone(),
        shutdown_delay: args.shutdown_delay.unwrap_or(shutdown_delay),
    };
    Box::pin(server::serve(config, || drop(Report::fine(invitation).print()))).await
}

/// A request for a plain pod, in a namespace that has a pool if there is one.
fn curl_line(address: SocketAddr, snapshot: &Snapshot) -> String {
    let is_ordinary = |listed: &PoolRef| !listed.pool.is_reserved();
    let with_pools = snapshot.namespaces.iter().filter(|(name, state)| {
        let mut listed = snapshot.policies_of(state).flat_map(|policy| &policy.pools);
        names::is_object_name(name) && listed.any(is_ordinary)
    });
    let namespace = with_pools.map(|(name, _)| name.as_str()).min().unwrap_or("default");
    let review = json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "1",
            "kind": {"group": "", "version": "v1", "kind": "Pod"},
            "operation": "CREATE",
            "namespace": namespace,
            "object": {"metadata": {"name": "web"}, "spec": {"containers": [{"name": "web", "image": "nginx"}]}},
        },
    });
    format!("curl -sk https://{address}/mutate -H 'content-type: application/json' -d '{review}'")
}
