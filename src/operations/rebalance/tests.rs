//! A run against a scripted cluster, on a paused clock.

use std::{cell::RefCell, time::Duration};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{
    outcome::{Ending, Rebalanced},
    run::{Pace, RebalanceRequest, carry_out},
};
use crate::{
    analysis::rebalance::Leave,
    objects::{ApiKind, ObjectRef},
    operations::cluster_api::{ClusterApi, PodsOf},
    progress::Silent,
    source::{
        cluster::{AdmissionAnswer, ClusterError},
        load::ClusterState,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Script {
    AllGoesWell,
    EvictionFails(&'static str),
    NoReplacementComes,
    UsherPlacesNothing,
    AdmissionAddsCpu,
    DryRunFails(&'static str),
}

struct FakeCluster {
    script: Script,
    pods: RefCell<Vec<Value>>,
}

fn pod(name: &str, node: &str) -> Value {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": true});
    json!({"metadata": {"name": name, "namespace": "shop", "uid": name, "ownerReferences": [owner]}, "spec": {"nodeName": node}})
}

fn object(kind: ApiKind, name: &str) -> String {
    let spec = match kind {
        ApiKind::POOL => json!({"nodeSelector": {"matchLabels": {"pool": "right"}}}),
        ApiKind::POLICY => json!({"pools": [{"name": "right"}]}),
        _ => json!({"template": {}}),
    };
    let namespace = kind.is_namespaced.then_some("shop");
    let metadata = json!({"name": name, "namespace": namespace, "labels": {"pool": name}});
    json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": metadata, "spec": spec, "status": {"allocatable": {"cpu": 4, "pods": 9}}}).to_string()
}

impl ClusterApi for FakeCluster {
    async fn object(&self, kind: ApiKind, _: &str, name: &str) -> Result<Option<String>, ClusterError> {
        Ok(Some(object(kind, name)))
    }

    async fn pods(&self, _: PodsOf<'_>) -> Result<Vec<String>, ClusterError> {
        Ok(self.pods.borrow().iter().map(Value::to_string).collect())
    }

    async fn quotas(&self, _: &str) -> Result<Vec<String>, ClusterError> {
        Ok(Vec::new())
    }

    async fn dry_run(&self, _: &str, _: &Value) -> Result<AdmissionAnswer, ClusterError> {
        let mut placed = json!({"metadata": {"annotations": {"kube-usher.io/pools": "right"}}, "spec": {"nodeSelector": {"pool": "right"}}});
        match self.script {
            Script::DryRunFails(message) => {
                return AdmissionAnswer::of_error(ClusterError::Forbidden(message.to_owned()));
            }
            Script::UsherPlacesNothing => placed = json!({}),
            Script::AdmissionAddsCpu => placed["spec"]["containers"] = json!([{"resources": {"requests": {"cpu": 8}}}]),
            _ => {}
        }
        Ok(AdmissionAnswer::Admitted(placed))
    }

    async fn evict(&self, evicted: &ObjectRef, _: &str) -> Result<(), ClusterError> {
        if let Script::EvictionFails(message) = self.script {
            return Err(ClusterError::Rejected {
                code: 429,
                message: message.to_owned(),
            });
        }
        let mut pods = self.pods.borrow_mut();
        pods.retain(|other| other["metadata"]["name"] != evicted.name);
        if self.script != Script::NoReplacementComes {
            pods.push(pod(&format!("new-{}", evicted.name), "right"));
        }
        Ok(())
    }

    async fn change(&self, _: ApiKind, _: &ObjectRef, _: &Value, _: bool) -> Result<Value, ClusterError> {
        Err(ClusterError::Forbidden("no restart is planned".to_owned()))
    }

    async fn may_be_answering(&self) -> bool {
        true
    }
}

/// Moves two pods of one workload. Returns their endings, why the run stopped, and how many are still there.
async fn move_two(script: Script) -> (Vec<Ending>, String, usize) {
    let cluster = FakeCluster {
        script,
        pods: vec![pod("a", "wrong"), pod("b", "wrong")].into(),
    };
    let named = [
        (ApiKind::POOL, "right"),
        (ApiKind::POLICY, "all"),
        (ApiKind::NODE, "wrong"),
        (ApiKind::NODE, "right"),
        (ApiKind::REPLICA_SET, "web"),
    ];
    let mut objects = Vec::from(named.map(|(kind, name)| (kind, object(kind, name))));
    objects.extend(cluster.pods.borrow().iter().map(|pod| (ApiKind::POD, pod.to_string())));
    let mut state = ClusterState::default();
    state.refresh(|_| false, &objects).unwrap();
    let request = RebalanceRequest {
        namespace: None,
        pool: None,
        leave: Leave::default(),
        apply: None,
    };
    let mut done = Rebalanced {
        plan: request.plan(&state, &Silent).unwrap(),
        endings: HashMap::default(),
        stopped: None,
    };
    carry_out(
        &cluster,
        state,
        &request,
        Pace {
            batch: 3,
            timeout: Duration::from_secs(5),
        },
        &mut done,
        &Silent,
    )
    .await;
    let endings = done
        .plan
        .steps
        .iter()
        .filter_map(|step| Some(done.ending_of(step)?.result))
        .collect();
    let left = cluster
        .pods
        .take()
        .iter()
        .filter(|pod| pod["spec"]["nodeName"] == "wrong")
        .count();
    (endings, done.stopped.unwrap_or_default(), left)
}

#[tokio::test(start_paused = true)]
async fn each_pod_goes_once_the_last_is_replaced() {
    assert_eq!(
        move_two(Script::AllGoesWell).await,
        (vec![Ending::Replaced; 2], String::new(), 0)
    );
    let (endings, stopped, left) = move_two(Script::NoReplacementComes).await;
    assert_eq!((endings, left), (vec![Ending::Evicted], 1));
    assert!(stopped.contains("within 5s"), "{stopped}");
}

#[tokio::test(start_paused = true)]
async fn what_holds_a_pod_at_the_last_check_does_not_stop_the_run() {
    for (script, ending) in [
        (
            Script::EvictionFails("it would violate the pod's disruption budget"),
            Ending::Blocked,
        ),
        (
            Script::DryRunFails("denied the request: [pool-not-granted] spec.tolerations[0] is not granted"),
            Ending::Skipped,
        ),
        (Script::AdmissionAddsCpu, Ending::Skipped),
    ] {
        assert_eq!(move_two(script).await, (vec![ending; 2], String::new(), 2));
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_evicted_unless_a_dry_run_shows_usher_at_work() {
    for (script, words) in [
        (Script::UsherPlacesNothing, "not placed as planned"),
        (
            Script::DryRunFails("pods \"x\" is forbidden: exceeded quota: q"),
            "not placed as planned",
        ),
        (
            Script::DryRunFails("denied request: [usher-down] Usher is down"),
            "usher-down",
        ),
        (
            Script::DryRunFails("User \"x\" cannot create resource \"pods\""),
            "cannot create",
        ),
        (Script::EvictionFails("too many requests"), "429"),
    ] {
        let (endings, stopped, left) = move_two(script).await;
        assert_eq!((endings, left), (vec![], 2));
        assert!(stopped.contains(words), "{stopped}");
    }
}
