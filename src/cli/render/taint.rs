//! What `what-if taint` shows.

use std::{collections::BTreeSet, fmt::Write};

use serde::Serialize;

use super::{
    fate::details,
    output::{BAD, Format, GOOD, Report, WARNING, table},
    pod_row::PodRow,
};
use crate::{
    analysis::{
        scheduling::fate::{Fate, Outcome},
        what_if::taint::Effects,
    },
    objects::{Node, ObjectRef},
    text::counted,
};

#[derive(Serialize)]
struct Data<'a> {
    pods: Vec<PodRow<'a, TaintEviction>>,
    stranded: BTreeSet<&'a ObjectRef>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TaintEviction {
    evicted_after_seconds: Option<i64>,
    #[serde(flatten)]
    fate: Fate,
}

pub fn report(format: Format, nodes: &[&Node], Effects { pods, stranded }: Effects<'_>) -> anyhow::Result<Report> {
    let evicted = pods.iter().filter_map(|(_, duration, _)| duration.seconds()).count();
    let pending = pods
        .iter()
        .filter(|(.., fate)| fate.outcome == Outcome::Pending)
        .count();
    let rows = pods.into_iter().map(|(running, duration, fate)| {
        PodRow::of(
            running,
            TaintEviction {
                evicted_after_seconds: duration.seconds(),
                fate,
            },
        )
    });
    let data = Data {
        pods: rows.collect(),
        stranded,
    };
    let text = format.render(&data, |out| {
        if !data.pods.is_empty() {
            *out += &table(
                ["EVICTED", "NAMESPACE", "POD", "NODE", "OWNER", "THEN"],
                data.pods.iter().map(row),
            );
        }
        let (pods, nodes) = (counted(data.pods.len(), "pod"), counted(nodes.len(), "node"));
        writeln!(out, "{evicted} of {pods} on {nodes} would be evicted.")?;
        if pending > 0 {
            writeln!(out, "{pending} of them would find no node with room.")?;
        }
        data.stranded
            .iter()
            .try_for_each(|workload| writeln!(out, "{workload} would have no node left for its next pod."))
    })?;
    let is_fine = data.stranded.is_empty() && evicted == 0;
    Ok(Report { text, is_fine })
}

fn row(pod: &PodRow<'_, TaintEviction>) -> (anstyle::Style, [String; 6]) {
    let TaintEviction {
        evicted_after_seconds,
        fate,
    } = &pod.more;
    let then = format!("{}: {}", fate.outcome, details(fate));
    match evicted_after_seconds {
        Some(0) => (BAD, pod.cells("at once".to_owned(), then)),
        Some(seconds) => (WARNING, pod.cells(format!("after {seconds}s"), then)),
        None => (GOOD, pod.cells("never".to_owned(), fate.outcome.to_string())),
    }
}
