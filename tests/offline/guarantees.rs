//! Guarantees 1 to 6, over seeded random pools, policies and pods, judged by trying every node.

use serde_json::{Value, json};

use crate::{
    review::Review,
    support::{
        items,
        oracle::{required_terms, selects, tolerates, tolerates_all},
        text,
    },
    world::{self, ALL_NODES, ALL_TAINTS, World},
};

const SEEDS: u64 = 1500;

/// Runs the check on each pod that is admitted. It says whether the case put the guarantee to the
/// test, and enough of them must, so that a change to the generator cannot empty a test unnoticed.
fn for_admitted_pods(check: impl Fn(&World, &Value) -> bool) {
    let telling = (0..SEEDS).filter(|&seed| {
        let world = World::new(seed);
        let (admitted, answer) = world.review().admit(&world.webhook);
        assert!(
            !answer.codes().contains(&"not-placed"),
            "seed {seed}: {}",
            answer.message()
        );
        let _context = ShowOnFailure(seed, &world, &admitted);
        answer.is_allowed() && check(&world, &admitted)
    });
    let telling = telling.count();
    assert!(telling >= 100, "only {telling} cases tested anything");
}

struct ShowOnFailure<'a>(u64, &'a World, &'a Value);

impl Drop for ShowOnFailure<'_> {
    fn drop(&mut self) {
        let Self(
            seed,
            World {
                pools, policies, pod, ..
            },
            admitted,
        ) = self;
        if std::thread::panicking() {
            eprintln!(
                "seed {seed}\n{}\n{}\nsent {pod}\nadmitted {admitted}",
                json!(pools),
                json!(policies)
            );
        }
    }
}

fn chosen<'a>(world: &'a World, admitted: &Value) -> Vec<&'a Value> {
    let names = text(&admitted["metadata"]["annotations"]["kube-usher.io/pools"]);
    names.split_terminator(',').map(|name| world.pool(name)).collect()
}

/// The forbidden nodes that the pod's tolerations let it onto, with their taints.
fn tolerated_and_forbidden<'a>(world: &'a World, pod: &Value) -> impl Iterator<Item = (&'a Value, &'a Value)> {
    let tolerated: Vec<_> = ALL_TAINTS
        .iter()
        .filter(|taints| tolerates_all(&pod["spec"], taints))
        .collect();
    ALL_NODES
        .iter()
        .filter_map(move |node| Some((node, *tolerated.iter().find(|taints| !world.may_use(node, taints))?)))
}

/// A node that breaks guarantee 2.
fn trespass<'a>(world: &'a World, pod: &Value) -> Option<(&'a Value, &'a Value)> {
    tolerated_and_forbidden(world, pod).find(|(node, _)| selects(&pod["spec"], node))
}

/// Asserts guarantee 2, and says whether tolerations alone would have let the pod somewhere forbidden.
fn assert_excluded(world: &World, pod: &Value) -> bool {
    assert_eq!(trespass(world, pod), None);
    tolerated_and_forbidden(world, pod).next().is_some()
}

#[test]
fn attraction_a_placed_pod_lands_only_in_its_chosen_pools() {
    for_admitted_pods(|world, admitted| {
        let chosen = chosen(world, admitted);
        let is_candidate = |entry: &&Value| world::is_reserved(world.pool(text(&entry["name"]))) == world.needs_gpu();
        let candidates: Vec<_> = world.granted_entries().filter(is_candidate).collect();
        assert!(
            chosen
                .iter()
                .all(|pool| candidates.iter().any(|entry| entry["name"] == pool["metadata"]["name"]))
        );
        assert!(!chosen.is_empty() || candidates.is_empty() || candidates.iter().any(|entry| entry["optIn"] == true));
        assert!(
            chosen
                .iter()
                .all(|pool| tolerates_all(&admitted["spec"], &pool["spec"]["taints"]))
        );

        let is_confined = world.is_required && !chosen.is_empty();
        for node in ALL_NODES
            .iter()
            .filter(|node| is_confined && selects(&admitted["spec"], node))
        {
            assert!(
                chosen.iter().any(|pool| world::selects(pool, node)),
                "it can land on {node}"
            );
        }
        is_confined
    });
}

#[test]
fn exclusion_no_pod_lands_in_a_pool_that_it_is_not_granted() {
    for_admitted_pods(assert_excluded);
}

#[test]
fn no_widening_the_pods_own_affinity_allowed_every_final_node() {
    for_admitted_pods(|world, admitted| {
        for node in ALL_NODES.iter().filter(|node| selects(&admitted["spec"], node)) {
            assert!(selects(&world.pod["spec"], node), "{node} is new");
        }
        let own = required_terms(&world.pod["spec"]);
        !own.is_null() && own != required_terms(&admitted["spec"])
    });
}

#[test]
fn no_needless_narrowing_only_attraction_and_exclusion_rule_a_node_out() {
    for_admitted_pods(|world, admitted| {
        let chosen = chosen(world, admitted);
        let lost: Vec<_> = ALL_NODES
            .iter()
            .filter(|node| selects(&world.pod["spec"], node) && !selects(&admitted["spec"], node))
            .collect();
        for node in &lost {
            let is_outside =
                world.is_required && !chosen.is_empty() && !chosen.iter().any(|pool| world::selects(pool, node));
            let usable = |taints: &&Value| !world.is_drifted(node, taints) && world.may_use(node, taints);
            assert!(
                is_outside || ALL_TAINTS.iter().find(usable).is_none(),
                "{node} is ruled out for nothing"
            );
        }
        !lost.is_empty()
    });
}

