//! `access`: its rows, and the difference between two states.

use serde_json::{Value, json};

use crate::support::{
    items, node,
    process::{Output, file_with, usher},
    resource, text,
    witnesses::as_list,
    yaml,
};

pub const PCI: &str =
    "Pool pci {taints: [{key: dedicated, value: pci, effect: NoSchedule}], nodeSelector: {matchLabels: {pool: pci}}}";
pub const PAYMENTS: &str = "Policy payments {match: {namespaces: [payments, 'pci-*']}, pools: [{name: pci}]}";
const GPU: &str = "Pool gpu {taints: [{key: nvidia.com/gpu, effect: NoSchedule}], nodeSelector: {matchLabels: {accelerator: nvidia}}, reservedFor: {resources: [nvidia.com/gpu]}}";
pub const TEAMS: &str = "Pool teams {taints: [{key: team, effect: NoSchedule}], nodeSelector: {matchExpressions: [{key: team, operator: Exists}]}, partition: {nodeLabel: team, taint: team}}";

/// The namespaces `payments` and `shop`, and these pools, policies and other objects. A later one replaces its namesake.
pub fn state(objects: &[&str]) -> String {
    let namespace =
        |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"owner": name}}});
    let mut all = Vec::from(["payments", "shop"].map(namespace));
    for object in objects.iter().map(|one| {
        if one.starts_with("Po") {
            resource(one)
        } else {
            yaml(one)
        }
    }) {
        all.retain(|known| {
            (&known["kind"], &known["metadata"]["name"]) != (&object["kind"], &object["metadata"]["name"])
        });
        all.push(object);
    }
    as_list(&all)
}

/// Each as `pool namespace via policy`, but for the namespaces that are always exempt.
fn lines(rows: &Value) -> Vec<String> {
    let line = |row: &Value| {
        let who = if row["namespace"].is_null() {
            &row["rule"]
        } else {
            &row["namespace"]
        };
        [&row["pool"], who, &row["via"], &row["policy"]]
            .map(|cell| cell.as_str().unwrap_or("-"))
            .join(" | ")
    };
    items(rows)
        .iter()
        .filter(|row| !text(&row["namespace"]).starts_with("kube-"))
        .map(line)
        .collect()
}

fn access(flags: &str, objects: &[&str]) -> Vec<String> {
    lines(
        &usher(&format!("access --from - -o json {flags}"), state(objects))
            .succeeded()
            .json()["access"],
    )
}

fn diff(flags: &str, old: &[&str], new: &[&str]) -> Output {
    let old = file_with(state(old));
    usher(
        &format!("access --from - --against {} {flags}", old.path().display()),
        state(new),
    )
}

