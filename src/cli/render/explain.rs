//! What `explain` shows.

use std::{collections::BTreeMap, fmt, fmt::Write};

use serde::Serialize;

use super::output::{BAD, Format, GOOD, Report, WARNING, table};
use crate::{
    analysis::{
        Unseen,
        explain::{
            explained::{Explained, Tenure},
            node_fit::NodeFit,
        },
        scheduling::{
            fit,
            reasons::{Misfit, Note},
        },
    },
    matching::TolerationDuration,
    objects::ApiKind,
    operations::explain::Explanation,
    text::{counted, listing, printable},
};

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
            let fitting = self.nodes.iter().filter(|node| node.fits == Some(true)).count();
            write!(out, "It fits {fitting} of {}", counted(self.nodes.len(), "node"))?;
            let unknown = self.nodes.iter().filter(|node| node.fits.is_none()).count();
            if unknown > 0 {
                write!(out, ", and may fit {unknown}")?;
            }
            if !self.not_modelled.is_empty() {
                write!(out, ". Not modelled: {}", printable(&self.not_modelled.join(", ")))?;
            }
            writeln!(out, ".")?;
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
        let why: Vec<_> = if node.fits == Some(true) {
            node.notes.iter().map(Note::to_string).collect()
        } else {
            node.reasons.iter().map(Misfit::to_string).collect()
        };
        groups
            .entry((node.fits != Some(true), node.fits, why))
            .or_default()
            .push(node.name.as_str());
    }
    let rows = groups.into_iter().map(|((_, fits, why), names)| {
        let names = match names.as_slice() {
            [first, second, rest @ ..] if !rest.is_empty() => format!("{first}, {second} +{}", rest.len()),
            _ => names.join(", "),
        };
        let (style, verdict) = match fits {
            Some(true) => (GOOD, "yes"),
            None => (WARNING, "unknown"),
            Some(false) => (BAD, "no"),
        };
        (style, [verdict.to_owned(), names, why.join("; ")])
    });
    table(["FITS", "NODES", "WHY"], rows)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    results: &'a [Explained],
    not_modelled: &'a str,
    /// What the user may not read.
    not_seen: Vec<String>,
}

pub fn report(
    format: Format,
    Explanation {
        results,
        notices,
        unseen,
    }: &Explanation,
) -> anyhow::Result<Report> {
    for notice in notices {
        notice.remark(false);
    }
    let data = Data {
        results,
        not_modelled: fit::NOT_MODELLED,
        not_seen: unseen.iter().map(Unseen::to_string).collect(),
    };
    let text = format.render(&data, |out| {
        data.results
            .iter()
            .try_for_each(|explained| explained.write(out, !unseen.contains(&Unseen::Kind(ApiKind::NODE))))?;
        if data.results.is_empty() {
            writeln!(out, "The input holds no pod or workload.")?;
        }
        if !unseen.is_empty() {
            writeln!(
                out,
                "Could not see, since you may not list them: {}.",
                Unseen::list(unseen)
            )?;
        }
        Ok(())
    })?;
    let is_fine = !data.results.iter().any(|explained| explained.checked.is_denied());
    Ok(Report { text, is_fine })
}
