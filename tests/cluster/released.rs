//! What was released keeps working: stored objects, metrics and the CA Secret.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    control_plane::{ControlPlane, collection_of, path_of},
    installed::{Installed, MUTATING, NAMESPACE, POLICIES},
    support::{
        pod,
        released::{assert_kept, first_loss, read, rows},
        text, wait_until, yaml,
    },
};

/// Creates the released objects of these kinds, as their authors would have sent them.
fn restore(cluster: &Installed, file: &str, kinds: &[&str]) -> Vec<Value> {
    let mut objects = rows(file);
    objects.retain(|object| kinds.contains(&text(&object["kind"])));
    for object in &mut objects {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|field, _| ["name", "namespace", "labels", "annotations"].contains(&field.as_str()));
        cluster.create(object);
    }
    objects
}

/// Each series without its value, and each metric's type.
fn series(page: &str) -> BTreeSet<&str> {
    let samples = page
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| Some(line.rsplit_once(' ')?.0));
    samples
        .chain(page.lines().filter(|line| line.starts_with("# TYPE")))
        .collect()
}

#[test]
fn stored_pools_and_policies_open_whole_and_get_the_same_status_and_metrics() {
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), "--set namespaceAnnotations=true");
    restore(&cluster, "state.json", &["Namespace", "Node", "PriorityClass"]);
    cluster.start_usher();
    for mut released in restore(&cluster, "state.json", &["PlacementPool", "PlacementPolicy"]) {
        let path = path_of(&released);
        assert_eq!(cluster.get(&path)["spec"], released["spec"]);
        let stored_status = json!({"status": released["status"]});
        for condition in released["status"]["conditions"].as_array_mut().unwrap() {
            condition.as_object_mut().unwrap().remove("lastTransitionTime");
        }
        wait_until(&format!("the status of {path}"), || {
            first_loss(&released["status"], &cluster.get(&path)["status"], "", false).is_none()
        });
        let restored = cluster.patch(
            &format!("{path}/status?fieldValidation=Strict"),
            &stored_status.to_string(),
        );
        assert_eq!(restored.accepted()["status"], stored_status["status"]);
    }
    assert_eq!(
        cluster.get(&format!("{POLICIES}/shop"))["status"]["matchedNamespaces"],
        1
    );

    let placed = rows("state.json")
        .into_iter()
        .find(|object| object["metadata"]["name"] == "placed")
        .unwrap();
    let again = cluster.dry_run(&pod("shop", "placed", "{nodeName: shop}")).accepted();
    assert_kept(&placed["spec"], &again["spec"]);
    let readable = |pod: &serde_json::Value| {
        let mut annotations = pod["metadata"]["annotations"].clone();
        annotations["kube-usher.io/added"] = serde_json::from_str(text(&annotations["kube-usher.io/added"])).unwrap();
        annotations
    };
    assert_kept(&readable(&placed), &readable(&again));
    cluster
        .dry_run(&pod("open", "p", "tolerations: [{operator: Exists}]"))
        .denied("pool-not-granted");

    let (released, today) = (read("metrics.txt"), cluster.server().get("/metrics").body);
    assert_eq!(
        series(&released).difference(&series(&today)).collect::<Vec<_>>(),
        [&""; 0]
    );
}

#[test]
fn what_the_last_release_stored_opens_whole_and_its_published_objects_are_accepted_and_rewritten() {
    const STATE: &str = "36e2baf/state.json";
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    restore(&cluster, STATE, &["Namespace", "Node", "PriorityClass"]);
    for mut published in rows(STATE)
        .into_iter()
        .filter(|object| object["kind"] == "NamespacePlacement")
    {
        published["metadata"] = json!({"name": "usher", "namespace": published["metadata"]["namespace"]});
        let path = format!(
            "{}?fieldManager=usher&fieldValidation=Strict",
            collection_of(&published)
        );
        wait_until("the CRD", || cluster.exists(&collection_of(&published)));
        assert_eq!(
            cluster.request("admin", "POST", &path, &published).accepted()["spec"],
            published["spec"]
        );
    }
    cluster.start_usher();
    for released in restore(&cluster, STATE, &["PlacementPool", "PlacementPolicy"]) {
        let path = path_of(&released);
        assert_eq!(cluster.get(&path)["spec"], released["spec"]);
        wait_until(&format!("{path} to be ready"), || {
            cluster.get(&path)["status"]["conditions"][0]["status"] == "True"
        });
    }
    cluster.wait_until_placed_on("red", &["red"]);
    cluster.wait_for_standby();
}

#[test]
fn a_ca_secret_in_mid_rotation_is_read_and_left_as_it_is() {
    let cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    let (mut data, mut bundle) = (json!({}), String::new());
    for prefix in ["ca", "previous"] {
        let (key, mut params) = (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::default());
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, prefix);
        let certificate = params.self_signed(&key).unwrap().pem();
        bundle += &certificate;
        // The sample holds no private key, only what kind of PEM block was under each name.
        for (name, label) in yaml(&read("ca-secret.json")).as_object().unwrap() {
            let pem = [certificate.clone(), key.serialize_pem()]
                .into_iter()
                .find(|pem| pem.contains(text(label)));
            if name.starts_with(prefix) {
                data[name] = json!(STANDARD.encode(pem.unwrap()));
            }
        }
    }
    let secret = format!("/api/v1/namespaces/{NAMESPACE}/secrets/usher-ca");
    cluster.patch(&secret, &json!({"data": data}).to_string()).accepted();

    let replica = cluster.replica("127.0.0.1:0");
    replica.wait_until_ready();
    assert_eq!(
        cluster.get(MUTATING)["webhooks"][0]["clientConfig"]["caBundle"],
        STANDARD.encode(&bundle)
    );
    assert!(replica.connect(&bundle).is_some());
    assert_eq!(cluster.get(&secret)["data"], data);
}