#[test]
fn each_way_has_its_row() {
    assert_eq!(
        access("", &[PCI, PAYMENTS]),
        [
            "pci | payments | default | payments",
            "pci | namespaces named pci-* | default | payments",
            "- | shop | unguarded | -",
            "- | any namespace | unguarded | -",
        ]
    );
    let of_shop = |pool: &str, more: &[&str]| access(&format!("{pool} -n shop"), &[&[PCI, GPU, TEAMS], more].concat());
    let policy = |rest: &str| format!("Policy p {{match: {{namespaces: [shop]}}, {rest}}}");
    assert_eq!(of_shop("pci", &[]), [""; 0]);
    assert_eq!(
        of_shop("pci", &[&policy("pools: [{name: pci, optIn: true}]")]),
        ["pci | shop | opt-in | p"]
    );
    assert_eq!(
        of_shop("pci", &[&policy("exempt: true")]),
        ["pci | shop | exemption | p"]
    );
    assert_eq!(
        of_shop("gpu", &[&policy("pools: [{name: gpu}]")]),
        ["gpu | shop | resource | p", "gpu | shop | daemon-set | p"]
    );
    assert_eq!(
        of_shop("gpu", &[&policy("pools: [{name: gpu, withoutRequest: true}]")]),
        ["gpu | shop | resource | p", "gpu | shop | helper | p"]
    );
    let own = policy("pools: [{name: teams, partitionFrom: {namespaceLabel: owner}}]");
    assert_eq!(of_shop("teams", &[&own]), ["teams/shop | shop | default | p"]);
    assert_eq!(of_shop("teams/blue", &[&own]), [""; 0]);
    assert_eq!(
        of_shop("teams/blue", &[&policy("pools: [{name: teams, allPartitions: true}]")]),
        ["teams/blue | shop | default | p"]
    );
    let inner = "Pool inner {taints: [{key: dedicated, value: pci, effect: NoSchedule}], nodeSelector: {matchLabels: {pool: pci, disk: ssd}}}";
    assert_eq!(
        of_shop("pci", &[inner, &policy("pools: [{name: inner}]")]),
        ["pci | shop | other-pool | p"]
    );
    let group = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: g}, spec: {template: {spec: {requirements: [{key: pool, operator: In, values: [pci, web]}]}}}}";
    for open in [
        &PCI.replace("{taints", "{mode: Warn, taints"),
        &PCI.replace("NoSchedule", "PreferNoSchedule"),
        &node("one", "pool: pci", &[]),
        group,
    ] {
        assert_eq!(of_shop("pci", &[open]), ["pci | shop | unguarded | -"], "{open}");
    }
    assert_eq!(
        access("pci -n shop --namespace-selector owner=payments", &[PCI]),
        ["pci | shop | unguarded | -"]
    );
    let waiver = policy("pools: [{name: pci}], whenUnavailable: AdmitUnplaced");
    assert_eq!(
        of_shop("", &[&waiver]),
        ["pci | shop | default | p", "- | shop | unguarded | p"]
    );
    assert_eq!(access("pci --without policy/payments", &[PCI, PAYMENTS]), [""; 0]);
}

#[test]
fn pools_share_nodes_as_the_nodes_say_or_else_as_they_could() {
    let other = "Pool other {taints: [{key: dedicated, value: pci, effect: NoSchedule}], nodeSelector: {matchLabels: {rack: one}}}";
    let grant = "Policy p {match: {namespaces: [shop]}, pools: [{name: other}]}";
    for (labels, count) in [("disk: ssd", 1), ("pool: pci", 0), ("pool: pci, rack: one", 1)] {
        assert_eq!(
            access("pci", &[PCI, other, grant, &node("one", labels, &["dedicated=pci"])]).len(),
            count,
            "{labels}"
        );
    }
}

#[test]
fn a_requirement_is_a_condition_only_where_it_holds_and_its_loss_is_a_gain() {
    let requiring = |values| PCI.replace("{taints", &format!("{{requires: {values}, taints"));
    let [gvisor, kata, both] = [
        "{runtimeClassName: gvisor}",
        "{runtimeClassName: kata}",
        "{runtimeClassName: gvisor, schedulerName: kai}",
    ]
    .map(requiring);
    let gains = |old: &str, new: &str| diff("", &[old, PAYMENTS], &[new, PAYMENTS]).code == 1;
    assert!(gains(&gvisor, PCI) && gains(&gvisor, &kata) && gains(&both, &gvisor));
    assert!(!gains(PCI, &gvisor) && !gains(&gvisor, &both) && !gains(&both, &both));

    let tightened = diff("", &[PCI, PAYMENTS], &[&gvisor, PAYMENTS]).stdout;
    assert!(
        tightened.contains("only the pods without runtimeClassName gvisor"),
        "{tightened}"
    );

    let optional = "Policy p {match: {namespaces: [shop]}, pools: [{name: pci, optIn: true}]}";
    let untainted = "Pool pci {requires: {runtimeClassName: gvisor}, nodeSelector: {matchLabels: {pool: pci}}}";
    let (tainted_node, drifted_node) = (
        node("one", "pool: pci", &["dedicated=pci"]),
        node("one", "pool: pci", &[]),
    );
    let is_open =
        |pool, node| access("pci -n shop", &[pool, optional, node]).contains(&"pci | shop | unguarded | -".to_owned());
    assert!(!is_open(&gvisor, &tainted_node) && is_open(&gvisor, &drifted_node) && is_open(untainted, &drifted_node));
}

