//! Guarantees 1 to 6 and every denial, over seeded random worlds, checked against a model and by trying every node.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use serde_json::{Value, json};

use crate::{
    model::{
        Model,
        choice::Reason,
        denials::Conflict,
        in_selector,
        partitions::is_whole,
        taints::{has_taints_of, identity},
    },
    review::{Answer, Review},
    support::{
        items,
        oracle::{open_nodes, required_terms, selects, tolerates, tolerates_all},
        random::{CORDON, Random, TAINTS},
        text,
        universe::{ALL_NODES, ALL_TAINTS, ANY_NODE, VALUES, pin_as_daemon},
    },
    world::{DAEMON_SET_CONTROLLER, World},
};

/// Each world by its seed, with its pod after mutation and the answer to that.
static WORLDS: LazyLock<Vec<(u64, World, Value, Answer)>> = LazyLock::new(|| {
    let worlds = (0..3200).map(|seed| {
        let world = World::new(seed);
        let (admitted, answer) = world.review().admit(&world.webhook);
        (seed, world, admitted, answer)
    });
    worlds.collect()
});

/// Runs the check on each pod that is admitted. It says whether the case put the guarantee to the
/// test, and enough of them must, so that a change to the generator cannot empty a test unnoticed.
fn for_admitted_pods(check: impl Fn(&World, &Model<'_>, &Value) -> bool) {
    let telling = WORLDS.iter().filter(|(seed, world, admitted, answer)| {
        let _context = ShowOnFailure(*seed, world, admitted);
        answer.is_allowed() && check(world, &Model::of(world), admitted)
    });
    let telling = telling.count();
    assert!(telling >= 50, "only {telling} cases tested anything");
}

struct ShowOnFailure<'a>(u64, &'a World, &'a Value);

impl Drop for ShowOnFailure<'_> {
    fn drop(&mut self) {
        let Self(seed, world, admitted) = self;
        if std::thread::panicking() {
            let namespace = json!([
                world.namespace_labels,
                world.annotations.default_tolerations,
                world.annotations.whitelist,
                world.annotations.node_selector
            ]);
            eprintln!(
                "seed {seed}\n{}\n{}\n{}\nnamespace {namespace}",
                json!(world.pools),
                json!(world.policies),
                json!(world.nodes)
            );
            eprintln!("sent {}\nadmitted {admitted}", world.review().body());
        }
    }
}

/// The forbidden nodes that the pod's tolerations, or its naming of a node, let it onto.
fn tolerated_and_forbidden<'a>(world: &'a World, model: &Model<'_>, pod: &Value) -> Vec<&'a Value> {
    let unmet = model.unmet(&pod["spec"]);
    let is_closed = |node: &Value, taints: &Value| {
        !model.may_use(node, taints)
            || unmet
                .iter()
                .any(|pool| in_selector(pool, node) && has_taints_of(items(taints), pool))
    };
    if let Some(name) = world.pinned_to {
        let is_forbidden = |node: &&Value| is_closed(&node["metadata"], &node["spec"]["taints"]);
        return Vec::from_iter(world.node(name).filter(is_forbidden).map(|node| &node["metadata"]));
    }
    let tolerated: Vec<_> = ALL_TAINTS
        .iter()
        .filter(|taints| tolerates_all(&pod["spec"], taints))
        .collect();
    ALL_NODES
        .iter()
        .filter(|node| tolerated.iter().any(|taints| is_closed(node, taints)))
        .collect()
}

/// A node that the pod is not granted, or whose pool requires what it lacks.
fn trespass<'a>(world: &'a World, model: &Model<'_>, pod: &Value) -> Option<&'a Value> {
    let mut nodes = tolerated_and_forbidden(world, model, pod).into_iter();
    nodes.find(|node| world.pinned_to.is_some() || selects(&pod["spec"], node))
}

