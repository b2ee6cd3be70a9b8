//! Watches and listings that fail in ways that a real API server cannot be made to.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, Weak},
};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{
    review::{Answer, Review},
    support::{
        pod,
        process::file_with,
        resource,
        server::{KeyPair, Server},
        wait_until,
    },
};

/// What the stand-in API server lists. It ends each watch at once, with no event.
#[derive(Default)]
struct Stored {
    policies: Vec<Value>,
    fails_after_one_page: bool,
    namespace_listings: usize,
}

impl Stored {
    fn answer(&mut self, path: &str) -> (u16, String) {
        let list = |items: Value, next| json!({"metadata": {"continue": next}, "items": items}).to_string();
        if path.contains("watch=true") {
            (200, String::new())
        } else if path.contains("continue=more") {
            (500, String::new())
        } else if path.contains("/placementpolicies?") {
            (
                200,
                list(
                    json!(self.policies),
                    if self.fails_after_one_page { "more" } else { "" },
                ),
            )
        } else if path.contains("/namespaces?") {
            self.namespace_listings += 1;
            (200, list(json!([{"metadata": {"name": "shop"}}]), ""))
        } else {
            (200, list(json!([]), ""))
        }
    }
}

fn serve_one(mut stream: &TcpStream, stored: &Mutex<Stored>) -> Option<()> {
    let head: Vec<_> = BufReader::new(stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let (status, body) = stored.lock().unwrap().answer(head.first()?);
    write!(
        stream,
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .ok()
}

struct Setting {
    stored: Arc<Mutex<Stored>>,
    server: Server,
    _files: (NamedTempFile, tempfile::TempDir),
}

impl Setting {
    fn with(policy: Value) -> Self {
        let stored = Arc::new(Mutex::new(Stored {
            policies: vec![policy],
            ..Stored::default()
        }));
        let (listener, shared) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::downgrade(&stored));
        let kubeconfig = file_with(format!(
            "{{current-context: c, contexts: [{{name: c, context: {{cluster: c}}}}], \
              clusters: [{{name: c, cluster: {{server: 'http://{}'}}}}]}}",
            listener.local_addr().unwrap()
        ));
        std::thread::spawn(move || {
            while let (Ok((stream, _)), Some(stored)) = (listener.accept(), Weak::upgrade(&shared)) {
                std::thread::spawn(move || serve_one(&stream, &stored));
            }
        });
        let folder = tempfile::TempDir::new().unwrap();
        let [certificate, key] = KeyPair::new()
            .write_to(folder.path())
            .map(|path| path.display().to_string());
        let kubeconfig_path = kubeconfig.path().display();
        let server = Server::with_flags(&format!(
            "--tls-cert {certificate} --tls-key {key} --kubeconfig {kubeconfig_path}"
        ));
        server.wait_until_ready();
        Self {
            stored,
            server,
            _files: (kubeconfig, folder),
        }
    }

    /// The codes that a pod with a keyless toleration meets.
    fn codes(&self) -> String {
        let review = Review::create(&pod("shop", "p", "tolerations: [{operator: Exists}]")).body();
        Answer::read(self.server.post("/validate", &review).body.as_bytes())
            .codes()
            .join(",")
    }
}

fn policy(uid: &str, spec: &str) -> Value {
    let mut policy = resource(&format!("Policy shop {spec}"));
    policy["metadata"] = json!({"name": "shop", "uid": uid, "resourceVersion": "1"});
    policy
}

const EXEMPTION: &str = "{exempt: true, match: {namespaces: [shop]}}";

#[test]
fn a_watch_that_ends_early_leads_to_a_new_listing() {
    let setting = Setting::with(policy("1", EXEMPTION));
    assert_eq!(setting.codes(), "");
    setting.stored.lock().unwrap().policies = vec![policy("1", "{}")];
    wait_until("the restored policy", || setting.codes() == "broad-toleration");
}

#[test]
fn an_unreadable_policy_does_not_inherit_from_a_deleted_namesake() {
    let setting = Setting::with(policy("1", EXEMPTION));
    setting.stored.lock().unwrap().policies = vec![policy("2", "{pools: 7}")];
    wait_until("it to fail closed", || setting.codes().contains("invalid-policy"));
}

#[test]
fn half_a_listing_of_policies_takes_no_effect() {
    let setting = Setting::with(policy("1", "{}"));
    let mut stored = setting.stored.lock().unwrap();
    (stored.policies, stored.fails_after_one_page) = (vec![policy("1", EXEMPTION)], true);
    drop(stored);
    wait_until("the listing to fail", || {
        setting.server.process.log().contains("answered 500")
    });
    // Each listing of namespaces publishes the state, and the second begins after the first has.
    let listings = || setting.stored.lock().unwrap().namespace_listings;
    let before = listings();
    wait_until("the state to be published", || listings() >= before + 2);
    assert_eq!(setting.codes(), "broad-toleration");
}
