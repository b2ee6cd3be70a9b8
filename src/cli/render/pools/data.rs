//! The pools as JSON and YAML.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    analysis::{
        Lacking,
        usage::{PoolUse, Usage},
    },
    api::Mode,
    cli::render::pod_row::PodRow,
    objects::Amounts,
};

#[derive(Serialize)]
pub struct Data<'a> {
    pools: Vec<PoolData<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unpooled: Option<UsageData<'a>>,
}

#[derive(Serialize)]
struct PoolData<'a> {
    #[serde(flatten)]
    usage: UsageData<'a>,
    mode: Mode,
    drifted: Vec<Drifted<'a>>,
    partitions: Vec<UsageData<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UsageData<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    nodes: usize,
    requested: BTreeMap<&'a str, String>,
    allocatable: BTreeMap<&'a str, String>,
    namespaces: Vec<NamespaceData<'a>>,
    /// Those that may use it without a grant, and have no pod there.
    others: Vec<NamespaceData<'a>>,
    misplaced: Vec<PodRow<'a, Reason>>,
    node_names: Vec<&'a str>,
    node_pools: &'a [&'a str],
}

#[derive(Serialize)]
struct NamespaceData<'a> {
    name: &'a str,
    pods: usize,
    granted: bool,
    why: Vec<&'a String>,
}

#[derive(Serialize)]
struct Reason {
    reason: String,
}

#[derive(Serialize)]
struct Drifted<'a> {
    name: &'a str,
    lacks: Lacking,
}

pub fn of<'a>(pools: &'a [PoolUse<'a>], unpooled: Option<&'a Usage<'a>>) -> Data<'a> {
    let pool_data = |used: &'a PoolUse<'a>| PoolData {
        usage: usage_data(&used.name, &used.usage),
        mode: used.pool.mode,
        drifted: used
            .drifted
            .iter()
            .map(|&(node, lacks)| Drifted {
                name: &node.name,
                lacks,
            })
            .collect(),
        partitions: used
            .partitions
            .iter()
            .map(|(value, usage)| usage_data(value, usage))
            .collect(),
    };
    Data {
        pools: pools.iter().map(pool_data).collect(),
        unpooled: unpooled.map(|usage| usage_data("", usage)),
    }
}

fn usage_data<'a>(name: &'a str, usage: &'a Usage<'a>) -> UsageData<'a> {
    let namespace = |(name, pods)| NamespaceData {
        name,
        pods,
        granted: usage.granted.contains(name),
        why: usage.why.get(name).into_iter().flatten().collect(),
    };
    let (namespaces, others) = usage
        .namespaces()
        .into_iter()
        .map(namespace)
        .partition(|one: &NamespaceData<'_>| one.granted || one.pods > 0);
    UsageData {
        name,
        nodes: usage.nodes.len(),
        requested: quantities(usage.requested()),
        allocatable: quantities(usage.allocatable()),
        namespaces,
        others,
        misplaced: usage
            .misplaced()
            .map(|(running, fault)| {
                PodRow::of(
                    running,
                    Reason {
                        reason: fault.to_string(),
                    },
                )
            })
            .collect(),
        node_names: usage.nodes.iter().map(|used| &*used.node.name).collect(),
        node_pools: &usage.node_groups,
    }
}

fn quantities(amounts: Amounts<'_>) -> BTreeMap<&str, String> {
    let all = amounts.into_iter();
    all.map(|(name, amount)| {
        (
            name,
            if name == "memory" {
                amount.to_string()
            } else {
                amount.to_decimal()
            },
        )
    })
    .collect()
}
