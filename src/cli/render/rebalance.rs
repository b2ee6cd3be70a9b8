//! What `rebalance` shows.

use std::fmt::Write;

use serde::Serialize;

use super::{
    output::{BAD, Format, GOOD, WARNING, table},
    pod_row::PodRow,
};
use crate::{
    analysis::rebalance::{Action, Step},
    operations::evict::{Eviction, Run},
    text::{capitalized, counted, printable},
};

#[derive(Serialize)]
struct Data<'a> {
    pods: Vec<PodRow<'a, Planned<'a>>>,
    /// Why --apply ended early.
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Planned<'a> {
    action: &'static str,
    reason: String,
    moves_to: Option<&'a str>,
    #[serde(flatten)]
    eviction: Option<Eviction>,
}

pub fn text(format: Format, steps: &[Step<'_>], mut run: Run, is_applied: bool) -> anyhow::Result<String> {
    let rows = steps.iter().enumerate().map(|(at, step)| {
        let moves_to = step.destination().map(|node| &*node.name);
        let action = if moves_to.is_some() { "evict" } else { "keep" };
        PodRow::of(
            step.running,
            Planned {
                action,
                reason: reason(step),
                moves_to,
                eviction: run.evictions.remove(&at),
            },
        )
    });
    let data = Data {
        pods: rows.collect(),
        stopped: run.stopped,
    };
    format.render(&data, |out| write(out, &data, is_applied))
}

fn reason(step: &Step<'_>) -> String {
    let fault = capitalized(&step.fault);
    match &step.action {
        Action::Keep(reason) => format!("{fault}. {reason}."),
        Action::Evict { to, budget } => {
            let budget = budget
                .as_ref()
                .map(|refusal| format!("; for now {refusal}"))
                .unwrap_or_default();
            let unknown: String = step
                .running
                .not_modelled
                .iter()
                .flat_map(|what| ["; not modelled: ", what])
                .collect();
            format!("{fault}. Its replacement fits node {}{budget}{unknown}.", to.name)
        }
    }
}

fn write(out: &mut String, data: &Data<'_>, is_applied: bool) -> std::fmt::Result {
    let rows = data.pods.iter().map(|pod| match &pod.more.eviction {
        Some(eviction) if eviction.is_done() => (GOOD, pod.cells(eviction.result.to_string(), pod.more.reason.clone())),
        Some(eviction) => (BAD, pod.cells(eviction.result.to_string(), eviction.message.clone())),
        None => (WARNING, pod.cells(pod.more.action.to_owned(), pod.more.reason.clone())),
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
