//! What the commands have in common, and the helpers that run them on files.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{
    CLUSTER,
    cases::Case,
    each, items, pod,
    process::{Output, file_with, run, usher, usher_command},
    text, yaml,
};

/// Runs a command on the example cluster and these objects.
pub fn with_objects(arguments: &str, objects: &[Value], input: &str) -> Output {
    let file = file_with(json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    usher(
        &format!("{arguments} --from {CLUSTER} --from {}", file.path().display()),
        input,
    )
}

pub fn owned(mut pod: Value, kind: &str, name: &str) -> Value {
    pod["metadata"]["ownerReferences"] = json!([{"kind": kind, "name": name, "controller": true}]);
    pod["metadata"]["labels"] = json!({"pod-template-hash": "5d"});
    pod
}

pub fn node_from_yaml(name: &str, labels: &str, taints: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": yaml(labels)}, "spec": {"taints": yaml(taints)}})
}

pub fn findings(output: &Output) -> Vec<String> {
    let line = |finding: &Value| ["code", "kind", "name"].map(|field| text(&finding[field])).join(" ");
    items(&output.json()["findings"]).iter().map(line).collect()
}

#[test]
fn check_and_explain_give_every_case_its_outcome() {
    // From files nobody is the sender, so a forged owner changes nothing here either.
    for case in Case::all() {
        let output = with_objects("explain -o json -", &[], &case.pod().to_string());
        let result = &output.json()["results"][0];
        assert_eq!(output.code, i32::from(case.denied.is_some()), "{}", case.name);
        let checked = with_objects("check -o json -", &[], &case.pod().to_string()).json()["results"][0].take();
        assert!(
            checked
                .as_object()
                .unwrap()
                .iter()
                .all(|(field, value)| result[field] == *value)
        );
        if let Some(code) = &case.denied {
            assert!(
                each(items(&result["violations"]), "/code").contains(&code.as_str()),
                "{}",
                case.name
            );
        } else {
            case.assert_admitted(&result["podSpec"], items(&result["warnings"]).len());
            let mut expected = case.nodes.unwrap();
            expected.sort();
            assert_eq!(
                each(
                    items(&result["nodes"]).iter().filter(|node| node["fits"] != false),
                    "/name"
                ),
                expected,
                "{}",
                case.name
            );
        }
    }
}

#[test]
fn it_keeps_the_habits_of_kubectl() {
    let check = || {
        let mut command = usher_command();
        command.args(["check", "--from", CLUSTER, "-"]);
        command
    };
    let sent = pod("team-a", "p", "{}").to_string();
    assert!(!run(&mut check(), &sent).stdout.contains('\u{1b}'));
    assert!(run(check().env("CLICOLOR_FORCE", "1"), &sent).stdout.contains('\u{1b}'));
    assert!(
        !run(check().env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1"), &sent)
            .stdout
            .contains('\u{1b}')
    );

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = usher_command()
        .arg("crds")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((closed.status.code(), closed.stderr.len()), (Some(0), 0));

    assert!(usher("completions bash", "").succeeded().stdout.contains("what-if"));
    usher("audit", "").could_not_run(&["no cluster is configured", "--from"]);
    usher(
        &format!("check --from {CLUSTER} --exempt-namespace team-b -"),
        pod("team-b", "p", "tolerations: [{operator: Exists}]").to_string(),
    )
    .succeeded();
}
