//! Tries a credential plugin before kube does, since kube goes on with no credential and panics at a malformed token.

use std::process::{Command, Stdio};

use kube::config::{ExecConfig, ExecInteractiveMode};
use serde_json::{Value, json};

use super::kubeconfig::is_token;

/// kube reports a plugin that fails, or whose answer cannot be read.
pub fn gives_no_credential(plugin: &ExecConfig) -> bool {
    answer_of(plugin).is_some_and(|answer| {
        let field = |name| answer["status"][name].as_str().unwrap_or_default();
        (field("clientCertificateData").is_empty() || field("clientKeyData").is_empty()) && !is_token(field("token"))
    })
}

fn answer_of(plugin: &ExecConfig) -> Option<Value> {
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never);
    let mut request =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
    if plugin.provide_cluster_info {
        request["spec"]["cluster"] = json!(plugin.cluster);
    }
    let variables = plugin.env.iter().flatten();
    let mut command = Command::new(plugin.command.as_ref()?);
    command
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|one| one.get("name").zip(one.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string());
    if is_interactive {
        command.stdin(Stdio::inherit()).stderr(Stdio::inherit());
    }
    let output = command.output().ok().filter(|output| output.status.success())?;
    serde_saphyr::from_slice(&output.stdout).ok()
}
