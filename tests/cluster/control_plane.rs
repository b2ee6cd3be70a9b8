//! A control plane of one test's own, and requests to it.

use std::{
    fs,
    net::TcpListener,
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicU32, Ordering},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    support::{
        codes, items,
        process::{Output, Process, command, run, usher_command},
        server::{Client, KeyPair, Response},
        text, wait_for, wait_until, yaml,
    },
    version::{MINOR, skip},
};

/// Each user's token is their name. The scheduler has Kubernetes' own role, the tenant none, and the others may do anything.
const USERS: &str = "\
admin,admin,1,system:masters
tenant,tenant,4
scheduler,system:kube-scheduler,5
manager,system:kube-controller-manager,2,system:masters
kubelet,system:node:plain,3,\"system:nodes,system:masters\"
";

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// A free port below the ephemeral range, so that no outgoing connection takes it meanwhile.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    wait_for("a free port", || {
        let port = 11_000 + (std::process::id() % 20 * 1000 + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000;
        TcpListener::bind(format!("127.0.0.1:{port}"))
            .ok()?
            .local_addr()
            .ok()
            .map(|address| address.port())
    })
}

/// These programs live briefly, and need a fifth less CPU time to start if they collect garbage less often.
fn go_command(program: &str) -> Command {
    let mut command = command(program);
    command.env("GOGC", "400");
    command
}

pub struct ControlPlane {
    controllers: Vec<Process>,
    api_server: Option<Process>,
    _etcd: Process,
    pub etcd_url: String,
    pub port: u16,
    api_flags: Vec<String>,
    pub client: Client,
    pub folder: TempDir,
}

impl ControlPlane {
    pub fn start(api_flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        KeyPair::new().write_to(folder.path());
        fs::write(folder.path().join("tokens.csv"), USERS).unwrap();
        let [etcd_url, peer_url] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let etcd = Process::start(command("etcd").current_dir(&folder).args([
            format!("--listen-client-urls={etcd_url}"),
            format!("--advertise-client-urls={etcd_url}"),
            format!("--listen-peer-urls={peer_url}"),
            "--unsafe-no-fsync".to_owned(),
        ]));
        let api_flags = api_flags.iter().map(|&flag| flag.to_owned()).collect();
        let (controllers, client) = (Vec::new(), Client::new());
        let mut plane = Self {
            controllers,
            api_server: None,
            _etcd: etcd,
            etcd_url,
            port: free_port(),
            api_flags,
            client,
            folder,
        };
        plane.start_api_server();
        plane
    }

