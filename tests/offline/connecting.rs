//! Kubeconfigs, proxies, and an API server that throttles or lets a listing expire.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener},
    path::Path,
    sync::mpsc,
    thread,
};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::process::{Output, file_with, run, usher_command};

/// Answers each request by its target.
fn api_server(mut answer: impl FnMut(&str) -> (u16, Value) + Send + 'static) -> SocketAddr {
    server(move |head| answer(head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default()))
}

/// Answers each request by the lines of its head, on a connection of its own.
fn server(mut answer: impl FnMut(&[String]) -> (u16, Value) + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, body) = answer(&head);
            let _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\nconnection: close\r\nretry-after: 4\r\n\r\n{body}"
            );
        }
    });
    address
}

fn empty_list(_: &str) -> (u16, Value) {
    (200, json!({"metadata": {}, "items": []}))
}

fn kubeconfig(cluster: &Value, user: &Value) -> NamedTempFile {
    file_with(json!({"current-context": "c", "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}]}).to_string())
}

fn of_server(address: SocketAddr) -> NamedTempFile {
    kubeconfig(&json!({"server": format!("http://{address}")}), &json!({}))
}

fn audit(kubeconfig: impl AsRef<Path>, environment: &[(&str, &str)]) -> Output {
    let mut command = usher_command();
    run(
        command
            .arg("audit")
            .env("KUBECONFIG", kubeconfig.as_ref())
            .envs(environment.iter().copied()),
        "",
    )
}

#[test]
fn a_missing_file_in_a_list_is_passed_over_and_loopback_takes_no_proxy() {
    let (file, proxy) = (of_server(api_server(empty_list)), api_server(|_| (502, json!({}))));
    audit(format!("/nonexistent::{}", file.path().display()), &[]).succeeded();
    let proxy = format!("http://{proxy}");
    audit(&file, &[("HTTPS_PROXY", &proxy), ("NO_PROXY", "")]).succeeded();
    audit(&file, &[("HTTPS_PROXY", &proxy), ("NO_PROXY", "a,")]).could_not_run(&["NO_PROXY", "empty entry"]);
}

#[test]
fn a_clusters_own_proxy_is_used_whatever_no_proxy_says() {
    for (scheme, first_byte) in [("http", b'C'), ("socks5", 5)] {
        let (proxy, (sender, receiver)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let cluster = json!({"server": format!("http://{}", api_server(empty_list)), "proxy-url": format!("{scheme}://{}", proxy.local_addr().unwrap())});
        thread::spawn(move || {
            let (mut stream, mut first) = (proxy.accept().unwrap().0, [0]);
            stream.read_exact(&mut first).unwrap();
            sender.send(first[0])
        });
        audit(kubeconfig(&cluster, &json!({})), &[]).could_not_run(&["cannot reach"]);
        assert_eq!(receiver.recv(), Ok(first_byte));
    }
}

#[test]
fn a_broken_kubeconfig_is_an_error_even_inside_a_pod() {
    let address = api_server(empty_list);
    let port = address.port().to_string();
    let in_pod = [
        ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
        ("KUBERNETES_SERVICE_PORT", &port),
    ];
    for content in ["clusters: [", "current-context: gone"] {
        audit(file_with(content), &in_pod).could_not_run(&["the kubeconfig cannot be used"]);
    }
    audit("/nonexistent", &in_pod).could_not_run(&["there is no file /nonexistent"]);
    let user = json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "no-such-login"}});
    audit(kubeconfig(&json!({"server": format!("http://{address}")}), &user), &[])
        .could_not_run(&["plugin \"no-such-login\""]);
}

#[test]
fn a_lasting_429_is_called_that() {
    let address = api_server(|_| (429, json!({"kind": "Status", "code": 429, "message": "slow down"})));
    audit(of_server(address), &[]).could_not_run(&["429, too many requests"]);
}

#[test]
fn a_listing_that_expires_starts_again_a_few_times() {
    let expiring = |mut expiries: usize| {
        of_server(api_server(move |target| match target {
            _ if !target.contains("/nodes") => empty_list(target),
            _ if !target.contains("continue=") => (
                200,
                json!({"metadata": {"continue": "next"}, "items": [{"metadata": {"name": "a"}}]}),
            ),
            _ if expiries == 0 => (200, json!({"metadata": {}, "items": [{"metadata": {"name": "b"}}]})),
            _ => {
                expiries -= 1;
                (
                    410,
                    json!({"kind": "Status", "code": 410, "reason": "Expired", "message": "too old"}),
                )
            }
        }))
    };
    assert!(audit(expiring(2), &[]).succeeded().stdout.contains("2 nodes"));
    audit(expiring(3), &[]).could_not_run(&["expired 3 times"]);
}

#[test]
fn credentials_are_read_as_kubectl_reads_them_and_never_dropped() {
    let address = server(|head| {
        assert!(
            head.iter().any(|line| line == "authorization: Bearer right"),
            "{head:?}"
        );
        empty_list("")
    });
    let cluster = json!({"server": format!("http://{address}"), "certificate-authority": "", "certificate-authority-data": "", "proxy-url": "", "tls-server-name": ""});
    let [ended, bare, empty] = ["right\r\n", "right", "\n"].map(file_with);
    for user in [
        json!({"tokenFile": ended.path()}),
        json!({"token": "right\n"}),
        json!({"tokenFile": bare.path(), "token": ""}),
        json!({"tokenFile": bare.path(), "token": "old"}),
        json!({"token": "right", "tokenFile": "", "username": "", "password": "", "as": ""}),
        json!({"token": "right", "client-certificate": "", "client-key": "", "client-certificate-data": "", "client-key-data": ""}),
    ] {
        audit(kubeconfig(&cluster, &user), &[]).succeeded();
    }
    for (user, cause) in [
        (json!({"tokenFile": empty.path()}), "is empty"),
        (json!({"tokenFile": "/nonexistent"}), "cannot be read"),
        (json!({"username": "u"}), "password"),
        (json!({"token": "a\nb"}), "character"),
        (json!({"tokenFile": "/nonexistent/"}), "cannot be read"),
        (
            json!({"client-certificate": "/nonexistent", "client-key": "/nonexistent"}),
            "certificate",
        ),
        (json!({"client-key-data": "AAAA"}), "certificate"),
    ] {
        audit(kubeconfig(&cluster, &user), &[]).could_not_run(&["kubeconfig cannot be used", cause]);
    }
    let renamed = std::fs::read_to_string(kubeconfig(&cluster, &json!({})))
        .unwrap()
        .replace(r#""name":"u""#, r#""name":"v""#);
    audit(file_with(renamed), &[]).could_not_run(&["names the user"]);
}

#[test]
fn a_plugin_that_gives_no_credential_sends_no_request() {
    let (sender, requests) = mpsc::channel();
    let address = server(move |head| {
        sender.send(head.to_vec()).unwrap();
        empty_list("")
    });
    let with_status = |status: Value| {
        let version = "client.authentication.k8s.io/v1";
        let answer = json!({"apiVersion": version, "kind": "ExecCredential", "status": status});
        let user = json!({"exec": {"apiVersion": version, "command": "echo", "args": [answer.to_string()], "interactiveMode": "Never"}});
        audit(kubeconfig(&json!({"server": format!("http://{address}")}), &user), &[])
    };
    for status in [
        json!({}),
        json!({"token": ""}),
        json!({"token": "right\n"}),
        json!({"clientCertificateData": "half"}),
    ] {
        with_status(status).could_not_run(&["\"echo\" gave neither"]);
    }
    assert_eq!(requests.try_iter().count(), 0);
    with_status(json!({"token": "right"})).succeeded();
    assert!(
        requests
            .recv()
            .unwrap()
            .contains(&"authorization: Bearer right".to_owned())
    );

    let made = rcgen::generate_simple_self_signed(["user".to_owned()]).unwrap();
    with_status(json!({"clientCertificateData": made.cert.pem(), "clientKeyData": made.signing_key.serialize_pem()}))
        .succeeded();
}

#[test]
fn an_error_quotes_no_credential() {
    let cluster = json!({"server": format!("http://{}", api_server(empty_list))});
    let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "echo", "args": ["{status: {token: hush, a: ["]});
    for user in [json!({"token": "hush", "exec": 1}), json!({"exec": plugin})] {
        let output = audit(kubeconfig(&cluster, &user), &[]);
        assert!(!output.stderr.contains("hush"), "{}", output.stderr);
        output.could_not_run(&["line 1"]);
    }
    let failing = json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "interactiveMode": "Never",
        "args": ["-c", "echo hush; echo expired >&2; exit 1"]}});
    let proxied = json!({"server": cluster["server"], "proxy-url": "ftp://user:hush@127.0.0.1:1"});
    for (cluster, user, words) in [(&cluster, failing, "expired"), (&proxied, json!({}), "socks5://")] {
        let output = audit(kubeconfig(cluster, &user), &[]);
        assert!(!output.stderr.contains("hush"), "{}", output.stderr);
        output.could_not_run(&[words]);
    }
}

