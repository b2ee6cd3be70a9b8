//! The manual's links and YAML.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::support::{process::usher, released::documents, text};

fn pages() -> Vec<(PathBuf, String)> {
    let files = [".", "docs", "certs"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2)
}

fn yaml_blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix("yaml\n"))
}

/// As GitHub makes them from the headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = prose(page)
        .flat_map(str::lines)
        .filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    headings
        .map(|(_, title)| {
            title
                .to_lowercase()
                .replace(' ', "-")
                .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
        })
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_every_page_is_in_the_readme() {
    let (mut broken, mut count) = (Vec::new(), 0);
    for (path, page) in pages() {
        let targets = prose(&page)
            .flat_map(|part| part.split("](").skip(1))
            .filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (name, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if name.is_empty() {
                path.clone()
            } else {
                path.with_file_name(name)
            };
            let has_anchor = || {
                anchors(&fs::read_to_string(&file).unwrap())
                    .iter()
                    .any(|own| own == anchor)
            };
            if !(file.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {target}", path.display()));
            }
            count += 1;
        }
        assert!(
            !path.starts_with("docs") || include_str!("../../README.md").contains(&format!("({})", path.display())),
            "{}",
            path.display()
        );
    }
    assert_eq!(broken, [""; 0]);
    assert!(count > 100);
}

#[test]
fn every_yaml_block_parses_and_every_pool_and_policy_in_one_is_valid() {
    let mut count = 0;
    for (path, page) in pages() {
        for object in yaml_blocks(&page).flat_map(documents) {
            if ["PlacementPool", "PlacementPolicy"].contains(&text(&object["kind"])) {
                let output = usher("check --from examples/quickstart/cluster.yaml -", object.to_string());
                assert_eq!(output.code, 0, "{}: {}", path.display(), output.stderr);
                count += 1;
            }
        }
    }
    assert!(count > 10);
}

#[test]
fn the_first_pages_show_what_the_examples_test() {
    let tested = documents(include_str!("../../examples/team-gpu-spot/cluster.yaml"));
    let first = documents(yaml_blocks(include_str!("../../README.md")).next().unwrap());
    assert_eq!(first, tested[..4]);

    let concepts = include_str!("../../docs/concepts.md");
    assert!(concepts.split_whitespace().count() <= 2000);
    let blocks: Vec<Value> = yaml_blocks(concepts).flat_map(documents).collect();
    let placed = usher(
        "check -o json --from examples/team-gpu-spot/cluster.yaml examples/team-gpu-spot/allowed.yaml",
        "",
    )
    .json();
    let spec = &placed["results"][0]["podSpec"];
    let added = json!({"tolerations": [spec["tolerations"][2]], "affinity": spec["affinity"]});
    assert!(
        blocks.contains(&added) && [0, 1, 3].iter().all(|&at| blocks.contains(&first[at])),
        "{added}"
    );
}