    /// `None` before Kubernetes 1.34, which is reported as a skip.
    #[track_caller]
    pub fn with_mutating_policies() -> Option<Self> {
        match *MINOR {
            ..34 => {
                skip("standby.place, which needs MutatingAdmissionPolicy");
                None
            }
            34..36 => Some(Self::start(&[
                "--feature-gates=MutatingAdmissionPolicy=true",
                "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            ])),
            36.. => Some(Self::start(&[])),
        }
    }

    pub fn start_api_server(&mut self) {
        let flags = "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
            --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
            --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key --service-account-issuer=https://test \
            --service-cluster-ip-range=127.0.16.0/24 --allow-privileged --enable-admission-plugins=ExtendedResourceToleration \
            --disable-admission-plugins=ServiceAccount,TaintNodesByCondition";
        let addresses = [
            format!("--etcd-servers={}", self.etcd_url),
            format!("--secure-port={}", self.port),
        ];
        let mut api_server = Process::start(
            go_command("kube-apiserver")
                .current_dir(&self.folder)
                .args(flags.split_whitespace())
                .args(addresses)
                .args(&self.api_flags),
        );
        wait_until("the API server", || {
            assert_eq!(api_server.exit_code(), None);
            let url = format!("https://127.0.0.1:{}/readyz", self.port);
            self.client
                .send("GET", &url, &[("authorization", "Bearer admin")], "")
                .is_ok_and(|response| response.status == 200)
        });
        self.api_server = Some(api_server);
    }

    pub fn stop_api_server(&mut self) {
        self.api_server = None;
        self.client = Client::new();
    }

    fn start_component(&mut self, program: &str, token: &str, flags: &[&str]) {
        let mut component = go_command(program);
        component.args([
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
        ]);
        self.controllers.push(Process::start(
            component
                .arg("--kubeconfig")
                .arg(self.kubeconfig(token, self.port))
                .args(flags),
        ));
    }

    pub fn start_scheduler(&mut self) {
        self.start_component("kube-scheduler", "scheduler", &[]);
    }

    pub fn start_scheduler_named(&mut self, name: &str) {
        let config = json!({"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "profiles": [{"schedulerName": name}],
    "clientConnection": {"kubeconfig": self.kubeconfig("scheduler", self.port)}});
        let path = self.folder.path().join(name);
        fs::write(&path, config.to_string()).unwrap();
        self.start_component("kube-scheduler", "scheduler", &["--config", path.to_str().unwrap()]);
    }

    pub fn start_controllers(&mut self, flags: &[&str]) {
        // On 1.30, eviction needs an index that the node controller builds. These nodes send no
        // heartbeat, so that controller is told to be patient.
        let fixed = [
            "--controllers=daemonset,deployment,replicaset,taint-eviction-controller,nodelifecycle",
            "--node-startup-grace-period=1h",
            "--node-monitor-grace-period=1h",
        ];
        self.start_component("kube-controller-manager", "manager", &[&fixed, flags].concat());
    }

    pub fn kubeconfig(&self, token: &str, port: u16) -> PathBuf {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": format!("https://127.0.0.1:{port}"), "certificate-authority": self.folder.path().join("tls.crt")}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let mut file = tempfile::NamedTempFile::new_in(&self.folder).unwrap();
        serde_json::to_writer(&mut file, &config).unwrap();
        file.keep().unwrap().1
    }

    fn run(&self, mut program: Command, arguments: &str, input: &str) -> Output {
        program
            .env("KUBECONFIG", self.kubeconfig("admin", self.port))
            .env("HOME", self.folder.path());
        run(program.args(arguments.split_whitespace()), input)
    }

    pub fn kubectl(&self, arguments: &str, input: &str) -> Output {
        self.run(go_command("kubectl"), arguments, input)
    }

    pub fn helm(&self, arguments: &str) -> Output {
        self.run(go_command("helm"), arguments, "")
    }

    pub fn usher(&self, arguments: &str, input: &str) -> Output {
        self.run(usher_command(), arguments, input)
    }

    pub fn install_crds(&self) {
        self.kubectl("apply --server-side -f -", &self.usher("crds", "").stdout)
            .succeeded();
        self.wait_for_crds();
    }

    pub fn wait_for_crds(&self) {
        for plural in ["placementpools", "placementpolicies"] {
            wait_until("the CRDs", || {
                self.exists(&format!("/apis/kube-usher.io/v1alpha1/{plural}"))
            });
        }
        for crd in items(&self.get(CRDS)["items"]) {
            self.backdate(crd);
        }
    }

    /// In a CRD's first 5 seconds, the API server holds each creation of its kind for 2.
    fn backdate(&self, crd: &Value) {
        let path = format!("{CRDS}/{}", text(&crd["metadata"]["name"]));
        let mut conditions = wait_for("the CRD to be established", || {
            let conditions = self.get(&path)["status"]["conditions"].take();
            let is_established = items(&conditions)
                .iter()
                .any(|one| one["type"] == "Established" && one["status"] == "True");
            is_established.then_some(conditions)
        });
        for condition in conditions.as_array_mut().unwrap() {
            condition["lastTransitionTime"] = json!("2020-01-01T00:00:00Z");
        }
        let change = json!({"status": {"conditions": conditions}});
        self.request("admin", "PATCH", &format!("{path}/status"), &change)
            .accepted();
    }

    /// A CRD that takes any object of its kind.
    pub fn add_crd(&self, group: &str, version: &str, kind: &str, scope: &str) {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let crd = self.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("{plural}.{group}")},
            "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema}]},
        }));
        wait_until("the CRD", || {
            self.exists(&format!("/apis/{group}/{version}/{plural}"))
                && self.exists(&format!("/apis/{group}/{version}"))
        });
        self.backdate(&crd);
    }

    /// Claims are stable from Kubernetes 1.34.
    pub fn has_claims(&self) -> bool {
        self.exists("/apis/resource.k8s.io/v1")
    }

    /// Whether this part of a test must be left out for want of claims, which is reported as a skip.
    #[track_caller]
    pub fn skips_claims(&self, part: &str) -> bool {
        let has_claims = self.has_claims();
        if !has_claims {
            skip(&format!("{part}, which needs DRA claims"));
        }
        !has_claims
    }

    pub fn request(&self, token: &str, method: &str, path: &str, body: &Value) -> Response {
        let content_type = match (method, body) {
            ("PATCH", Value::Array(_)) => "application/json-patch+json",
            ("PATCH", _) => "application/merge-patch+json",
            _ => "application/json",
        };
        let headers = [
            ("authorization", &*format!("Bearer {token}")),
            ("content-type", content_type),
        ];
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        self.client
            .send(
                method,
                &format!("https://127.0.0.1:{}{path}", self.port),
                &headers,
                &body,
            )
            .unwrap()
    }

    pub fn try_create(&self, object: &Value) -> Response {
        self.request(
            "admin",
            "POST",
            &format!("{}?fieldValidation=Strict", collection_of(object)),
            object,
        )
    }

    pub fn dry_run(&self, object: &Value) -> Response {
        self.request(
            "admin",
            "POST",
            &format!("{}?dryRun=All&fieldValidation=Strict", collection_of(object)),
            object,
        )
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        self.try_create(object).accepted()
    }

    /// Creates a node with room for many pods, unless it says how much it has.
    pub fn create_node(&self, node: &Value) {
        let mut node = node.clone();
        if node["status"].is_null() {
            node["status"] = yaml(
                "allocatable: {cpu: '64', memory: 64Gi, pods: '2000', nvidia.com/gpu: '64', nvidia.com/mig-1g.5gb: '8'}",
            );
        }
        self.create(&node);
    }

    pub fn create_namespace(&self, name: &str, annotations: &Value) {
        self.create(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": annotations}}),
        );
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.request("admin", "GET", path, &Value::Null).accepted()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.request("admin", "GET", path, &Value::Null).status == 200
    }

    pub fn patch(&self, path: &str, change: &str) -> Response {
        self.request("admin", "PATCH", path, &yaml(change))
    }

    pub fn delete(&self, path: &str) -> Response {
        self.request("admin", "DELETE", path, &json!({"gracePeriodSeconds": 0}))
    }

    pub fn pods(&self, namespace: &str) -> Vec<Value> {
        items(&self.get(&format!("/api/v1/namespaces/{namespace}/pods"))["items"]).to_vec()
    }

    /// Waits for the scheduler's word: the pod's node, or `None` if it found none.
    pub fn scheduled(&self, pod: &Value) -> Option<String> {
        wait_for("the scheduler", || {
            let pod = self.get(&path_of(pod));
            let is_unschedulable = items(&pod["status"]["conditions"])
                .iter()
                .any(|condition| condition["reason"] == "Unschedulable");
            let node = pod["spec"]["nodeName"].as_str().map(str::to_owned);
            (node.is_some() || is_unschedulable).then_some(node)
        })
    }
}

pub fn collection_of(object: &Value) -> String {
    let (version, kind) = (text(&object["apiVersion"]), text(&object["kind"]).to_lowercase());
    let plural = kind.strip_suffix('y').map_or_else(
        || format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" }),
        |stem| format!("{stem}ies"),
    );
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .map(|name| format!("namespaces/{name}/"))
        .unwrap_or_default();
    format!(
        "/{}/{version}/{namespace}{plural}",
        if version == "v1" { "api" } else { "apis" }
    )
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), text(&object["metadata"]["name"]))
}

impl Response {
    #[track_caller]
    pub fn accepted(&self) -> Value {
        assert!(self.status < 300, "{}", self.body);
        self.json()
    }

    /// The codes of Usher's denial; none for any other answer.
    pub fn codes(&self) -> Vec<String> {
        let status = self.json();
        codes(if [403, 503].contains(&self.status) {
            text(&status["message"])
        } else {
            ""
        })
        .into_iter()
        .map(str::to_owned)
        .collect()
    }

    #[track_caller]
    pub fn denied(&self, code: &str) {
        assert!(
            self.codes().iter().any(|found| found == code),
            "{code} is not in: {}",
            self.body
        );
    }
}
