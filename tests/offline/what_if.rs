//! `what-if taint`.

use crate::{
    commands::with_objects,
    support::{each, items, pod, text},
};

#[test]
fn what_if_tells_who_goes_when_and_who_has_nowhere_to_go() {
    let on = |node: &str, name, tolerations: &str| {
        pod(
            "team-a",
            name,
            &format!("{{nodeName: {node}, tolerations: [{{key: dedicated, value: team-a}}, {tolerations}]}}"),
        )
    };
    let objects = [
        on("a-east", "stays", "{key: drain, operator: Exists}"),
        on(
            "a-east",
            "later",
            "{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 30}",
        ),
        on("a-west", "now", "{key: drain, value: other}"),
    ];
    let output = with_objects(
        "what-if taint -l dedicated=team-a drain=yes:NoExecute -o json",
        &objects,
        "",
    );
    let data = output.json();
    let times: Vec<_> = items(&data["pods"])
        .iter()
        .map(|pod| (text(&pod["name"]), pod["evictedAfterSeconds"].as_i64()))
        .collect();
    assert_eq!(
        (output.code, times),
        (1, vec![("now", Some(0)), ("later", Some(30)), ("stays", None)])
    );
    assert_eq!(each(items(&data["stranded"]), "/name"), ["now"]);

    with_objects("what-if taint a-east drain:NoSchedule dedicated-", &objects, "").succeeded();
    with_objects("what-if taint a-east drain=yes", &objects, "").could_not_run(&["key=value:Effect"]);
    with_objects("what-if taint nowhere drain:NoExecute", &objects, "").could_not_run(&["no node \"nowhere\""]);
}