#[test]
fn a_server_or_proxy_with_no_scheme_is_a_plain_error() {
    for cluster in [
        json!({"server": "127.0.0.1:1"}),
        json!({"server": "localhost"}),
        json!({"server": "https://"}),
        json!({"server": ""}),
        json!({"server": "http://127.0.0.1:1", "proxy-url": "127.0.0.1:1"}),
    ] {
        let output = audit(kubeconfig(&cluster, &json!({})), &[]);
        assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
        output.could_not_run(&["kubeconfig cannot be used"]);
    }
}

#[test]
fn a_context_with_no_credential_sends_no_request_over_tls() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let cluster = json!({"server": format!("https://{}", listener.local_addr().unwrap())});
    for user in [
        json!({}),
        json!(null),
        json!({"token": ""}),
        json!({"token-file": "misspelt"}),
    ] {
        audit(kubeconfig(&cluster, &user), &[]).could_not_run(&["no user with a token"]);
    }
    assert!(listener.accept().is_err());
}

#[test]
fn an_empty_current_context_yields_to_a_later_files() {
    let (first, second) = (file_with("current-context: ''"), of_server(api_server(empty_list)));
    audit(format!("{}:{}", first.path().display(), second.path().display()), &[]).succeeded();
}

#[test]
fn base64_may_be_wrapped_into_lines() {
    let made = rcgen::generate_simple_self_signed(["user".to_owned()]).unwrap();
    let wrapped = |pem: String| {
        let encoded = json!(k8s_openapi::ByteString(pem.into_bytes()));
        let (start, end) = encoded.as_str().unwrap().split_at(64);
        format!("{start}\n{end}\r\n")
    };
    let cluster = json!({"server": format!("http://{}", api_server(empty_list)), "certificate-authority-data": wrapped(made.cert.pem())});
    let user = json!({"client-certificate-data": wrapped(made.cert.pem()), "client-key-data": wrapped(made.signing_key.serialize_pem())});
    audit(kubeconfig(&cluster, &user), &[]).succeeded();
}
