//! What `explain` says of one pod.

use std::{
    collections::BTreeMap,
    fmt::{self, Write},
};

use serde::Serialize;
use serde_json::Value;

use crate::{
    analysis::scheduling::fit::NodeFit,
    cli::{
        checked::Checked,
        output::{BAD, GOOD, counted, table},
    },
    matching::TolerationDuration,
    text::{listing, printable},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explained {
    #[serde(flatten)]
    pub checked: Checked,
    /// For each matching policy, first by precedence first, what it brings.
    pub contributions: Value,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub runs_on: String,
    /// `None` for a pod that has not been through admission, which settles all of it.
    #[serde(flatten)]
    pub tenure: Option<Tenure>,
    pub nodes: Vec<NodeFit>,
    /// Karpenter's NodePools that could make a node for it.
    pub node_pools: Vec<String>,
    pub scheduling_gates: Vec<String>,
    pub scheduler_message: Option<String>,
    /// Why the workload's controller cannot make pods.
    pub controller_message: Option<String>,
    /// For a stored DaemonSet, what Usher would change in its template.
    pub template_changes: Vec<String>,
    pub not_modelled: Vec<&'static str>,
}

/// How firmly the pod holds on to a node.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tenure {
    pub priority: i32,
    pub may_preempt: bool,
    /// Null means for ever.
    pub not_ready_seconds: Option<i64>,
    pub unreachable_seconds: Option<i64>,
}

impl Explained {
    pub fn write(&self, out: &mut String, has_seen_nodes: bool) -> fmt::Result {
        write!(out, "{}", self.checked)?;
        if !self.runs_on.is_empty() {
            let node = printable(&self.runs_on);
            writeln!(out, "It runs on {node}. The verdict above is for a replacement.")?;
        }
        if self.checked.policies.is_empty() {
            *out += if has_seen_nodes {
                "\nNo policy matches.\n\n"
            } else {
                "\n"
            };
        } else {
            let policies = self.checked.contributions.iter();
            let rows = policies.map(|(policy, brings)| (anstyle::Style::new(), [policy.clone(), brings.join("; ")]));
            write!(out, "\n{}", table(["POLICY", "CONTRIBUTES"], rows))?;
        }
        if has_seen_nodes {
            *out += &node_table(&self.nodes);
            let fitting = self.nodes.iter().filter(|node| node.fits).count();
            writeln!(
                out,
                "It fits {fitting} of {}. Not modelled: {}.",
                counted(self.nodes.len(), "node"),
                self.not_modelled.join(", ")
            )?;
        }
        if !self.node_pools.is_empty() {
            writeln!(
                out,
                "Karpenter could make a node for it from NodePool {}, if an instance type is large enough.",
                printable(&listing(&self.node_pools).joined_by(" or ").to_string())
            )?;
        }
        if !self.scheduling_gates.is_empty() {
            writeln!(
                out,
                "The scheduler leaves it alone until its scheduling gates are lifted: {}.",
                printable(&listing(&self.scheduling_gates).to_string())
            )?;
        }
        for (who, message) in [
            ("The scheduler", &self.scheduler_message),
            ("Its controller", &self.controller_message),
        ] {
            message
                .iter()
                .try_for_each(|message| writeln!(out, "{who} says: {}", printable(message)))?;
        }
        self.tenure.iter().try_for_each(|tenure| tenure.write(out))?;
        writeln!(out)
    }
}

impl Tenure {
    fn write(&self, out: &mut String) -> fmt::Result {
        let [not_ready, unreachable] = [self.not_ready_seconds, self.unreachable_seconds].map(TolerationDuration::from);
        writeln!(
            out,
            "It survives a not-ready node {not_ready}, and an unreachable one {unreachable}."
        )?;
        let may = if self.may_preempt { "may" } else { "may not" };
        writeln!(out, "Its priority is {}, and it {may} preempt.", self.priority)
    }
}

/// Nodes with the same story share a row, those that fit first.
fn node_table(nodes: &[NodeFit]) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        let why = if node.fits { &node.notes } else { &node.reasons };
        groups.entry((!node.fits, why)).or_default().push(node.name.as_str());
    }
    let rows = groups.into_iter().map(|((is_shut, why), names)| {
        let names = match names.as_slice() {
            [first, second, rest @ ..] if !rest.is_empty() => format!("{first}, {second} +{}", rest.len()),
            _ => names.join(", "),
        };
        let (style, verdict) = if is_shut { (BAD, "no") } else { (GOOD, "yes") };
        (style, [verdict.to_owned(), names, why.join("; ")])
    });
    table(["FITS", "NODES", "WHY"], rows)
}