#[test]
fn an_open_pools_new_name_gains_nothing_even_where_it_is_asked_for() {
    let [old, new] =
        ["general", "shared"].map(|name| format!("Pool {name} {{nodeSelector: {{matchLabels: {{pool: any}}}}}}"));
    for name in ["", "general", "shared"] {
        let output = diff(&format!("{name} -o json"), &[&old], &[&new]).succeeded();
        assert_eq!(output.json(), json!({"gained": [], "lost": []}), "{name}");
    }
}

#[test]
fn a_change_that_takes_nobody_further_gains_nothing() {
    let renamed = PAYMENTS.replace("Policy payments", "Policy cards");
    assert_eq!(
        diff("-o json", &[PCI, PAYMENTS], &[PCI, &renamed]).succeeded().json(),
        json!({"gained": [], "lost": []})
    );
    for wider in [
        &PAYMENTS.replace("pci-*", "p*"),
        &PAYMENTS.replace("pools:", "attraction: Preferred, pools:"),
        "Policy agents {match: {namespaces: [shop], daemonSets: Only}, exempt: true}",
        "Policy any {match: {namespaceSelector: {matchLabels: {pci: 'yes'}}}, pools: [{name: pci}]}",
        &PCI.replace("{taints", "{mode: Warn, taints"),
    ] {
        let (narrow, wide) = ([PCI, PAYMENTS], [PCI, PAYMENTS, wider]);
        let (there, back) = (
            diff("pci -o json", &narrow, &wide).json(),
            diff("pci -o json", &wide, &narrow).succeeded().json(),
        );
        assert_eq!(there["gained"], back["lost"], "{wider}");
        assert_eq!(diff("", &narrow, &wide).code, 1, "{wider}");
    }
}

#[test]
fn a_longer_loan_another_label_value_and_a_removed_guard_are_gains() {
    let gained = |old: &[&str], new: &[&str]| lines(&diff("pci -o json", old, new).json()["gained"]);
    let loan = |until| {
        format!(
            "Policy loan {{match: {{namespaces: [shop]}}, pools: [{{name: pci}}], expiresAt: '{until}-01-01T00:00:00Z'}}"
        )
    };
    assert_eq!(
        gained(&[PCI, &loan(2998)], &[PCI, &loan(2999)]),
        ["pci | shop | default | loan"]
    );
    assert_eq!(gained(&[PCI, &loan(2999)], &[PCI, &loan(2998)]), [""; 0]);
    let by_label = |values| {
        format!(
            "Policy p {{match: {{namespaceSelector: {{matchExpressions: [{{key: env, operator: In, values: [{values}]}}]}}}}, pools: [{{name: pci}}]}}"
        )
    };
    assert_eq!(
        gained(&[PCI, &by_label("a")], &[PCI, &by_label("a, b")]),
        ["pci | namespaces with env In (a,b) | default | p"]
    );
    assert!(gained(&[PCI, GPU], &[GPU]).contains(&"pci | shop | unguarded | -".to_owned()));
    let text = diff("-o markdown", &[PCI], &[PCI, PAYMENTS]).stdout;
    assert!(
        text.starts_with("### Gained access\n\n| Pool |") && text.contains(r"pci-\*"),
        "{text}"
    );
}

#[test]
fn the_text_stays_short_for_many_namespaces() {
    let namespaces: Vec<_> = (0..300)
        .map(|number| {
            format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: n{number}, labels: {{owner: o{number}}}}}}}")
        })
        .collect();
    let mut all = vec![
        TEAMS,
        "Policy teams {pools: [{name: teams, partitionFrom: {namespaceLabel: owner}}]}",
    ];
    all.extend(namespaces.iter().map(String::as_str));
    let text = usher("access --from -", state(&all)).succeeded().stdout;
    assert!(text.len() < 3000 && text.contains("and 296 more"), "{text}");
}

#[test]
fn what_cannot_be_answered_is_an_error() {
    let run = |flags: &str, objects: &[&str]| usher(&format!("access --from - {flags}"), state(objects));
    run("pcj", &[PCI]).could_not_run(&["no pool \"pcj\""]);
    run("pci/red", &[PCI]).could_not_run(&["no partition"]);
    run("-n shoq", &[PCI]).could_not_run(&["no namespace"]);
    run("", &[]).could_not_run(&["placementpools"]);
    let selecting: Vec<_> = (0..11)
        .map(|key| format!("Policy p{key} {{match: {{podSelector: {{matchLabels: {{k{key}: v}}}}}}}}"))
        .collect();
    run("", &selecting.iter().map(String::as_str).collect::<Vec<_>>()).could_not_run(&["1024 kinds of pod"]);
}

