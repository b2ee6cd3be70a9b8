//! What `what-if drain` shows.

use std::{collections::BTreeSet, fmt::Write};

use serde::Serialize;

use super::{
    fate::details,
    output::{BAD, Format, GOOD, Report, table},
    pod_row::PodRow,
};
use crate::{
    analysis::scheduling::fate::Fate,
    forecast::RunningPod,
    objects::Node,
    source::load::Loader,
    text::{counted, printable},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    clean: bool,
    nodes: Vec<&'a str>,
    pods: Vec<PodRow<'a, Fate>>,
    /// The `kubectl drain` line with the flags that these pods need.
    command: String,
    not_modelled: &'a str,
}

pub fn report(
    format: Format,
    nodes: &[&Node],
    fates: Vec<(&RunningPod, Fate)>,
    command: String,
    was_tried: bool,
) -> anyhow::Result<Report> {
    let data = Data {
        clean: fates.iter().all(|(_, fate)| fate.is_clean()),
        nodes: nodes.iter().map(|node| &*node.name).collect(),
        pods: fates
            .into_iter()
            .map(|(running, fate)| PodRow::of(running, fate))
            .collect(),
        command,
        not_modelled: if was_tried {
            ""
        } else {
            "admission beyond Usher's rules, and an outage, since no dry run is sent with --from or --at"
        },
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
        if !was_tried {
            writeln!(out, "Not modelled: {}.", data.not_modelled)?;
        }
        writeln!(out, "The command is: {}", printable(&data.command))
    })?;
    Ok(Report {
        text,
        is_fine: data.clean,
    })
}

pub fn kubectl_line(loader: &Loader, nodes: &[&Node], selector: Option<&str>, flags: &BTreeSet<&str>) -> String {
    let mut words = vec!["kubectl".to_owned(), "drain".to_owned()];
    match selector {
        Some(selector) => words.extend(["-l".to_owned(), selector.to_owned()]),
        None => words.extend(nodes.iter().map(|node| node.name.clone())),
    }
    words.extend(flags.iter().map(ToString::to_string));
    words.extend(
        loader
            .kubeconfig
            .iter()
            .map(|file| format!("--kubeconfig={}", file.display())),
    );
    words.extend(loader.context.iter().map(|name| format!("--context={name}")));
    let for_shell = |word: &String| {
        if word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./=:@,".contains(c))
        {
            word.clone()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words.iter().map(for_shell).collect::<Vec<_>>().join(" ")
}
