//! What `what-if drain` shows.

use std::fmt::Write;

use serde::Serialize;

use super::{
    fate::details,
    output::{BAD, Format, GOOD, Report, table},
    pod_row::PodRow,
};
use crate::{
    analysis::scheduling::{fate::Fate, fit},
    forecast::RunningPod,
    objects::Node,
    text::counted,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    clean: bool,
    nodes: Vec<&'a str>,
    pods: Vec<PodRow<'a, Fate>>,
    not_modelled: &'a str,
}

pub fn report(format: Format, nodes: &[&Node], fates: Vec<(&RunningPod, Fate)>) -> anyhow::Result<Report> {
    let data = Data {
        clean: fates.iter().all(|(_, fate)| fate.is_clean()),
        nodes: nodes.iter().map(|node| &*node.name).collect(),
        pods: fates
            .into_iter()
            .map(|(running, fate)| PodRow::of(running, fate))
            .collect(),
        not_modelled: fit::NEVER_MODELLED,
    };
    let text = format.render(&data, |out| {
        let rows = data.pods.iter().map(|pod| {
            let style = if pod.more.is_clean() { GOOD } else { BAD };
            (style, pod.cells(pod.more.outcome.to_string(), details(&pod.more)))
        });
        if !data.pods.is_empty() {
            *out += &table(["OUTCOME", "NAMESPACE", "POD", "NODE", "OWNER", "DETAILS"], rows);
        }
        let alike = data.pods.chunk_by(|a, b| a.more.outcome == b.more.outcome);
        let counts: Vec<_> = alike
            .map(|pods| format!("{} {}", pods.len(), pods[0].more.outcome))
            .collect();
        let counts = if counts.is_empty() {
            "no pods".to_owned()
        } else {
            counts.join(", ")
        };
        let not = if data.clean { "" } else { "not " };
        writeln!(
            out,
            "A drain of {} would {not}go cleanly: {counts}.",
            counted(nodes.len(), "node")
        )?;
        writeln!(out, "Not modelled: {}.", data.not_modelled)
    })?;
    Ok(Report {
        text,
        is_fine: data.clean,
    })
}