#[test]
fn every_denial_is_deserved_and_no_deserved_one_is_missing() {
    let mut counts = BTreeMap::<String, usize>::new();
    for (seed, world, admitted, answer) in WORLDS.iter() {
        let _context = ShowOnFailure(*seed, world, admitted);
        // Why a node is closed to a pinned pod depends on what is found first.
        let lines = answer.codes().into_iter().zip(answer.message().lines());
        let given: BTreeSet<_> = lines
            .map(|(code, line)| {
                if line.contains(" names node ") {
                    "node-not-allowed"
                } else {
                    code
                }
            })
            .collect();
        assert_eq!(given, Model::of(world).deserved(admitted), "{}", answer.message());
        for code in given {
            *counts.entry(code.to_owned()).or_default() += 1;
        }
    }
    assert!(
        counts.len() == 9 && counts.values().all(|&count| count >= 30),
        "{counts:?}"
    );
}

#[test]
fn an_affinity_conflicts_exactly_when_no_possible_node_is_left() {
    let (mut conflicts, mut close_calls) = (BTreeMap::<Conflict, usize>::new(), 0);
    for (seed, world, admitted, answer) in WORLDS.iter() {
        let _context = ShowOnFailure(*seed, world, admitted);
        let model = Model::of(world);
        let conflict = model.conflict(admitted, &ANY_NODE);
        assert_eq!(
            answer.codes().contains(&"conflicting-affinity"),
            conflict.is_some_and(|conflict| conflict != Conflict::Requirement),
            "{conflict:?}"
        );
        if let Some(conflict) = conflict {
            *conflicts.entry(conflict).or_default() += 1;
        } else if model.conflict(admitted, &ALL_NODES).is_some() {
            // The only nodes left have a name or a value that nothing mentions.
            close_calls += 1;
        }
    }
    let count = |conflict| conflicts.get(&conflict).copied().unwrap_or_default();
    assert!(
        count(Conflict::Pools) >= 50
            && count(Conflict::Fence) >= 20
            && count(Conflict::Namespace) >= 3
            && close_calls >= 20,
        "{conflicts:?}, {close_calls} close calls"
    );
}

#[test]
fn attraction_a_placed_pod_lands_only_in_the_pools_that_the_model_chooses() {
    for_admitted_pods(|world, model, admitted| {
        let chosen = model.chosen();
        let expected: BTreeSet<_> = chosen
            .iter()
            .map(|entry| text(&entry.pool["metadata"]["name"]))
            .collect();
        let named = text(&admitted["metadata"]["annotations"]["kube-usher.io/pools"]);
        assert_eq!(named.split_terminator(',').collect::<BTreeSet<_>>(), expected);
        assert!(
            chosen
                .iter()
                .all(|entry| tolerates_all(&admitted["spec"], &entry.pool["spec"]["taints"]))
        );

        let confined_to = model.confined_to();
        let open: Vec<_> = match world.pinned_to {
            Some(name) => Vec::from_iter(world.node(name).map(|node| &node["metadata"])),
            None => ALL_NODES
                .iter()
                .filter(|node| selects(&admitted["spec"], node))
                .collect(),
        };
        for node in open {
            assert!(
                confined_to.is_empty() || confined_to.iter().any(|pool| in_selector(pool, node)),
                "it can land on {node}"
            );
        }
        !confined_to.is_empty()
    });
}

/// Without this, the test above could agree with Usher on default pools alone.
#[test]
fn the_worlds_choose_pools_for_every_reason_and_by_partitions_and_pod_selectors() {
    let mut reasons = BTreeMap::<Reason, usize>::new();
    let (mut one_partition, mut all_partitions, mut by_pod_selector) = (0, 0, 0);
    for (_, world, _, answer) in WORLDS.iter() {
        if !answer.is_allowed() {
            continue;
        }
        let model = Model::of(world);
        for (entry, reason) in model.reasons() {
            *reasons.entry(reason).or_default() += 1;
            one_partition += usize::from(!entry.pool["partOf"].is_null() && !is_whole(entry.pool));
            all_partitions += usize::from(is_whole(entry.pool));
            by_pod_selector += usize::from(!model.policy_of(&entry)["match"]["podSelector"].is_null());
        }
    }
    let is_enough = |(reason, count): (&Reason, &usize)| *count >= if *reason == Reason::Spread { 4 } else { 15 };
    assert!(reasons.len() == 5 && reasons.iter().all(is_enough), "{reasons:?}");
    assert!(
        one_partition >= 40 && all_partitions >= 40 && by_pod_selector >= 40,
        "{one_partition} in one partition, {all_partitions} in all, {by_pod_selector} by a pod selector"
    );
}

