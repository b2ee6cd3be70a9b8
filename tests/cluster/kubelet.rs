//! Stands in for the kubelets: it starts each bound pod, and lets each deleted one go.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    support::{StopOnDrop, items, text, wait_until},
};

pub fn is_running(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null()
}

impl ControlPlane {
    pub fn with_kubelets<T>(&self, test: impl FnOnce() -> T) -> T {
        self.with_watchful_kubelets(|_| {}, test)
    }

    /// Only these kubelets make a pod ready, so `look` sees each moment at which a workload has none.
    pub fn with_watchful_kubelets<T>(&self, mut look: impl FnMut(&[Value]) + Send, test: impl FnOnce() -> T) -> T {
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::SeqCst) {
                    let listed = self.get("/api/v1/pods");
                    look(items(&listed["items"]));
                    for pod in items(&listed["items"]) {
                        self.tend(pod);
                    }
                    thread::sleep(Duration::from_millis(100));
                }
            });
            let _stop = StopOnDrop(&is_over);
            test()
        })
    }

    fn tend(&self, pod: &Value) {
        let [namespace, name] = ["namespace", "name"].map(|field| text(&pod["metadata"][field]));
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}");
        if !pod["metadata"]["deletionTimestamp"].is_null() {
            // A StatefulSet may have made another pod of this name by now.
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
            self.request("admin", "DELETE", &path, &options);
        } else if !pod["spec"]["nodeName"].is_null() && !is_running(pod) {
            self.patch(
                &format!("{path}/status"),
                &format!("status: {{phase: Running, conditions: [{{type: Ready, status: 'True', lastTransitionTime: '{:.0}'}}]}}", jiff::Timestamp::now()),
            );
        }
    }

    pub fn wait_until_running(&self, namespace: &str, count: usize) {
        wait_until(&format!("{count} pods to run in {namespace}"), || {
            self.pods(namespace).iter().filter(|pod| is_running(pod)).count() == count
        });
    }
}
