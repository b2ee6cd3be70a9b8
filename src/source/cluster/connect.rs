//! From a kubeconfig, or the pod's own service account, to a client.

use std::{
    env,
    error::Error,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use kube::{
    Client, Config,
    client::AuthError,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};

use super::{kubeconfig, plugin};
use crate::text::printable;

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("no cluster is configured ({0}); pass --kubeconfig or --context, or read files with --from")]
    Unconfigured(String),
    #[error("the kubeconfig cannot be used ({0}); fix it, or pass another --kubeconfig or --context")]
    BadKubeconfig(String),
    #[error("NO_PROXY cannot be read ({0}); remove any empty entry, such as after a last comma")]
    BadNoProxy(String),
    #[error("the kubeconfig's credential plugin {0:?} cannot be run ({1}); install it, or put it on PATH")]
    NoPlugin(String, String),
    #[error("the kubeconfig's credential plugin {0:?} failed ({1}); log in again")]
    PluginFailed(String, String),
    #[error(
        "the kubeconfig's client certificate is of X.509 version 1, which Usher cannot use; issue it again with an \
         extension, as with `openssl x509 -req -extfile`"
    )]
    OldCertificate,
    #[error(
        "the kubeconfig's credential plugin {0:?} gave neither a certificate nor a token that can be sent; log in again"
    )]
    NoCredential(String),
}

impl From<KubeconfigError> for ConnectError {
    fn from(error: KubeconfigError) -> Self {
        match error {
            KubeconfigError::ParseNoProxy(cause) => Self::BadNoProxy(causes(&cause)),
            other => Self::BadKubeconfig(causes(&other)),
        }
    }
}

/// A parser's further lines quote the text, which holds credentials.
fn causes(error: &(dyn Error + 'static)) -> String {
    let first_line = |error: &dyn Error| error.to_string().lines().next().unwrap_or_default().to_owned();
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let (own, root) = (first_line(error), first_line(chain.last().unwrap_or(error)));
    printable(&if own.contains(&root) {
        own
    } else {
        format!("{own}: {root}")
    })
}

pub async fn config(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Config, ConnectError> {
    let listed: Vec<_> = env::var_os("KUBECONFIG")
        .iter()
        .flat_map(env::split_paths)
        .filter(|path| path != "")
        .collect();
    let is_named = kubeconfig.is_some() || context.is_some() || !listed.is_empty();
    let mut files = match kubeconfig {
        Some(file) => vec![file.to_owned()],
        None if listed.is_empty() => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
        None => listed,
    };
    let absent = format!(
        "there is no file {}",
        files
            .first()
            .map_or(Path::new("~/.kube/config"), PathBuf::as_path)
            .display()
    );
    // kubectl passes over the files of a list that do not exist.
    files.retain(|file| file.try_exists().unwrap_or(true));
    let mut config = match files.as_slice() {
        [] if is_named => return Err(ConnectError::Unconfigured(printable(&absent))),
        [] => Config::incluster().map_err(|_| ConnectError::Unconfigured(printable(&absent)))?,
        files => of_files(files, context).await?,
    };
    config.connect_timeout = Some(CONNECT_DEADLINE);
    Ok(config)
}

pub fn client(config: Config) -> Result<Client, ConnectError> {
    let plugin = config.auth_info.exec.as_ref().and_then(|exec| exec.command.clone());
    if config.auth_info.exec.as_ref().is_some_and(plugin::gives_no_credential) {
        return Err(ConnectError::NoCredential(plugin.unwrap_or_default()));
    }
    Client::try_from(config).map_err(|error| match (error, plugin) {
        (kube::Error::Auth(AuthError::AuthExecStart(cause)), Some(plugin)) => {
            ConnectError::NoPlugin(plugin, causes(&cause))
        }
        (kube::Error::Auth(AuthError::AuthExecRun { cmd, out }), _) => {
            let said = printable(String::from_utf8_lossy(&out.stderr).trim());
            ConnectError::PluginFailed(cmd, format!("{} {said}", out.status).trim().to_owned())
        }
        // These would quote the proxy's password.
        (kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. }, _) => {
            ConnectError::BadKubeconfig(
                "its proxy-url, or HTTPS_PROXY, needs the scheme http://, https:// or socks5://".to_owned(),
            )
        }
        (other, _) if causes(&other).contains("UnsupportedCertVersion") => ConnectError::OldCertificate,
        (other, _) => ConnectError::BadKubeconfig(causes(&other)),
    })
}

async fn of_files(files: &[PathBuf], context: Option<&str>) -> Result<Config, ConnectError> {
    let mut merged = files.iter().try_fold(Kubeconfig::default(), |merged, file| {
        let mut next = Kubeconfig::read_from(file)?;
        // kubectl writes an empty one, which leaves the choice to a later file.
        next.current_context.take_if(|name| name.is_empty());
        merged.merge(next)
    })?;
    let options = KubeConfigOptions {
        context: context.map(str::to_owned).or(merged.current_context.clone()),
        ..KubeConfigOptions::default()
    };
    let own_proxy = kubeconfig::read_as_kubectl(&mut merged, files, options.context.as_deref())
        .map_err(|cause| ConnectError::BadKubeconfig(causes(&*cause)))?;
    let mut config = Config::from_custom_kubeconfig(merged, &options).await?;
    if config.cluster_url.scheme_str() == Some("https") && !kubeconfig::has_credential(&config.auth_info) {
        let cause = "its context has no user with a token, certificate, password or plugin";
        return Err(ConnectError::BadKubeconfig(cause.to_owned()));
    }
    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    // As in kubectl, NO_PROXY does not lift a cluster's own proxy, and HTTPS_PROXY is never for loopback.
    if let Some(proxy) = own_proxy {
        config.proxy_url = Some(proxy.parse().map_err(KubeconfigError::ParseProxyUrl)?);
    } else if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
        config.proxy_url = None;
    }
    Ok(config)
}