#[test]
fn exclusion_no_pod_lands_in_a_pool_that_it_is_not_granted() {
    for_admitted_pods(|world, model, admitted| {
        assert_eq!(trespass(world, model, admitted), None);
        !tolerated_and_forbidden(world, model, admitted).is_empty()
    });
}

#[test]
fn a_gpu_pod_tolerates_the_other_granted_pools_that_its_nodes_may_be_in() {
    for_admitted_pods(|_, model, admitted| {
        let (chosen, companions) = (model.chosen(), model.companions());
        for companion in &companions {
            let is_in_both =
                |node| in_selector(companion.pool, node) && chosen.iter().any(|own| in_selector(own.pool, node));
            assert!(
                !ALL_NODES.iter().any(is_in_both)
                    || tolerates_all(&admitted["spec"], &companion.pool["spec"]["taints"])
            );
        }
        !companions.is_empty()
    });
}

#[test]
fn no_widening_the_pods_own_affinity_allowed_every_final_node() {
    for_admitted_pods(|world, _, admitted| {
        for node in ALL_NODES.iter().filter(|node| selects(&admitted["spec"], node)) {
            assert!(selects(&world.pod["spec"], node), "{node} is new");
        }
        let own = required_terms(&world.pod["spec"]);
        !own.is_null() && own != required_terms(&admitted["spec"])
    });
}

#[test]
fn no_needless_narrowing_only_attraction_exclusion_and_the_namespace_rule_a_node_out() {
    for_admitted_pods(|world, model, admitted| {
        let confined_to = model.confined_to();
        let of_namespace = json!({"nodeSelector": world.annotations.node_selector});
        let is_lost = |node: &&Value| {
            selects(&world.pod["spec"], node) && selects(&of_namespace, node) && !selects(&admitted["spec"], node)
        };
        let lost: Vec<_> = ALL_NODES.iter().filter(is_lost).collect();
        for node in &lost {
            let is_outside = (!confined_to.is_empty() && !confined_to.iter().any(|pool| in_selector(pool, node)))
                || model
                    .unmet(&admitted["spec"])
                    .iter()
                    .any(|pool| in_selector(pool, node));
            let is_usable = |taints: &Value| !model.is_drifted(node, taints) && model.may_use(node, taints);
            assert!(
                is_outside || !ALL_TAINTS.iter().any(is_usable),
                "{node} is ruled out for nothing"
            );
        }
        !lost.is_empty()
    });
}

#[test]
fn idempotence_an_admitted_pod_gets_no_patch() {
    for_admitted_pods(|world, _, admitted| {
        assert_eq!(json!(world.create(admitted).mutate(&world.webhook).patch()), json!([]));
        *admitted != world.pod
    });
}

