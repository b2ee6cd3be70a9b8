//! What `access` shows.

use std::{cmp::Reverse, collections::BTreeMap};

use anstyle::Style;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use super::{
    output,
    output::{BAD, HEADING, paint},
};
use crate::{
    analysis::access::{Row, Via},
    snapshot::PoolId,
    text::{and_more, capitalized, counted, printable},
};

/// A comment on a pull request holds 65,536 characters.
const MAX_LINES: usize = 100;
const MAX_LINES_BY_POOL: usize = 40;
const MAX_NAMES: usize = 6;
const MAX_NAMES_IF_NARROWED: usize = 50;
const HEADER: [&str; 5] = ["POOL", "NAMESPACES", "VIA", "POLICY", "CONDITIONS"];

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Markdown,
}

pub struct Shown<'a> {
    pub format: Format,
    /// The pool or partition that was asked for.
    pub pool: Option<&'a PoolId>,
    pub has_witnesses: bool,
    pub is_narrowed: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RowData<'a> {
    pool: Option<String>,
    namespace: Option<&'a str>,
    rule: Option<&'a str>,
    policy: Option<&'a str>,
    via: Via,
    conditions: Vec<String>,
    starts_at: Option<String>,
    expires_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness: Option<Value>,
}

impl<'a> RowData<'a> {
    pub fn of(row: &Row<'a>, has_witness: bool) -> Self {
        Self {
            pool: row.pool().map(|id| id.to_string()),
            namespace: row.namespace(),
            rule: row.rule(),
            policy: row.way.policy_name(),
            via: row.way.via,
            conditions: row.conditions(),
            starts_at: row.differs_from.or(row.way.from).map(|time| time.to_string()),
            expires_at: row.way.until.map(|time| time.to_string()),
            witness: has_witness.then(|| row.way.witness.to_json(&row.subject.namespace)),
        }
    }
}

impl Shown<'_> {
    pub fn access(&self, rows: &[Row<'_>]) -> anyhow::Result<String> {
        let (later, now): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.way.from.is_some());
        self.render(&[("access", &now), ("later", &later)], || {
            if rows.is_empty() {
                "Nobody reaches it.\n".to_owned()
            } else {
                self.table(rows, Style::new())
            }
        })
    }

    pub fn diff(&self, gained: &[Row<'_>], lost: &[Row<'_>]) -> anyhow::Result<String> {
        self.render(&[("gained", gained), ("lost", lost)], || {
            let mut text = String::new();
            for (title, rows, style) in [("Gained", gained, BAD), ("Lost", lost, Style::new())]
                .into_iter()
                .filter(|(_, rows, _)| !rows.is_empty())
            {
                let title = if self.format == Format::Markdown {
                    format!("### {title} access\n")
                } else {
                    paint(HEADING, title)
                };
                text.extend([&title, "\n", &self.table(rows, style)]);
            }
            text + match (gained, lost) {
                ([], []) => "Nobody gains or loses access to any nodes.\n",
                ([], _) => "Nobody gains access to any nodes.\n",
                _ => "This change lets pods onto nodes that they could not reach before.\n",
            }
        })
    }

    fn render(&self, lists: &[(&str, &[Row<'_>])], text: impl FnOnce() -> String) -> anyhow::Result<String> {
        let data = || -> BTreeMap<_, Vec<_>> {
            lists
                .iter()
                .map(|&(key, rows)| (key, rows.iter().map(|row| self.data(row)).collect()))
                .collect()
        };
        match self.format {
            Format::Text | Format::Markdown => Ok(text().trim_end().to_owned() + "\n"),
            Format::Json => output::json(&data()),
            Format::Yaml => output::yaml(&data()),
        }
    }

    fn data<'a>(&self, row: &Row<'a>) -> RowData<'a> {
        let mut data = RowData::of(row, self.has_witnesses);
        if let Some(partition) = self.pool.filter(|id| id.value().is_some() && !row.is_own_partition) {
            data.pool = Some(partition.to_string());
        }
        data
    }

    fn table(&self, rows: &[Row<'_>], style: Style) -> String {
        let mut lines = self.lines(rows);
        let hidden = lines
            .split_off(lines.len().min(if self.is_narrowed && self.format == Format::Text {
                usize::MAX
            } else {
                MAX_LINES
            }))
            .len();
        let mut text = if self.format == Format::Markdown {
            markdown(&lines)
        } else {
            output::table(HEADER, lines.into_iter().map(|cells| (style, cells)))
        };
        if hidden > 0 {
            text.extend([
                &counted(hidden, "more line"),
                " left out. Name a pool or a namespace, or use `-o json`.\n\n",
            ]);
        }
        text
    }

    /// One line for all the namespaces with the same way, and in a long table one for all the pools with the same line.
    fn lines(&self, rows: &[Row<'_>]) -> Vec<[String; 5]> {
        let limit = if self.is_narrowed {
            MAX_NAMES_IF_NARROWED
        } else {
            MAX_NAMES
        };
        let named = |names: &[String]| {
            names[..names.len().min(limit)].join(", ") + &and_more(names.len().saturating_sub(limit))
        };
        let mut by_way = IndexMap::<_, [IndexSet<String>; 2]>::new();
        for row in rows {
            let RowData {
                pool,
                namespace,
                rule,
                policy,
                via,
                conditions,
                ..
            } = self.data(row);
            // Partitions share a line only where there are many.
            let object = row.way.pool.as_ref().map(|id| &id.object);
            let [pools, namespaces] = by_way
                .entry((
                    object,
                    pool.clone().filter(|_| rows.len() <= MAX_LINES),
                    rule,
                    via,
                    policy,
                    conditions,
                ))
                .or_default();
            pools.insert(pool.unwrap_or_else(|| "(no pool)".to_owned()));
            namespaces.insert(namespace.map_or_else(|| format!("(new) {}", rule.unwrap_or_default()), str::to_owned));
        }
        let mut by_line = IndexMap::<_, Vec<String>>::new();
        let is_short = by_way.len() <= MAX_LINES_BY_POOL;
        for ((object, _, _, via, policy, conditions), [pools, namespaces]) in by_way {
            by_line
                .entry((
                    Vec::from_iter(namespaces),
                    via,
                    policy,
                    conditions,
                    is_short.then_some(object),
                ))
                .or_default()
                .extend(pools);
        }
        let or_dash = |text: String| if text.is_empty() { "-".to_owned() } else { text };

        // A cut must not hide the ways that no policy grants.
        let mut lines: Vec<_> = by_line.into_iter().collect();
        if lines.len() > MAX_LINES {
            lines.sort_by_key(|((_, via, ..), _)| Reverse(*via));
        }
        lines
            .into_iter()
            .map(|((namespaces, via, policy, conditions, _), pools)| {
                [
                    named(&pools),
                    named(&namespaces),
                    via.to_string(),
                    policy.unwrap_or("-").to_owned(),
                    or_dash(conditions.join("; ")),
                ]
            })
            .collect()
    }
}

fn markdown(lines: &[[String; 5]]) -> String {
    let escaped = |cell: &String| -> String {
        printable(cell)
            .chars()
            .flat_map(|c| "\\`*_[]<>|&~@#$".contains(c).then_some('\\').into_iter().chain([c]))
            .collect()
    };
    let header = HEADER.map(|title| capitalized(&title.to_lowercase()));
    let mut rows: Vec<_> = [&header]
        .into_iter()
        .chain(lines)
        .map(|cells| format!("| {} |\n", cells.each_ref().map(escaped).join(" | ")))
        .collect();
    rows.insert(1, "|---|---|---|---|---|\n".to_owned());
    rows.concat() + "\n"
}
