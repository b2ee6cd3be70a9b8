//! Where kube reads a kubeconfig otherwise than kubectl does.

use std::{fs, path::PathBuf};

use anyhow::{Context, ensure};
use kube::config::{AuthInfo, Kubeconfig};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

/// Mends the context's cluster and user, and returns the cluster's own proxy. kube reports what else is missing.
pub fn read_as_kubectl(
    kubeconfig: &mut Kubeconfig,
    files: &[PathBuf],
    context: Option<&str>,
) -> anyhow::Result<Option<String>> {
    let named = kubeconfig
        .contexts
        .iter_mut()
        .find(|named| Some(&*named.name) == context);
    let Some(context) = named.and_then(|named| named.context.as_mut()) else {
        return Ok(None);
    };
    context.namespace.take_if(|name| name.is_empty());
    if let Some(name) = context.user.as_ref().filter(|name| !name.is_empty()) {
        let named = kubeconfig.auth_infos.iter_mut().find(|named| named.name == *name);
        let named = named.with_context(|| format!("its context names the user {name:?}, which it does not have"))?;
        if let Some(user) = &mut named.auth_info {
            *user = with_tidy_fields(user, files)?;
            trim_token_file(user)?;
            if let Some(token) = serde_json::to_value(&*user)?["token"].as_str() {
                ensure!(
                    is_token(token.trim()),
                    "the token of the user {name:?} has a character that no token has"
                );
                user.token = Some(token.trim().into());
            }
            ensure!(
                user.username.is_some() == user.password.is_some(),
                "the user {name:?} needs both a username and a password, or neither"
            );
        }
    }
    let named = kubeconfig
        .clusters
        .iter_mut()
        .find(|named| named.name == context.cluster);
    let Some(cluster) = named.and_then(|named| named.cluster.as_mut()) else {
        return Ok(None);
    };
    *cluster = with_tidy_fields(cluster, files)?;
    if let Some(server) = &cluster.server {
        let scheme = server.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        ensure!(
            matches!(scheme.as_deref(), Some("https" | "http")),
            "the server {server:?} needs a scheme: https:// or http://"
        );
    }
    Ok(cluster.proxy_url.clone())
}

/// kube has made an empty path into that of the file's folder.
fn with_tidy_fields<T: Serialize + DeserializeOwned>(entry: &T, files: &[PathBuf]) -> serde_json::Result<T> {
    let is_empty = |text: &str| text.is_empty() || files.iter().any(|file| file.with_file_name("").as_os_str() == text);
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(entry)?)?;
    fields.retain(|_, value| !value.as_str().is_some_and(is_empty));
    // kubectl takes base64 that is wrapped into lines.
    for (_, value) in fields.iter_mut().filter(|(name, _)| name.ends_with("-data")) {
        *value = value.as_str().map(|text| text.replace(['\r', '\n'], "")).into();
    }
    serde_json::from_value(fields.into())
}

/// Without one kubectl asks for a password, where kube would go on as nobody.
pub fn has_credential(user: &AuthInfo) -> bool {
    let texts = [
        &user.username,
        &user.token_file,
        &user.client_certificate,
        &user.client_certificate_data,
    ];
    texts.iter().any(|text| text.is_some())
        || user.token.is_some()
        || user.exec.is_some()
        || user.auth_provider.is_some()
}

/// kube panics at one that cannot be a header's value.
pub fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// kube reads a file again when it rotates, but does not trim it. So it keeps only the files that need no trimming.
fn trim_token_file(user: &mut AuthInfo) -> anyhow::Result<()> {
    let Some(file) = &user.token_file else {
        return Ok(());
    };
    match fs::read_to_string(file) {
        Ok(text) if !text.trim().is_empty() => user.token = (!is_token(&text)).then(|| text.trim().into()),
        Ok(_) => ensure!(user.token.is_some(), "the token file {file} is empty"),
        Err(error) => ensure!(user.token.is_some(), "the token file {file} cannot be read: {error}"),
    }
    Ok(())
}
