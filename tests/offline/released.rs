//! What was released keeps working: flags, routes, JSON keys, codes, schemas and the library.

use std::{collections::BTreeSet, fmt::Debug, process::ExitCode};

use kube_usher::{Error, Webhook};
use serde_json::{Value, json};

use crate::{
    review::{Answer, Review},
    support::{
        each, items,
        process::usher,
        released::{assert_kept, documents, first_loss, read, rows},
        server::Server,
        text, yaml,
    },
    world::DAEMON_SET_CONTROLLER,
};

const STATE: &str = "--from tests/released/state.json --namespace-annotations";

#[test]
fn the_comparison_allows_additions_and_new_wording_and_nothing_else() {
    let released = yaml("{a: [1, 2], b: null, c: [], message: '[some-code] one way'}");
    for (change, is_kept) in [
        ("{a: [0, 1, 2], d: 1}", true),
        ("{message: '[some-code] another way'}", true),
        ("{message: '[other-code] one way'}", false),
        ("{a: [2, 1]}", false),
        ("{a: [1]}", false),
        ("{a: ['1', '2']}", false),
        ("{b: null}", false),
        ("{c: [1]}", false),
    ] {
        let mut today = released.clone();
        json_patch::merge(&mut today, &yaml(change));
        assert_eq!(first_loss(&released, &today, "", false).is_none(), is_kept, "{change}");
    }
}

#[test]
fn the_library_keeps_its_items_and_their_types() {
    type Hook = fn(&Webhook, &[u8]) -> Result<Vec<u8>, Error>;
    fn shareable<T: Debug + Send + Sync + 'static>(value: T) -> T {
        value
    }

    let _: fn() -> ExitCode = kube_usher::run;
    let from_manifests: fn(&[u8]) -> Result<Webhook, Error> = Webhook::from_manifests;
    let webhook = shareable(from_manifests(read("state.json").as_bytes()).unwrap()).clone();
    for (hook, path) in [(Webhook::mutate as Hook, "/mutate"), (Webhook::validate, "/validate")] {
        let error: Box<dyn std::error::Error> = Box::new(shareable(hook(&webhook, b"{}").unwrap_err()));
        assert!(error.to_string().contains("no AdmissionReview"));

        let exchange = rows("reviews.json")
            .into_iter()
            .find(|exchange| exchange["path"] == path)
            .unwrap();
        let response = hook(&webhook, exchange["request"].to_string().as_bytes()).unwrap();
        assert_same_effect(&exchange, &response);
    }
}

/// Each command, argument and flag, with its default and its possible values.
fn usage(help: &str) -> BTreeSet<String> {
    let lists = help
        .split("\n\n")
        .filter(|block| block.lines().next().is_some_and(|heading| heading.ends_with(':')));
    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in lists
        .filter(|block| !block.starts_with("Example"))
        .flat_map(|block| block.lines().skip(1))
    {
        if line.starts_with(&" ".repeat(10)) {
            entries.last_mut().unwrap().1.extend([" ", line.trim()]);
        } else {
            let (name, description) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
            entries.push((name, description.to_owned()));
        }
    }
    let mut facts = BTreeSet::new();
    for (name, description) in entries {
        facts.insert(name.to_owned());
        for (label, values) in description
            .split('[')
            .filter_map(|rest| rest.split_once(']')?.0.split_once(": "))
        {
            facts.extend(values.split(", ").map(|value| format!("{name}: {label} {value}")));
        }
    }
    facts
}

#[test]
fn every_command_keeps_its_flags_and_their_defaults() {
    let mut all = BTreeSet::new();
    for row in rows("help.json") {
        let today = usage(&usher(&format!("{} -h", text(&row["command"])), "").succeeded().stdout);
        let released = usage(text(&row["help"]));
        assert_eq!(
            released.difference(&today).collect::<Vec<_>>(),
            [""; 0],
            "{}",
            row["command"]
        );
        all.extend(released);
    }
    for fact in [
        "what-if",
        "--leaf-lifetime <DURATION>: default 720h",
        "-o, --output <OUTPUT>: possible values sarif",
    ] {
        assert!(all.contains(fact), "{fact} is not compared");
    }
}

