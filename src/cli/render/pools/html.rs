//! The pools as one page that needs nothing else. A node is one element, so thousands stay quick.

use std::{collections::BTreeMap, fmt::Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::figures::{Fill, users};
use crate::{
    analysis::usage::{NodeUse, PoolUse, Usage, requested_by},
    text::{counted, listing, printable, printable_lines},
};

/// Further namespaces on a node share one grey band.
const MAX_BANDS: usize = 6;
const MAX_IN_LEGEND: usize = 12;
const MAX_REASONS_SHOWN: usize = 20;
const MAX_MISPLACED_SHOWN: usize = 50;

/// Each namespace's place in the order of the page, which picks its colour.
struct Palette<'a>(BTreeMap<&'a str, u32>);

impl Palette<'_> {
    /// Steps of the golden ratio keep neighbours far apart. Red is left for the marks.
    fn colour(&self, namespace: &str) -> String {
        let rank = self.0.get(namespace).copied().unwrap_or(0);
        format!(
            "hsl({:.0} 62% {}%)",
            25.0 + (f64::from(rank) * 116.5 + 185.0) % 305.0,
            [52, 64, 42][rank as usize % 3]
        )
    }
}

pub fn page(pools: &[PoolUse<'_>], unpooled: Option<&Usage<'_>>) -> String {
    let all = pools.iter().map(|used| &used.usage).chain(unpooled);
    let mut palette = Palette(BTreeMap::new());
    let parts = pools.iter().flat_map(|used| used.partitions.values());
    for (name, _) in parts.chain(all.clone()).flat_map(users) {
        let rank = palette.0.len().try_into().unwrap_or(0);
        palette.0.entry(name).or_insert(rank);
    }
    let nodes: BTreeMap<_, _> = all
        .flat_map(|usage| &usage.nodes)
        .map(|used| (&used.node.name, used.misplaced.len()))
        .collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                title { "Usher: pools" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { "Pools" }
                    p { (counted(pools.len(), "pool")) ", " (counted(nodes.len(), "node")) ", " (counted(nodes.values().sum(), "misplaced pod")) }
                    input #filter type="search" placeholder="Filter by pool, node or namespace" aria-label="Filter";
                    label { input #misplaced type="checkbox"; " Only nodes with misplaced pods" }
                    output #shown {}
                }
                p.key { "Each box is a node, filled by its most requested resource and coloured by namespace. A red mark means misplaced pods. Pick a node for its details." }
                main {
                    @for used in pools {
                        @if used.partitions.is_empty() {
                            (section(&used.name, &used.usage, &palette))
                        }
                        @for (value, usage) in &used.partitions {
                            (section(&format!("{}/{value}", used.name), usage, &palette))
                        }
                        @if !used.drifted.is_empty() { (drifted(used)) }
                    }
                    @if let Some(usage) = unpooled { (section("In no pool", usage, &palette)) }
                }
                pre #details hidden {}
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    printable_lines(page.into_string()) + "\n"
}

fn section(name: &str, usage: &Usage<'_>, palette: &Palette<'_>) -> Markup {
    let (users, misplaced) = (users(usage), usage.misplaced().count());
    html! {
        section.wide[usage.nodes.len() > 60] data-name=(name) {
            h2 { (name) " " small { (counted(usage.nodes.len(), "node")) } }
            @if usage.nodes.is_empty() {
                p { "At zero." @if !usage.node_groups.is_empty() { " NodePool " (listing(&usage.node_groups)) " can grow it." } }
            } @else {
                dl {
                    @for fill in Fill::of(usage) {
                        dt { (fill.resource) }
                        dd { meter value=(format!("{:.3}", fill.share())) {} " " (fill.figures()) }
                    }
                }
            }
            div.nodes { @for used in &usage.nodes { (node(used, palette)) } }
            ul.legend {
                @for (namespace, pods) in users.iter().take(MAX_IN_LEGEND) {
                    li { i style={ "background:" (palette.colour(namespace)) } {} (printable(namespace)) " " small { (pods) } }
                }
                @if users.len() > MAX_IN_LEGEND { li { "and " (users.len() - MAX_IN_LEGEND) " more" } }
            }
            @if !usage.granted.is_empty() { p { "Granted to " (listing(&usage.granted)) "." } }
            @if !usage.why.is_empty() {
                details.why {
                    summary { "Who may use it, and why" }
                    @for (namespace, ways) in usage.why.iter().take(MAX_REASONS_SHOWN) {
                        p { b { (printable(namespace)) } ": " (printable(&listing(ways).joined_by("; ").to_string())) }
                    }
                    @if usage.why.len() > MAX_REASONS_SHOWN { p { code { "usher access" } " lists them all." } }
                }
            }
            @if misplaced > 0 {
                details {
                    summary { (counted(misplaced, "misplaced pod")) }
                    @for (running, fault) in usage.misplaced().take(MAX_MISPLACED_SHOWN) {
                        p { b { (printable(&format!("{}/{}", running.pod.namespace, running.pod.name))) } " on " (running.pod.node_name) ": " (fault) }
                    }
                    @if misplaced > MAX_MISPLACED_SHOWN { p { "Each marked node lists its own." } }
                }
            }
        }
    }
}

fn drifted(used: &PoolUse<'_>) -> Markup {
    html! {
        section.drifted data-name=(used.name) {
            h2 { (used.name) " " small { (counted(used.drifted.len(), "drifted node")) } }
            p { (listing(used.drifted.iter().map(|(node, lacking)| format!("{} lacks the {lacking}", node.name))).joined_by("; ")) "." }
        }
    }
}

fn node(used: &NodeUse<'_>, palette: &Palette<'_>) -> Markup {
    let fills = Fill::all(&requested_by(used.pods.iter().copied()), &used.allocatable);
    let fullest = fills
        .iter()
        .max_by(|a, b| a.share().total_cmp(&b.share()))
        .map_or("cpu", |fill| fill.resource);
    let whole = used.allocatable.get(fullest).copied().unwrap_or_default().to_f64();
    let mut details = printable(&used.node.name);
    for fill in &fills {
        let _ = write!(details, "\n{} {}", printable(fill.resource), fill.figures());
    }
    let mut bands = Vec::new();
    for pods in used.pods.chunk_by(|a, b| a.pod.namespace == b.pod.namespace) {
        let namespace = pods[0].pod.namespace.as_str();
        let amount: f64 = pods
            .iter()
            .filter_map(|running| running.demands.requests.get(fullest))
            .map(crate::matching::Quantity::to_f64)
            .sum();
        // A pod that requests nothing is still there.
        bands.push((
            if whole > 0.0 { amount / whole * 100.0 } else { 0.0 }.max(4.0),
            namespace,
        ));
        let _ = write!(details, "\n{}: {}", printable(namespace), counted(pods.len(), "pod"));
    }
    for (running, fault) in &used.misplaced {
        let _ = write!(
            details,
            "\n{}",
            printable(&format!(
                "Misplaced: {}/{}: {fault}",
                running.pod.namespace, running.pod.name
            ))
        );
    }
    bands.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut stops, mut filled) = (String::new(), 0.0);
    for (share, namespace) in bands.iter().take(MAX_BANDS) {
        filled += share;
        let _ = write!(stops, "{} 0 {filled:.0}%,", palette.colour(namespace));
    }
    let rest: f64 = bands.iter().skip(MAX_BANDS).map(|(share, _)| share).sum();
    let style = format!(
        "background-image:linear-gradient(0deg,{stops}#999 0 {:.0}%,#0000 0)",
        filled + rest
    );
    html! { button.node.misplaced[!used.misplaced.is_empty()] title=(details) style=(style) {} }
}
