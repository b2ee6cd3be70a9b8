//! The evictor against a scripted cluster, on a paused clock.

use std::{cell::RefCell, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::{Evictor, Run, outcome::Ending, pod_api::PodApi};
use crate::{
    analysis::{
        misplaced::Misplacement,
        rebalance::{Action, Step},
    },
    forecast::RunningPod,
    objects::{ApiKind, Node, parse},
    progress::Silent,
    source::{
        cluster::{AdmissionAnswer, ClusterError},
        load::ClusterState,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Script {
    AllGoesWell,
    BudgetRefuses,
    NoReplacementComes,
    UsherPlacesNothing,
    DryRunFails(&'static str),
}

struct FakeCluster {
    script: Script,
    pods: RefCell<Vec<Pod>>,
    evicted: RefCell<Vec<String>>,
}

fn pod(name: &str, node: &str) -> Value {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "set", "controller": true});
    json!({"metadata": {"name": name, "namespace": "shop", "uid": name, "ownerReferences": [owner]}, "spec": {"nodeName": node, "containers": []}})
}

impl PodApi for FakeCluster {
    async fn owner(&self, _: ApiKind, _: &str, _: &str) -> Result<Option<String>, ClusterError> {
        Ok(Some(json!({"metadata": {"uid": "set"}}).to_string()))
    }

    async fn pods(&self, _: &str, _: &str) -> Result<Vec<Pod>, ClusterError> {
        Ok(self.pods.borrow().clone())
    }

    async fn dry_run(&self, _: &str, _: &Value) -> Result<AdmissionAnswer, ClusterError> {
        match self.script {
            Script::DryRunFails(message) => AdmissionAnswer::of_error(ClusterError::Forbidden(message.to_owned())),
            Script::UsherPlacesNothing => Ok(AdmissionAnswer::Admitted(json!({}))),
            _ => Ok(AdmissionAnswer::Admitted(
                json!({"spec": {"nodeSelector": {"pool": "right"}}}),
            )),
        }
    }

    async fn evict(&self, evicted: &Pod) -> Result<(), ClusterError> {
        if self.script == Script::BudgetRefuses {
            return Err(ClusterError::Rejected {
                code: 429,
                message: "budget".to_owned(),
            });
        }
        let name = evicted.metadata.name.clone().unwrap();
        let mut pods = self.pods.borrow_mut();
        pods.retain(|other| other != evicted);
        if self.script != Script::NoReplacementComes {
            pods.push(serde_json::from_value(pod(&format!("after-{name}"), "right")).unwrap());
        }
        self.evicted.borrow_mut().push(name);
        Ok(())
    }
}

/// Moves two pods of one workload. Returns the run, and the pods that were evicted.
async fn move_two(script: Script) -> (Run, Vec<String>) {
    let node = |name| Node::read(&json!({"metadata": {"name": name, "labels": {"pool": name}}}).to_string()).unwrap();
    let (wrong, right) = (node("wrong"), node("right"));
    let stored = ["a", "b"].map(|name| pod(name, "wrong").to_string());
    let running = stored.each_ref().map(|json| parse::<RunningPod>(json).unwrap());
    let steps = running.each_ref().map(|running| Step {
        running,
        from: &wrong,
        fault: Misplacement::OutsideSelector,
        action: Action::Evict {
            to: &right,
            budget: None,
        },
        pools: None,
    });
    let cluster = FakeCluster {
        script,
        pods: Vec::from(stored.map(|json| parse(&json).unwrap())).into(),
        evicted: RefCell::default(),
    };
    let evictor = Evictor::new(&cluster, &ClusterState::default(), 3, Duration::from_secs(5)).unwrap();
    (evictor.run(&steps, &Silent).await, cluster.evicted.take())
}

fn endings(run: &Run) -> Vec<Ending> {
    run.evictions.values().map(|eviction| eviction.result).collect()
}

#[tokio::test(start_paused = true)]
async fn each_pod_goes_once_the_last_is_replaced() {
    let (run, evicted) = move_two(Script::AllGoesWell).await;
    assert_eq!(evicted, ["a", "b"]);
    assert_eq!((endings(&run), run.stopped), (vec![Ending::Replaced; 2], None));
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_does_not_come_stops_the_run() {
    let (run, evicted) = move_two(Script::NoReplacementComes).await;
    assert_eq!(evicted, ["a"]);
    assert_eq!(endings(&run), [Ending::Evicted]);
    assert!(run.stopped.unwrap().contains("within 5s"));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_of_one_pod_holds_its_workload_and_not_the_run() {
    let denied = Script::DryRunFails("denied the request: [pool-not-granted] spec.tolerations[0] is not granted");
    for (script, ending) in [(Script::BudgetRefuses, Ending::Blocked), (denied, Ending::Skipped)] {
        let (run, evicted) = move_two(script).await;
        assert_eq!((endings(&run), run.stopped, evicted), (vec![ending; 2], None, vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_evicted_unless_a_dry_run_shows_usher_at_work() {
    for script in [
        Script::UsherPlacesNothing,
        Script::DryRunFails("denied request: [usher-down] Usher is down"),
        Script::DryRunFails("User \"x\" cannot create resource \"pods\""),
    ] {
        let (run, evicted) = move_two(script).await;
        assert_eq!((endings(&run), evicted), (vec![], vec![]));
        assert!(run.stopped.unwrap().starts_with("a dry run"));
    }
}
