//! `explain`: which policies apply, and what rules each node out.

use serde_json::json;

use crate::{
    commands::{node_from_yaml, with_objects},
    support::{items, pod, resource},
};

#[test]
fn explain_lists_policies_by_precedence() {
    let objects = [resource(
        "Policy z-first {precedence: 9, match: {namespaces: [team-a]}}",
    )];
    let data = with_objects("explain -o json -", &objects, &pod("team-a", "p", "{}").to_string()).json();
    assert!(
        data["results"][0]["contributions"]
            .as_object()
            .unwrap()
            .keys()
            .eq(["z-first", "team-a"])
    );
}

#[test]
fn explain_says_what_rules_each_node_out_and_groups_like_nodes() {
    let mut cordoned = node_from_yaml(
        "a-north",
        "{dedicated: team-a, zone: east}",
        "[{key: slow, effect: PreferNoSchedule}]",
    );
    cordoned["spec"]["unschedulable"] = json!(true);
    let objects = [
        cordoned,
        node_from_yaml(
            "a-south",
            "{dedicated: team-a, zone: east}",
            "[{key: slow, effect: PreferNoSchedule}]",
        ),
    ];
    let sent = pod("team-a", "p", "nodeSelector: {zone: east}").to_string();
    let result = with_objects("explain -o json -", &objects, &sent).json()["results"][0].take();
    let of = |name: &str, field: &str| {
        items(&result["nodes"])
            .iter()
            .find(|node| node["name"] == name)
            .unwrap()[field]
            .clone()
    };
    assert_eq!(of("a-north", "reasons"), json!(["cordoned"]));
    assert_eq!(of("a-west", "reasons"), json!(["nodeSelector needs zone=east"]));
    assert_eq!(
        of("b-east", "reasons"),
        json!([
            r#"taint dedicated=team-b:NoSchedule is not tolerated, and its pool "team-b" is not granted"#,
            "affinity term 0 needs dedicated=team-a"
        ])
    );
    assert_eq!(of("a-south", "notes")[0], "avoided for taint slow:PreferNoSchedule");
    assert_eq!(result["unreachableSeconds"], 300);
    assert_eq!(
        result["contributions"]["team-a"][0],
        "pool team-a: chosen, attraction Required"
    );

    let twins = [
        node_from_yaml("twin-1", "{}", "[]"),
        node_from_yaml("twin-2", "{}", "[]"),
    ];
    assert!(
        with_objects("explain -", &twins, &pod("unmanaged", "p", "{}").to_string())
            .stdout
            .contains("plain, twin-1 +1")
    );
    with_objects("explain pod/gone", &[], "").could_not_run(&["no pod \"gone\""]);
}
