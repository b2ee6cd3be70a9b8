//! Waiting for standby, and taking Usher down.

use std::{thread, time::Duration};

use serde_json::{Value, json};

use crate::{
    control_plane::{ControlPlane, collection_of},
    installed::Installed,
    support::{items, pod, server::Response, text, universe::pin_as_daemon, wait_for, wait_until, yaml},
};

pub const SEEN: &str = "kube-usher.io/seen";
pub const DOWN: &str = "usher-down";
pub const BINDING: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/usher-standby";
pub const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/usher-system/leases/usher";
pub const PLACE: &str = "--set standby.place=true";

pub fn placement_in(namespace: &str) -> String {
    format!("/apis/kube-usher.io/v1alpha1/namespaces/{namespace}/namespaceplacements/usher")
}

/// A pod of `unmanaged` that tolerates another team's pool.
pub fn intruder() -> Value {
    pod(
        "unmanaged",
        "intruder",
        "tolerations: [{key: dedicated, value: team-a}]",
    )
}

/// An admitted pod as its owner would submit it again, without Usher's label.
pub fn resubmitted(admitted: &Value) -> Value {
    let mut pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": admitted["metadata"], "spec": admitted["spec"]});
    let metadata = pod["metadata"].as_object_mut().unwrap();
    metadata.retain(|field, _| ["name", "namespace", "labels", "annotations", "ownerReferences"].contains(&&**field));
    metadata["labels"].as_object_mut().unwrap().remove(SEEN);
    pod
}

/// The pod as the DaemonSet controller makes it for a node.
pub fn of_daemon_set(mut pod: Value, node: &str) -> Value {
    pod["metadata"]["ownerReferences"] = yaml("[{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: '1'}]");
    pin_as_daemon(&mut pod, node);
    pod
}

/// Pauses longer at each call. Polling `usher status` without a pause takes a whole core from other tests.
fn paced() -> impl FnMut() {
    let mut pause = Duration::ZERO;
    move || {
        thread::sleep(pause);
        pause = (pause + Duration::from_millis(100)).min(Duration::from_secs(1));
    }
}

impl Installed {
    /// The example cluster, with standby ready.
    pub fn standing_by(plane: ControlPlane, helm_flags: &str) -> Self {
        let mut cluster = Self::chart_only(plane, helm_flags);
        cluster.add_example();
        cluster.start_usher();
        cluster.wait_for_standby();
        cluster
    }

    pub fn wait_for_standby(&self) {
        wait_until("the binding", || self.exists(BINDING));
        let mut pace = paced();
        wait_until("`usher status` to be content", || {
            pace();
            self.usher("status", "").code == 0
        });
    }

    /// Starts a replica if the last was killed, and waits for standby.
    pub fn revive_usher(&mut self) {
        if self.server.is_none() {
            // It would otherwise wait for the killed one's Lease to run out.
            self.delete(LEASE);
            self.start_usher();
        }
        self.wait_for_standby();
    }

    /// Kills the replica, and waits until the API server decides by itself.
    pub fn kill_usher(&mut self) {
        self.server = None;
        // In any cluster, only the standby policy denies a pod for a record that it cannot read.
        let with_record = |admitted: bool| {
            let mut probe = pod("kube-public", "probe", "{}");
            probe["metadata"]["annotations"] = json!({"kube-usher.io/added": if admitted { "{}" } else { "[]" }});
            self.dry_run(&probe)
        };
        wait_until("the standby policy", || {
            with_record(false).codes() == [DOWN] && with_record(true).status == 201
        });
    }

    pub fn dry_run_as(&self, token: &str, object: &Value) -> Response {
        self.request(token, "POST", &format!("{}?dryRun=All", collection_of(object)), object)
    }

    /// Waits until `usher status` finds this check wrong with these words, and returns its report.
    pub fn wait_until_wrong(&self, check: &str, words: &str) -> Value {
        let mut pace = paced();
        wait_for(&format!("`usher status` to say {words:?} of {check}"), || {
            pace();
            let output = self.usher("status -o json", "");
            let report = output.json();
            let found = items(&report["checks"]).iter().find(|one| one["name"] == check)?;
            let is_said = found["ok"] == false && text(&found["message"]).contains(words);
            assert!(!is_said || (output.code == 1 && report["ok"] == false));
            is_said.then(|| report.clone())
        })
    }
}
