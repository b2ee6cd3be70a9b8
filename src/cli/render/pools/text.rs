//! The pools as tables.

use std::fmt::{self, Write};

use anstyle::Style;

use super::figures::{Fill, users};
use crate::{
    analysis::usage::{PoolUse, Usage},
    cli::render::output::{BAD, WARNING, table},
    text::{and_more, listing},
};

pub fn write(out: &mut String, pools: &[PoolUse<'_>], unpooled: Option<&Usage<'_>>, is_detailed: bool) -> fmt::Result {
    let mut rows = Vec::new();
    for used in pools {
        rows.push(row(used.name.clone(), &used.usage, Some(used.drifted.len())));
        rows.extend(
            used.partitions
                .iter()
                .map(|(value, usage)| row(format!("{}/{value}", used.name), usage, None)),
        );
    }
    rows.extend(unpooled.map(|usage| row("(no pool)".to_owned(), usage, None)));
    let header = [
        "POOL",
        "NODES",
        "CPU",
        "MEMORY",
        "DEVICES",
        "GRANTED",
        "MISPLACED",
        "DRIFTED",
        "PODS",
    ];
    *out += &table(header, rows.into_iter());
    match pools {
        [used] if is_detailed => details(out, used),
        _ => writeln!(
            out,
            "Figures are requested/allocatable. `usher pools NAME` lists a pool's nodes, namespaces and misplaced pods."
        ),
    }
}

fn row(name: String, usage: &Usage<'_>, drifted: Option<usize>) -> (Style, [String; 9]) {
    let (fills, users, misplaced) = (Fill::of(usage), users(usage), usage.misplaced().count());
    let or_dash = |text: String| if text.is_empty() { "-".to_owned() } else { text };
    let devices: Vec<_> = fills
        .iter()
        .skip(2)
        .map(|fill| format!("{} {}", fill.resource, fill.figures()))
        .collect();
    let shown: Vec<_> = users
        .iter()
        .take(3)
        .map(|(name, pods)| format!("{name} {pods}"))
        .collect();
    let nodes = match usage.node_groups.as_slice() {
        groups @ [_, ..] if usage.nodes.is_empty() => format!("0 (NodePool {})", listing(groups)),
        _ => usage.nodes.len().to_string(),
    };
    let style = if misplaced + drifted.unwrap_or(0) > 0 {
        WARNING
    } else {
        Style::new()
    };
    let cells = [
        name,
        nodes,
        fills[0].figures(),
        fills[1].figures(),
        or_dash(devices.join(", ")),
        usage.granted.len().to_string(),
        misplaced.to_string(),
        or_dash(drifted.map(|count| count.to_string()).unwrap_or_default()),
        or_dash(shown.join(", ") + &and_more(users.len() - shown.len())),
    ];
    (style, cells)
}

fn details(out: &mut String, used: &PoolUse<'_>) -> fmt::Result {
    let (plain, usage) = (Style::new(), &used.usage);
    let nodes = usage.nodes.iter().map(|node| {
        let fills = Fill::all(
            &crate::analysis::usage::requested_by(node.pods.iter().copied()),
            &node.allocatable,
        );
        (
            plain,
            [
                node.node.name.clone(),
                node.pods.len().to_string(),
                fills[0].figures(),
                fills[1].figures(),
            ],
        )
    });
    let namespaces = usage.namespaces().into_iter().map(|(name, pods)| {
        (
            plain,
            [
                name.to_owned(),
                if usage.granted.contains(name) { "yes" } else { "no" }.to_owned(),
                pods.to_string(),
                usage
                    .why
                    .get(name)
                    .map_or("-".to_owned(), |ways| listing(ways).joined_by("; ").to_string()),
            ],
        )
    });
    let misplaced = usage.misplaced().map(|(running, fault)| {
        (
            BAD,
            [
                format!("{}/{}", running.pod.namespace, running.pod.name),
                running.pod.node_name.clone(),
                fault.to_string(),
            ],
        )
    });
    let drifted = used
        .drifted
        .iter()
        .map(|(node, lacking)| (WARNING, [node.name.clone(), format!("the pool's {lacking}")]));
    let tables = [
        table(["NODE", "PODS", "CPU", "MEMORY"], nodes),
        table(["NAMESPACE", "GRANTED", "PODS", "WHY"], namespaces),
        table(["MISPLACED POD", "NODE", "WHY"], misplaced),
        table(["DRIFTED NODE", "LACKS"], drifted),
    ];
    out.extend(tables.into_iter().filter(|table| table.trim_end().contains('\n')));
    if usage.misplaced().next().is_none() {
        return Ok(());
    }
    // A shell would take the brackets of `<empty>`.
    let quote = if used.name.contains('<') { "'" } else { "" };
    writeln!(
        out,
        "`usher rebalance --pool {quote}{}{quote}` plans how to move the misplaced pods.",
        used.name
    )
}
