//! What only the API server can say of a drain: whether it would admit the replacements right now.

use std::rc::Rc;

use foldhash::HashMap;

use super::trial::{Tried, try_successor};
use crate::{
    analysis::what_if::drain,
    forecast::{RunningPod, SuccessorSource, Trial},
    objects::{ApiKind, Node},
    source::load::{ClusterState, Loader},
};

/// Returns whether each dry run told all.
pub async fn try_successors(loader: &Loader, state: &mut ClusterState, nodes: &[Node]) -> anyhow::Result<bool> {
    let Some(cluster) = loader.cluster().await? else {
        return Ok(false);
    };
    let pods = drain::leaving(&state.snapshot, &state.inventory, &nodes.iter().collect::<Vec<_>>());
    let (mut answers, mut trials, mut is_whole) = (HashMap::default(), HashMap::default(), true);
    let progress = loader.reporter.start("Trying replacements");
    for (done, running) in pods.iter().enumerate() {
        progress.report(done, pods.len());
        let Some(source) = SuccessorSource::of(&state.inventory.sources, running, false) else {
            continue;
        };
        let key = source.key();
        if !answers.contains_key(&key) {
            let trial = match try_successor(cluster, &running.pod.namespace, &source).await? {
                Tried::Answered(trial) => {
                    is_whole &= !matches!(trial, Trial::QuotaFull(_));
                    Some(trial)
                }
                Tried::Failed(error) => Some(Trial::Refused(error.cause())),
                Tried::NotPermitted(_)
                    if has_no_replica(state) && !state.snapshot.leaves_alone(&running.pod.namespace) =>
                {
                    Some(Trial::Refused("[usher-down] No replica of Usher is ready.".to_owned()))
                }
                Tried::NotPermitted(_) => {
                    is_whole = false;
                    None
                }
                Tried::NoSource => None,
            };
            answers.insert(key.clone(), trial.map(Rc::new));
        }
        trials.extend(answers[&key].clone().map(|trial| (running.reference(), trial)));
    }
    state.inventory.sources.trials = trials;
    Ok(is_whole)
}

/// A user who may send no dry run can still see Usher's own pods.
fn has_no_replica(state: &ClusterState) -> bool {
    let is_replica = |one: &RunningPod| {
        one.is_ready
            && one.is_made_by(ApiKind::REPLICA_SET)
            && one.pod.labels.get("app.kubernetes.io/name") == Some("usher")
    };
    state
        .ushers_namespace
        .as_ref()
        .is_some_and(|namespace| !state.inventory.pods_in(namespace).iter().any(is_replica))
}