#[test]
fn nothing_else_changes_and_the_pods_own_parts_keep_their_order_and_spelling() {
    let rest = |pod: &Value| {
        let mut rest = pod.clone();
        let spec = rest["spec"].as_object_mut().unwrap();
        spec.retain(|field, _| field != "tolerations" && field != "affinity");
        let annotations = rest["metadata"]["annotations"].as_object_mut().unwrap();
        annotations.retain(|key, _| !key.starts_with("kube-usher.io/"));
        rest
    };
    let untimed = |toleration: &Value| {
        let mut untimed = toleration.clone();
        untimed.as_object_mut().unwrap().remove("tolerationSeconds");
        untimed
    };
    for_admitted_pods(|world, model, admitted| {
        let mut expected = rest(&world.pod);
        json_patch::merge(&mut expected["spec"]["nodeSelector"], &world.annotations.node_selector);
        let default = model.setting("/priorityClass/default");
        if !default.is_null() && world.pod["spec"]["priorityClassName"].is_null() {
            expected["spec"]["priorityClassName"] = default.clone();
        }
        json_patch::merge(&mut expected["spec"], &model.values());
        assert_eq!(rest(admitted), expected);

        let injected = model.injected();
        let is_replaced =
            |own: &Value| own["effect"] == "NoExecute" && injected.iter().any(|twin| identity(twin) == identity(own));
        let mut kept = items(&admitted["spec"]["tolerations"]).iter().map(untimed);
        for own in model.own.iter().filter(|own| !is_replaced(own)) {
            assert!(
                kept.any(|toleration| toleration == untimed(own)),
                "{own} is lost or moved"
            );
        }
        let mut terms = items(required_terms(&admitted["spec"])).iter();
        for own in items(required_terms(&world.pod["spec"])) {
            let extends_it = |term: &Value| {
                items(&term["matchExpressions"]).starts_with(items(&own["matchExpressions"]))
                    && ["matchFields", "fromTheFuture"]
                        .iter()
                        .all(|field| term[field] == own[field])
            };
            assert!(terms.any(extends_it), "{own} is lost or moved");
        }
        *admitted != world.pod
    });
}

#[test]
fn the_first_injected_no_execute_toleration_decides_the_seconds() {
    for_admitted_pods(|world, model, admitted| {
        let mut injected = model.injected_by_policies();
        let evicts_daemon =
            |one: &Value| world.is_daemon && one["key"].is_null() && !one["tolerationSeconds"].is_null();
        injected.retain(|toleration| toleration["effect"] == "NoExecute" && !evicts_daemon(toleration));
        for (key, _, values) in TAINTS {
            for value in values {
                let taint = json!({"key": key, "value": value, "effect": "NoExecute"});
                let Some(deciding) = injected.iter().find(|toleration| tolerates(toleration, &taint)) else {
                    continue;
                };
                let first = items(&admitted["spec"]["tolerations"])
                    .iter()
                    .find(|toleration| tolerates(toleration, &taint));
                assert_eq!(
                    first.unwrap()["tolerationSeconds"],
                    deciding["tolerationSeconds"],
                    "under {taint}"
                );
            }
        }
        !injected.is_empty()
    });
}

#[test]
fn a_pod_that_comes_from_elsewhere_is_placed_as_if_it_were_new() {
    for_admitted_pods(|world, _, admitted| {
        // Removing and shortening are not taken back.
        let is_lasting = |policy: &Value| {
            let rules = &policy["spec"]["tolerations"];
            rules["broad"] == "Remove" || !rules["maxSeconds"].is_null()
        };
        if world.policies.iter().any(is_lasting) {
            return false;
        }
        let abroad = world.review().with("namespace", json!("away")).mutated(&world.webhook);
        let (returned, answer) = world.create(&abroad).admit(&world.webhook);
        assert_eq!(answer.codes(), [""; 0]);
        assert_eq!(
            required_terms(&returned["spec"]),
            required_terms(&admitted["spec"]),
            "by way of {abroad}"
        );
        for field in ["priorityClassName", "runtimeClassName", "schedulerName"] {
            let name = |pod: &Value| text(&pod["spec"][field]).replace("default-scheduler", "");
            assert_eq!(name(&returned), name(admitted));
        }
        for taints in ALL_TAINTS.iter() {
            assert_eq!(
                tolerates_all(&returned["spec"], taints),
                tolerates_all(&admitted["spec"], taints)
            );
        }
        abroad != *admitted && abroad != world.pod
    });
}

