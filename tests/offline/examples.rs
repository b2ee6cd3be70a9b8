//! Runs every example, against the expectations in its comments.

use std::fs;

use crate::support::{each, items, process::usher};

#[test]
fn every_example_does_what_its_comments_say() {
    let folders: Vec<_> = fs::read_dir("examples")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect();
    assert!(folders.len() >= 4);
    for folder in folders.iter().map(|folder| folder.display()) {
        for (file, marker, status) in [("allowed", "# Lands on: ", 0), ("denied", "# Denied: ", 1)] {
            let path = format!("{folder}/{file}.yaml");
            let manifests = fs::read_to_string(&path).unwrap();
            let expected: Vec<_> = manifests.lines().filter_map(|line| line.strip_prefix(marker)).collect();
            let output = usher(&format!("explain --from {folder}/cluster.yaml -o json {path}"), "");
            let results = output.json()["results"].take();
            assert_eq!((output.code, items(&results).len()), (status, expected.len()), "{path}");

            for (result, expected) in items(&results).iter().zip(expected) {
                let fitting = each(
                    items(&result["nodes"]).iter().filter(|node| node["fits"] != false),
                    "/name",
                );
                let codes = each(items(&result["violations"]), "/code");
                assert!(
                    if status == 0 {
                        fitting.join(", ") == expected
                    } else {
                        codes.contains(&expected)
                    },
                    "{path}: {result}"
                );
            }
        }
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