#[test]
fn pools_says_why_a_namespace_may_use_one() {
    let objects = [
        PCI,
        PAYMENTS,
        "Policy agents {match: {namespaces: [shop]}, exempt: true}",
        &node("one", "pool: pci", &["dedicated=pci"]),
    ];
    for format in ["text", "json", "html"] {
        let text = usher(&format!("pools pci --from - -o {format}"), state(&objects))
            .succeeded()
            .stdout;
        assert!(
            text.contains("default, by policy payments") && text.contains("exemption, by policy agents"),
            "{text}"
        );
    }
}

#[test]
fn the_diff_goes_by_nodes_needs_and_times_and_not_by_names() {
    let is_gain = |old: &[&str], new: &[&str]| diff("", old, new).code == 1;
    let with = |old: &str, new: &str| {
        is_gain(
            &[PCI, GPU, TEAMS, PAYMENTS, old],
            &[PCI, GPU, TEAMS, PAYMENTS, old, new],
        )
    };
    let until = |policy: &str| policy.replace("match:", "expiresAt: '2999-01-01T00:00:00Z', match:");
    let policy = |rest: &str| format!("Policy p {{match: {{namespaces: [shop]}}, {rest}}}");
    let grant = "Policy grant {match: {namespaces: [shop]}, pools: [{name: pci}], attraction: None}";
    assert!(with(&until(&policy("exempt: true")), grant));
    assert!(with(PAYMENTS, &until(PAYMENTS)));
    assert!(with(&PCI.replace("pool: pci", "pool: pci, zone: a"), PCI));
    assert!(with(
        &policy("pools: [{name: gpu}]"),
        &GPU.replace("[nvidia.com/gpu]", "[nvidia.com/gpu, cpu]")
    ));
    let teams = |label| {
        format!(
            "Policy t {{match: {{namespaces: ['t-*']}}, pools: [{{name: teams, partitionFrom: {{namespaceLabel: {label}}}}}]}}"
        )
    };
    assert!(with(&teams("owner"), &teams("kubernetes.io/metadata.name")));
    let selecting = |more| {
        format!(
            "Policy s {{match: {{namespaceSelector: {{matchExpressions: [{{key: team, operator: Exists}}, {more}]}}}}, pools: [{{name: pci}}]}}"
        )
    };
    assert!(with(&selecting("{key: dev, operator: DoesNotExist}"), &selecting("")));
    let (injecting, narrowed) = (
        policy("tolerations: {inject: [{key: dedicated, value: pci}]}"),
        PCI.replace("pool: pci", "pool: pci, zone: a"),
    );
    assert!(with(&injecting, &narrowed));
    assert_eq!(
        access(
            "pci -n shop",
            &[&narrowed, &injecting, &node("one", "pool: pci", &["dedicated=pci"])]
        ),
        ["pci | shop | unguarded | -"]
    );
    let waiver = policy("pools: [{name: teams, allPartitions: true}], whenUnavailable: AdmitUnplaced");
    assert_eq!(
        access("pci -n shop", &[PCI, TEAMS, &waiver, &node("one", "pool: pci", &[])]),
        ["pci | shop | unguarded | p"]
    );
    assert_eq!(
        access(
            "pci -n payments",
            &[PCI, PAYMENTS, &node("one", "pool: pci", &["typo=pci"])]
        ),
        ["pci | payments | default | payments"]
    );

    assert!(!is_gain(&[PCI, PAYMENTS], &[PCI, PAYMENTS, GPU]));
    assert!(!is_gain(
        &[PCI, PAYMENTS],
        &[
            &PCI.replace("Pool pci", "Pool cards"),
            &PAYMENTS.replace("name: pci", "name: cards")
        ]
    ));
    assert!(!is_gain(&[PCI, grant, &until(&policy("exempt: true"))], &[PCI, grant]));
}