#[test]
fn a_placed_daemon_set_has_no_pod_denied_for_its_node() {
    let mut telling = 0;
    for (seed, world, ..) in WORLDS.iter() {
        let mut template = world.pod.clone();
        template["spec"].as_object_mut().unwrap().remove("nodeName");
        let sent = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": template["metadata"], "spec": {"template": template}});
        let (placed, answer) = Review::create(&sent).admit(&world.webhook);
        let _context = ShowOnFailure(*seed, world, &placed);
        if answer.warnings().contains("Usher will deny") {
            continue;
        }
        for node in open_nodes(&placed["spec"]["template"]["spec"], &world.nodes) {
            let mut pod = placed["spec"]["template"].clone();
            pin_as_daemon(&mut pod, &node);
            let review = Review::create(&pod).with("userInfo", json!({"username": DAEMON_SET_CONTROLLER}));
            assert_eq!(review.admit(&world.webhook).1.codes(), [""; 0], "on {node}");
            telling += usize::from(placed != sent);
        }
    }
    assert!(telling >= 100, "only {telling} cases tested anything");
}

#[test]
fn validating_alone_upholds_exclusion_whatever_the_record_claims() {
    let (mut admitted, mut tempting) = (0, 0);
    for (seed, world, ..) in WORLDS.iter() {
        let mut forged = world.pod.clone();
        let record = json!({"v": 1, "tolerations": world.pod["spec"]["tolerations"]});
        forged["metadata"]["annotations"]["kube-usher.io/added"] = json!(record.to_string());
        let _context = ShowOnFailure(*seed, world, &forged);
        let trespass = trespass(world, &Model::of(world), &forged);
        if world.create(&forged).validate(&world.webhook).is_allowed() {
            assert_eq!(trespass, None);
            admitted += 1;
        }
        tempting += usize::from(trespass.is_some());
    }
    assert!(
        admitted >= 100 && tempting >= 100,
        "{admitted} admitted, {tempting} denied that would trespass"
    );
}

#[test]
fn no_update_that_is_allowed_opens_a_foreign_pool() {
    let tempting = std::cell::Cell::new(0);
    for_admitted_pods(|world, model, admitted| {
        let mut updated = admitted.clone();
        let added = Random::new(admitted.to_string().len() as u64).toleration();
        updated["spec"]["tolerations"]
            .as_array_mut()
            .unwrap()
            .insert(0, added.clone());
        let model = &Model::with_tolerations(world, [&model.own[..], &[added]].concat());
        let update = world
            .create(&updated)
            .with("operation", json!("UPDATE"))
            .with("oldObject", admitted.clone());
        let is_allowed = update.validate(&world.webhook).is_allowed();
        let trespass = trespass(world, model, &updated);
        assert!(!is_allowed || trespass.is_none(), "{updated} can land on {trespass:?}");
        tempting.set(tempting.get() + usize::from(trespass.is_some()));
        is_allowed
    });
    assert!(tempting.get() >= 20, "only {} updates would trespass", tempting.get());
}

#[test]
fn a_daemon_set_with_a_runtime_class_gets_a_verdict() {
    let mut removed = 0;
    for (_, world, ..) in WORLDS.iter() {
        let mut template = world.pod.clone();
        template["spec"]["runtimeClassName"] = json!("boxed");
        let sent = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": template["metadata"], "spec": {"template": template}});
        let answer = Review::create(&sent).admit(&world.webhook).1;
        assert!(answer.is_allowed(), "{}", answer.message());
        removed += usize::from(answer.warnings().contains(&format!("over-broad toleration {CORDON}")));
    }
    assert!(
        removed >= 3,
        "only {removed} cases removed a toleration that the controller gives"
    );
}

#[test]
fn a_pod_gets_the_values_that_its_pools_require() {
    for_admitted_pods(|world, model, admitted| {
        let values = model.values();
        assert!(
            VALUES.iter().all(|(field, _)| admitted["spec"][field] == values[field]),
            "{values}"
        );
        VALUES
            .iter()
            .any(|(field, _)| world.pod["spec"][field] != values[field])
    });
}
