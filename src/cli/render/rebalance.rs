//! What `rebalance` shows.

use std::{fmt, fmt::Write};

use anstyle::Style;
use serde::Serialize;

use super::{
    output::{BAD, Format, GOOD, WARNING, table},
    pod_row::PodRow,
};
use crate::{
    analysis::rebalance::{Action, Restart, Step},
    objects::ObjectRef,
    operations::rebalance::{Eviction, Rebalanced},
    text::{capitalized, counted, printable},
};

#[derive(Serialize)]
struct Data<'a> {
    pods: Vec<PodRow<'a, Planned<'a>>>,
    /// With --restart, those that are restarted as a whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    workloads: Vec<WorkloadRow<'a>>,
    /// Why --apply ended early.
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped: Option<&'a str>,
}

#[derive(Serialize)]
struct WorkloadRow<'a> {
    #[serde(flatten)]
    workload: &'a ObjectRef,
    #[serde(flatten)]
    planned: Planned<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Planned<'a> {
    action: &'static str,
    reason: String,
    moves_to: Option<&'a str>,
    #[serde(flatten)]
    eviction: Option<&'a Eviction>,
}

pub fn text(format: Format, done: &Rebalanced, is_applied: bool) -> anyhow::Result<String> {
    let pods = done.plan.steps.iter().map(|step| {
        let action = match step.action {
            Action::Evict { .. } | Action::Force { .. } => "evict",
            Action::Restart { .. } => "restart",
            Action::Keep(_) => "keep",
        };
        PodRow::new(
            step.id(),
            &step.node,
            &step.workload,
            Planned {
                action,
                reason: reason(step),
                moves_to: step.destination(),
                eviction: done.ending_of(step),
            },
        )
    });
    let workloads = done.plan.restarts.iter().map(
        |Restart {
             workload,
             cause,
             obstacle,
             ..
         }| {
            let (action, reason) = match obstacle {
                Some(obstacle) => ("keep", format!("{cause}. {obstacle}.")),
                None => ("restart", format!("{cause}.")),
            };
            WorkloadRow {
                workload,
                planned: Planned {
                    action,
                    reason,
                    moves_to: None,
                    eviction: done.endings.get(workload),
                },
            }
        },
    );
    let data = Data {
        pods: pods.collect(),
        workloads: workloads.collect(),
        stopped: done.stopped.as_deref(),
    };
    format.render(&data, |out| write(out, &data, is_applied))
}

fn reason(step: &Step) -> String {
    let fault = capitalized(&step.fault);
    match &step.action {
        Action::Keep(reason) => format!("{fault}. {reason}."),
        Action::Force { reason, .. } => format!("{fault}. --force evicts it in spite of this: {reason}."),
        Action::Restart { to: Some(to) } => {
            format!("{fault}. A restart's new pod fits node {to}, and starts before this one goes.")
        }
        Action::Restart { to: None } => format!("{fault}. A restart of its workload replaces it."),
        Action::Evict { to, budget } => {
            let budget = budget
                .as_ref()
                .map(|refusal| format!("; for now {refusal}"))
                .unwrap_or_default();
            format!("{fault}. Its replacement fits node {to}{budget}.")
        }
    }
}

impl Planned<'_> {
    /// The style, the first cell and the last.
    fn cells(&self) -> (Style, String, String) {
        match self.eviction {
            Some(eviction) if eviction.is_done() => (GOOD, eviction.result.to_string(), self.reason.clone()),
            Some(eviction) => (BAD, eviction.result.to_string(), eviction.message.clone()),
            None => (WARNING, self.action.to_owned(), self.reason.clone()),
        }
    }
}

fn write(out: &mut String, data: &Data<'_>, is_applied: bool) -> fmt::Result {
    if !data.workloads.is_empty() {
        let rows = data.workloads.iter().map(|row| {
            let (style, first, last) = row.planned.cells();
            (style, [first, row.workload.to_string(), last])
        });
        *out += &table(["ACTION", "WORKLOAD", "REASON"], rows);
    }
    if data.pods.is_empty() {
        writeln!(out, "No pod is misplaced.")?;
    } else {
        let rows = data.pods.iter().map(|pod| {
            let (style, first, last) = pod.more.cells();
            (style, pod.cells(first, last))
        });
        *out += &table(["ACTION", "NAMESPACE", "POD", "NODE", "OWNER", "REASON"], rows);
        write_counts(out, &data.pods, is_applied)?;
    }
    data.stopped.iter().try_for_each(|cause| {
        writeln!(
            out,
            "Stopped: {}. Once that is fixed, run it again.",
            printable(cause.trim_end_matches('.'))
        )
    })
}

fn write_counts(out: &mut String, pods: &[PodRow<'_, Planned<'_>>], is_applied: bool) -> fmt::Result {
    let all = counted(pods.len(), "misplaced pod");
    let and = |verb: &str, count: usize| {
        if count == 0 {
            String::new()
        } else {
            format!(", and {verb} {count}")
        }
    };
    if is_applied {
        let endings = || pods.iter().filter_map(|pod| pod.more.eviction);
        let forced = endings().filter(|ending| ending.was_forced).count();
        let moved = endings().filter(|ending| ending.is_done()).count() - forced;
        return writeln!(
            out,
            "Moved {moved} of {all}{}.",
            and("evicted by force, with no replacement,", forced)
        );
    }
    let count = |action| pods.iter().filter(|pod| pod.more.action == action).count();
    writeln!(
        out,
        "--apply would evict {} of {all}{}. Nothing has been changed.",
        count("evict"),
        and("restart", count("restart"))
    )
}
