//! What only the API server can say of a drain: whether it would admit the replacements right now.

use std::rc::Rc;

use foldhash::HashMap;

use super::trial::{Tried, try_successor};
use crate::{
    analysis::what_if::drain,
    forecast::{Doubt, SuccessorSource, Trial},
    objects::Node,
    source::{
        cluster::others_may_change_pods,
        load::{ClusterState, Loader},
    },
};

/// Returns whether the API server was asked.
pub async fn try_successors(loader: &Loader, state: &mut ClusterState, nodes: &[Node]) -> anyhow::Result<bool> {
    // A dry run shows only the present.
    let Some(cluster) = loader.cluster().await?.filter(|_| loader.options.at.is_none()) else {
        return Ok(false);
    };
    let pods = drain::leaving(&state.snapshot, &state.inventory, &nodes.iter().collect::<Vec<_>>());
    let (mut answers, mut trials) = (HashMap::default(), HashMap::default());
    let progress = loader.reporter.start("Trying replacements");
    for (done, running) in pods.iter().enumerate() {
        progress.report(done, pods.len());
        let Some(source) = SuccessorSource::of(&state.inventory.sources, running, false) else {
            continue;
        };
        let key = source.key();
        if !answers.contains_key(&key) {
            let trial = match try_successor(cluster, &state.inventory, &running.pod.namespace, &source).await? {
                Tried::Answered(trial) => Some(trial),
                Tried::Failed(error) => Some(Trial::Refused(error.cause())),
                Tried::NotPermitted(_) => Some(Trial::Inconclusive(Doubt::NotTried)),
                Tried::QuotaFull => others_may_change_pods(cluster)
                    .await
                    .then_some(Trial::Inconclusive(Doubt::OtherWebhooks)),
                Tried::DeniedByUsher(message) => Some(Trial::Refused(message)),
                Tried::NoSource => Some(Trial::Refused("its owner is gone".to_owned())),
            };
            answers.insert(key.clone(), trial.map(Rc::new));
        }
        trials.extend(answers[&key].clone().map(|trial| (running.reference(), trial)));
    }
    state.inventory.sources.trials = trials;
    Ok(true)
}