#[test]
fn idempotence_an_admitted_pod_gets_no_patch() {
    for_admitted_pods(|world, admitted| {
        assert_eq!(
            json!(Review::create(admitted).mutate(&world.webhook).patch()),
            json!([])
        );
        *admitted != world.pod
    });
}

#[test]
fn nothing_else_changes_and_the_pods_own_parts_keep_their_order() {
    let rest = |pod: &Value| {
        let mut rest = pod.clone();
        rest["spec"]
            .as_object_mut()
            .unwrap()
            .retain(|field, _| field != "tolerations" && field != "affinity");
        rest["metadata"]["annotations"]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !key.starts_with("kube-usher.io/"));
        rest
    };
    let untimed = |toleration: &Value| {
        let mut untimed = toleration.clone();
        untimed.as_object_mut().unwrap().remove("tolerationSeconds");
        untimed
    };
    for_admitted_pods(|world, admitted| {
        assert_eq!(rest(admitted), rest(&world.pod));

        let rules = || world.policies.iter().map(|policy| &policy["spec"]["tolerations"]);
        let may_go = |own: &&Value| {
            let is_twin = |injected: &Value| {
                injected["effect"] == "NoExecute" && own["effect"] == "NoExecute" && injected["key"] == own["key"]
            };
            rules().any(|rules| {
                (rules["broad"] == "Remove" && own["operator"] == "Exists")
                    || items(&rules["inject"]).iter().any(is_twin)
            })
        };
        let mut kept = items(&admitted["spec"]["tolerations"]).iter().map(untimed);
        for own in items(&world.pod["spec"]["tolerations"])
            .iter()
            .filter(|own| !may_go(own))
        {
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
    for_admitted_pods(|world, admitted| {
        let mut at_home: Vec<_> = world
            .policies
            .iter()
            .map(|policy| &policy["spec"])
            .filter(|spec| spec["match"]["namespaces"][0] == "home")
            .collect();
        at_home.sort_by_key(|spec| -spec["precedence"].as_i64().unwrap());
        let injected: Vec<_> = at_home
            .iter()
            .flat_map(|spec| items(&spec["tolerations"]["inject"]))
            .filter(|t| t["effect"] == "NoExecute")
            .collect();
        for key in ["team", "example.com/gpu", "drain"] {
            for taint in ["x", "y"].map(|value| json!({"key": key, "value": value, "effect": "NoExecute"})) {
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
    for_admitted_pods(|world, admitted| {
        // Removing and shortening are not taken back.
        let rules = world.policies.iter().map(|policy| &policy["spec"]["tolerations"]);
        if rules
            .clone()
            .any(|rules| rules["broad"] == "Remove" || !rules["maxSeconds"].is_null())
        {
            return false;
        }
        let abroad = world.review().with("namespace", json!("away")).mutated(&world.webhook);
        let (returned, answer) = Review::create(&abroad).admit(&world.webhook);
        assert_eq!(answer.codes(), [""; 0]);
        assert_eq!(
            required_terms(&returned["spec"]),
            required_terms(&admitted["spec"]),
            "by way of {abroad}"
        );
        assert!(
            ALL_TAINTS
                .iter()
                .all(|taints| tolerates_all(&returned["spec"], taints) == tolerates_all(&admitted["spec"], taints))
        );
        abroad != *admitted && abroad != world.pod
    });
}

#[test]
fn validating_alone_upholds_exclusion_whatever_the_record_claims() {
    let (mut admitted, mut tempting) = (0, 0);
    for seed in 0..SEEDS {
        let mut world = World::new(seed);
        let record = json!({"v": 1, "tolerations": world.pod["spec"]["tolerations"]});
        world.pod["metadata"]["annotations"]["kube-usher.io/added"] = json!(record.to_string());
        let _context = ShowOnFailure(seed, &world, &world.pod);
        if world.review().validate(&world.webhook).is_allowed() {
            assert_excluded(&world, &world.pod);
            admitted += 1;
        } else {
            tempting += usize::from(trespass(&world, &world.pod).is_some());
        }
    }
    assert!(
        admitted >= 100 && tempting >= 100,
        "{admitted} admitted, {tempting} refused that would trespass"
    );
}

#[test]
fn no_update_that_is_allowed_opens_a_foreign_pool() {
    let tempting = std::cell::Cell::new(0);
    for_admitted_pods(|world, admitted| {
        let mut random = crate::support::random::Random::new(admitted.to_string().len() as u64);
        let mut updated = admitted.clone();
        updated["spec"]["tolerations"]
            .as_array_mut()
            .unwrap()
            .insert(0, random.toleration());
        let is_allowed = Review::update(admitted, &updated).validate(&world.webhook).is_allowed();
        let trespass = trespass(world, &updated);
        assert!(!is_allowed || trespass.is_none(), "{updated} can land on {trespass:?}");
        tempting.set(tempting.get() + usize::from(trespass.is_some()));
        is_allowed
    });
    assert!(tempting.get() >= 20, "only {} updates would trespass", tempting.get());
}
