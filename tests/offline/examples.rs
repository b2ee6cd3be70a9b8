//! Runs every example.

use std::fs;

use serde_json::Value;

use crate::support::{each, items, process::usher, yaml};

#[test]
fn every_example_passes_its_test_and_its_pods_land_where_they_should() {
    let expected = yaml(include_str!("../cases/example-nodes.yaml"));
    assert_eq!(
        fs::read_dir("examples").unwrap().count(),
        expected.as_object().unwrap().len()
    );
    for (name, nodes) in expected.as_object().unwrap() {
        let run = |command: &str| {
            usher(&format!("{command} --from examples/{name}/cluster.yaml -o json"), "")
                .succeeded()
                .json()
        };
        assert!(items(&run(&format!("test examples/{name}"))["checks"]).len() >= 2);
        let results = run(&format!("explain examples/{name}/allowed.yaml"));
        let fitting = |result: &Value| {
            each(
                items(&result["nodes"]).iter().filter(|node| node["fits"] != false),
                "/name",
            )
            .join(", ")
        };
        assert_eq!(
            items(&results["results"]).iter().map(fitting).collect::<Value>(),
            *nodes,
            "{name}"
        );
    }
}

#[test]
fn the_charts_crds_are_those_of_the_code() {
    let committed = fs::read_to_string("charts/usher/files/crds.yaml").unwrap();
    assert!(
        usher("crds", "").succeeded().stdout == committed,
        "run: cargo run -- crds > charts/usher/files/crds.yaml"
    );
}