/// The release denied a pod that selects its opt-in pool, and warned of a claim that could lead to no pool.
const CORRECTED: [&str; 2] = ["shop/conflicting-affinity", "open/missing-claim"];

#[track_caller]
fn drop_only(list: &mut Value, what: &str, is_it: impl Fn(&Value) -> bool) {
    let entries = list.as_array_mut().unwrap();
    let before = entries.len();
    entries.retain(|entry| !is_it(entry));
    assert_eq!(before - entries.len(), 1, "{what} must be in the sample once");
}

/// Takes the corrected pods out of what `check` wrote, as JSON or as SARIF.
fn drop_corrected(output: &mut Value) {
    if let Some(run) = output.pointer_mut("/runs/0") {
        for pod in CORRECTED {
            drop_only(&mut run["results"], pod, |result| {
                text(&result["message"]["text"]).starts_with(&format!("Pod {pod}: "))
            });
        }
        // No other pod broke this rule, and only broken rules are listed.
        let code = "conflicting-affinity";
        drop_only(&mut run["tool"]["driver"]["rules"], code, |rule| rule["id"] == code);
    } else {
        for pod in CORRECTED {
            drop_only(&mut output["results"], pod, |result| {
                pod.split_once('/') == Some((text(&result["namespace"]), text(&result["name"])))
            });
        }
    }
}

#[test]
fn every_command_keeps_its_keys_its_codes_and_its_exit_status() {
    for mut row in rows("commands.json") {
        if text(&row["arguments"]).starts_with("check ") {
            drop_corrected(&mut row["output"]);
        }
        let arguments = text(&row["arguments"]);
        let output = usher(arguments, "");
        assert_eq!(row["status"], output.code, "{arguments}");
        assert_kept(&row["output"], &output.json());
        if arguments.contains("-o json") {
            assert_eq!(
                yaml(&usher(&arguments.replace("-o json", "-o yaml"), "").stdout),
                output.json()
            );
        }
    }
    let proposal = usher(&format!("discover {STATE}"), "").succeeded().stdout;
    let mut proposed = documents(&proposal);
    proposed.sort_by_key(|resource| resource["kind"] != "PlacementPool");
    assert_kept(&json!(documents(&read("discovered.yaml"))), &json!(proposed));
}

/// A patch may be spelled in another way, as long as it leads to the same object.
fn assert_same_effect(exchange: &Value, response: &[u8]) {
    let effect = |body: &[u8]| {
        let mut object = exchange["request"]["request"]["object"].clone();
        let had_priority = object.pointer("/spec/priority").is_some();
        json_patch::patch(&mut object, &Answer::read(body).patch()).unwrap();
        // The release set a class without its priority, which Kubernetes refuses on a second call.
        if !had_priority && let Some(spec) = object["spec"].as_object_mut() {
            spec.retain(|field, _| field != "priority" && field != "preemptionPolicy");
        }
        // Nor did it record the class.
        if let Some(added) = object.pointer_mut("/metadata/annotations/kube-usher.io~1added") {
            *added = serde_json::from_str(text(added)).unwrap();
            added.as_object_mut().unwrap().remove("priorityClass");
        }
        object
    };
    let mut released = exchange["response"].clone();
    assert_eq!(effect(response), effect(released.to_string().as_bytes()));
    released["response"].as_object_mut().unwrap().remove("patch");
    assert_kept(&released, &serde_json::from_slice(response).unwrap());
}

#[test]
fn the_routes_answer_the_same_and_stored_records_are_taken_back_the_same() {
    let server = Server::with_flags(STATE);
    for exchange in rows("reviews.json") {
        let response = server.post(text(&exchange["path"]), &exchange["request"].to_string());
        assert_same_effect(&exchange, response.body.as_bytes());
    }
    assert_eq!(
        ["/livez", "/readyz", "/metrics"].map(|path| server.get(path).status),
        [200; 3]
    );
}

