//! What `rebalance` shows.

use std::fmt::Write;

use serde::Serialize;

use super::{
    output::{BAD, GOOD, WARNING, table},
    pod_row::PodRow,
};
use crate::{
    operations::evict::Eviction,
    text::{counted, printable},
};

#[derive(Serialize)]
pub struct Data<'a> {
    pub pods: Vec<PodRow<'a, Planned<'a>>>,
    /// Why --apply ended early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Planned<'a> {
    pub action: &'static str,
    pub reason: &'a str,
    pub moves_to: Option<&'a str>,
    #[serde(flatten)]
    pub eviction: Option<Eviction>,
}

pub fn write(out: &mut String, data: &Data<'_>, is_applied: bool) -> std::fmt::Result {
    let rows = data.pods.iter().map(|pod| match &pod.more.eviction {
        Some(eviction) if eviction.is_done() => {
            (GOOD, pod.cells(eviction.result.to_string(), pod.more.reason.to_owned()))
        }
        Some(eviction) => (BAD, pod.cells(eviction.result.to_string(), eviction.message.clone())),
        None => (
            WARNING,
            pod.cells(pod.more.action.to_owned(), pod.more.reason.to_owned()),
        ),
    });
    if data.pods.is_empty() {
        return writeln!(out, "No pod is misplaced.");
    }
    *out += &table(["ACTION", "NAMESPACE", "POD", "NODE", "OWNER", "REASON"], rows);
    let (all, actions) = (
        counted(data.pods.len(), "misplaced pod"),
        data.pods.iter().map(|pod| &pod.more),
    );
    if is_applied {
        let moved = actions
            .filter(|action| action.eviction.as_ref().is_some_and(Eviction::is_done))
            .count();
        writeln!(out, "Moved {moved} of {all}.")?;
    } else {
        let planned = actions.filter(|action| action.moves_to.is_some()).count();
        writeln!(out, "--apply would evict {planned} of {all}. Nothing has been changed.")?;
    }
    data.stopped
        .iter()
        .try_for_each(|cause| writeln!(out, "Stopped: {}. Once that is fixed, run it again.", printable(cause)))
}