/// The defaults and the required fields of a schema, each with its path.
fn demands(schema: &Value, path: &str) -> BTreeSet<String> {
    let mut found: BTreeSet<_> = schema
        .get("default")
        .map(|_| format!("{path} has a default"))
        .into_iter()
        .collect();
    found.extend(
        each(items(&schema["required"]), "")
            .iter()
            .map(|name| format!("{path}.{name} is required")),
    );
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        found.extend(demands(field, &format!("{path}.{name}")));
    }
    for inner in ["items", "additionalProperties"]
        .iter()
        .filter_map(|key| schema.get(key))
    {
        found.extend(demands(inner, &format!("{path}[]")));
    }
    found
}

/// The API server would put a new default on every stored object, and a replica of the old release
/// could then read none of them.
#[test]
fn the_crds_keep_every_field_and_no_newer_field_has_a_default() {
    let today = documents(&usher("crds", "").succeeded().stdout);
    let mut released = documents(&read("crds.yaml"));
    assert_kept(&json!(released), &json!(today));
    let later = documents(&read("36e2baf/crds.yaml"));
    assert_kept(&json!(later), &json!(today));
    released.extend(later);
    for released in &released {
        let today = today
            .iter()
            .find(|crd| crd["metadata"]["name"] == released["metadata"]["name"])
            .unwrap();
        let [before, now] =
            [released, today].map(|crd| demands(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], ""));
        assert!(before.contains(".spec.mode has a default") || before.contains(".spec.standby is required"));
        // A field inside a new, optional one may be required.
        let is_new = |demand: &&String| {
            let parent = demand
                .rsplit_once('.')
                .unwrap()
                .0
                .replace('.', "/properties/")
                .replace("[]", "/items");
            let schema = &released["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            demand.ends_with("default") || schema.pointer(&parent).is_some()
        };
        assert_eq!(now.difference(&before).filter(is_new).collect::<Vec<_>>(), [""; 0]);
    }
}

#[test]
fn the_chart_keeps_its_values_and_their_defaults() {
    for name in ["values.yaml", "values.schema.json"] {
        let today = std::fs::read_to_string(format!("charts/usher/{name}")).unwrap();
        // The pattern for an exempt namespace takes all that it did, and `*` too.
        assert_kept(&yaml(&read(name)), &yaml(&today.replace("a-z0-9*]", "a-z0-9]")));
        assert_kept(&yaml(&read(&format!("36e2baf/{name}"))), &yaml(&today));
    }
}

#[test]
fn what_the_last_release_placed_is_still_in_order_and_can_be_taken_back() {
    let mut stored = rows("36e2baf/state.json");
    stored.retain(|object| object["kind"] != "NamespacePlacement");
    let webhook = Webhook::from_manifests(
        json!({"apiVersion": "v1", "kind": "List", "items": stored})
            .to_string()
            .as_bytes(),
    )
    .unwrap();
    stored.retain(|object| ["Pod", "DaemonSet"].contains(&text(&object["kind"])));
    assert_eq!(stored.len(), 3);
    for object in &stored {
        let is_daemons = !object["metadata"]["ownerReferences"].is_null();
        let sender = if is_daemons { DAEMON_SET_CONTROLLER } else { "tenant" };
        let (again, answer) = Review::create(object)
            .with("userInfo", json!({"username": sender}))
            .admit(&webhook);
        assert_eq!((&again, answer.codes()), (object, Vec::new()));
    }

    let placed = stored
        .iter()
        .find(|object| object["metadata"]["name"] == "placed")
        .unwrap();
    let moved = Review::create(placed)
        .with("namespace", json!("open"))
        .mutated(&webhook);
    let seconds: Vec<_> = items(&moved["spec"]["tolerations"])
        .iter()
        .map(|one| &one["tolerationSeconds"])
        .collect();
    assert_eq!(seconds, [300, 300]);
    assert!(!moved["spec"].to_string().contains("red\""), "{moved}");
}
