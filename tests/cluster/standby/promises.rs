//! Which pods of the random worlds must start in an outage, by `docs/standby.md`.
//!
//! An exception that would need Usher's whole decision is drawn wider than on that page. So more pods may start.

use serde_json::{Value, json};

use crate::support::{
    items, oracle, text,
    universe::{ANY_NODE, VALUES},
};

/// Why a pod must start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    Exempt,
    NothingEnforced,
    Unchanged,
    CarriesPlacement,
    AdmitUnplaced,
    PlacedByApiServer,
}

/// What a world holds besides its pods.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub pools: &'a [Value],
    pub policies: &'a [Value],
    pub runtime_class: &'a Value,
    /// Those of the namespace `home`.
    pub annotations: &'a Value,
    pub has_place: bool,
}

impl Rules<'_> {
    /// `with_usher` is the pod as a running Usher admits it, if it does.
    pub fn promise(self, sent: &Value, with_usher: Option<&Value>) -> Option<Promise> {
        let mut of_namespace: Vec<_> = self.policies.iter().map(|policy| &policy["spec"]).collect();
        of_namespace.retain(|policy| items(&policy["match"]["namespaces"]).contains(&sent["metadata"]["namespace"]));
        if of_namespace
            .iter()
            .any(|policy| policy["exempt"] == true && is_matched(sent, policy))
        {
            return Some(Promise::Exempt);
        }
        let admitted = with_usher?;

        of_namespace.retain(|policy| policy["mode"] == "Enforce");
        let mut matching = of_namespace.clone();
        matching.retain(|policy| is_matched(sent, policy));
        matching.sort_by_key(|policy| -policy["precedence"].as_i64().unwrap());
        let names: Vec<_> = text(annotation(admitted, "pools")).split(',').collect();
        let is_chosen = |pool: &&Value| names.contains(&text(&pool["metadata"]["name"]));
        // Only Usher sets a value. A pod that carries its own starts where each pool with a requirement is one of its chosen.
        let is_given_value = VALUES.iter().any(|(field, _)| {
            text(&sent["spec"][field]).replace("default-scheduler", "")
                != text(&admitted["spec"][field]).replace("default-scheduler", "")
        });
        let requiring: Vec<_> = self
            .pools
            .iter()
            .filter(|pool| pool["spec"]["mode"] == "Enforce" && !pool["spec"]["requires"].is_null())
            .collect();
        let has_values = |pool: &&Value| {
            VALUES
                .iter()
                .all(|(field, _)| [&Value::Null, &sent["spec"][field]].contains(&&pool["spec"]["requires"][field]))
        };
        if is_given_value || !requiring.iter().all(|pool| is_chosen(pool) && has_values(pool)) {
            return None;
        }
        let mut own: Vec<_> = items(&sent["spec"]["tolerations"]).iter().collect();
        if has_runtime_class(sent) {
            own.extend(items(&self.runtime_class["scheduling"]["tolerations"]));
        }
        let pod = AdmittedPod {
            rules: self,
            sent,
            admitted,
            of_namespace,
            matching,
            chosen: self.pools.iter().filter(is_chosen).collect(),
            own,
        };
        pod.promise()
    }
}

struct AdmittedPod<'a> {
    rules: Rules<'a>,
    sent: &'a Value,
    admitted: &'a Value,
    /// The specs of the namespace's enforced policies.
    of_namespace: Vec<&'a Value>,
    /// Those that match the pod, in their order.
    matching: Vec<&'a Value>,
    chosen: Vec<&'a Value>,
    /// The tolerations of the pod as sent, and of its RuntimeClass.
    own: Vec<&'a Value>,
}

/// The pods that start.
impl AdmittedPod<'_> {
    fn promise(&self) -> Option<Promise> {
        if !annotation(self.sent, "added").is_null() {
            // Kubernetes drops each toleration that another covers when it adds those of a RuntimeClass.
            let is_same = !has_runtime_class(self.sent)
                && self.admitted["spec"] == self.sent["spec"]
                && self.admitted["metadata"]["annotations"] == self.sent["metadata"]["annotations"];
            return (is_same && !self.needs_usher()).then_some(Promise::CarriesPlacement);
        }
        if !self.own.iter().all(|own| has_toleration(self.tolerations(), own)) {
            // Usher removes or shortens one.
            return None;
        }
        let is_unchanged = self.record().is_null() && !self.has_shortened_default();
        if is_unchanged && self.is_nothing_enforced() {
            Some(Promise::NothingEnforced)
        } else if self.needs_usher() {
            None
        } else if is_unchanged {
            Some(Promise::Unchanged)
        } else if self.may_start_unplaced() {
            Some(Promise::AdmitUnplaced)
        } else if self.rules.has_place && !self.is_left_to_usher() {
            Some(Promise::PlacedByApiServer)
        } else {
            None
        }
    }

    fn is_nothing_enforced(&self) -> bool {
        self.of_namespace.is_empty()
            && self.rules.pools.iter().all(|pool| pool["spec"]["mode"] != "Enforce")
            && ["defaultTolerations", "tolerationsWhitelist", "node-selector"]
                .iter()
                .all(|name| !self.namespace_sets(name))
    }

    /// "Starting unplaced", for a plain pod.
    fn may_start_unplaced(&self) -> bool {
        let first = self
            .matching
            .iter()
            .find_map(|policy| policy["whenUnavailable"].as_str());
        first == Some("AdmitUnplaced")
            && self.own.is_empty()
            && self.record()["nodeSelector"].is_null()
            && !self.may_be_fenced()
    }

    /// The list in "Placing pods in an outage".
    fn is_left_to_usher(&self) -> bool {
        let selector = self.sent["spec"]["nodeSelector"].as_object().into_iter().flatten();
        let mut keys = selector
            .map(|(key, _)| key.as_str())
            .chain(self.expressions().into_iter().map(|one| text(&one["key"])));
        let must_go_first = |added: &Value| {
            let overlaps = |own: &&Value| own["key"].is_null() || own["key"] == added["key"];
            added["effect"] == "NoExecute" && (added["key"].is_null() || self.own.iter().any(overlaps))
        };
        is_daemon(self.sent)
            || keys.any(|key| self.is_placed_by(key))
            || items(&self.record()["tolerations"]).iter().any(must_go_first)
    }
}

/// The table in "Which pods start". These worlds have no claims, `spec.os` or pod-level resources.
impl AdmittedPod<'_> {
    fn needs_usher(&self) -> bool {
        self.is_pinned_without_proof()
            || self.may_opt_in_unseen()
            || self.own.iter().any(|own| self.is_unpublished(own))
            || (self.may_be_fenced() && !self.is_confined())
            || self.has_uncommon_request()
            || self.has_class_under_allow_list()
            || self.has_unprovable_term()
    }

    fn is_pinned_without_proof(&self) -> bool {
        let spec = &self.sent["spec"];
        if !spec["nodeName"].is_null() {
            return self.may_be_confined() || self.rules.pools.iter().any(keeps_others_out);
        }
        let is_selected = |pool: &&Value| {
            let is_set = |one: &Value| !spec["nodeSelector"][text(&one["key"])].is_null();
            items(selector_of(pool)).iter().all(is_set) && oracle::meets(selector_of(pool), &spec["nodeSelector"])
        };
        is_daemon(self.sent)
            && (self.may_be_fenced() || (self.may_be_confined() && !self.chosen.iter().any(is_selected)))
    }

    /// By its selector, by naming nodes, or to some pools but neither one nor all.
    fn may_opt_in_unseen(&self) -> bool {
        let is_optional = |pool: &&Value| {
            let mut entries = self.of_namespace.iter().flat_map(|policy| items(&policy["pools"]));
            entries.any(|entry| {
                entry["name"] == pool["metadata"]["name"] && (entry["optIn"] == true || entry["withoutRequest"] == true)
            })
        };
        let optional: Vec<_> = self.rules.pools.iter().filter(is_optional).collect();
        if optional.is_empty() {
            return false;
        }
        let spec = &self.sent["spec"];
        let is_implied = |pool: &&Value| {
            let is_in_it = |node: &Value| oracle::meets(selector_of(pool), &node["labels"]);
            ANY_NODE
                .iter()
                .all(|node| is_in_it(node) || !oracle::selects(spec, node))
        };
        let is_by_name = |term: &Value| !term["matchFields"].is_null() || term["matchExpressions"].is_null();
        let names_nodes = !spec["nodeName"].is_null()
            || (!is_daemon(self.sent) && !self.terms().is_empty() && self.terms().iter().all(is_by_name));
        let taken = optional.iter().filter(|pool| self.chosen.contains(pool)).count();
        let compares = |pool: &&Value| {
            let is_its_label = |one: &Value| items(selector_of(pool)).iter().any(|own| own["key"] == one["key"]);
            self.expressions()
                .into_iter()
                .any(|one| ["Gt", "Lt"].contains(&text(&one["operator"])) && is_its_label(one))
        };
        names_nodes
            || optional.iter().any(compares)
            || optional.iter().any(is_implied)
            || (taken > 1 && taken < optional.len())
    }

    /// A toleration that bears on a pool or a resource, and is not written as Usher or Kubernetes would write it.
    fn is_unpublished(&self, toleration: &Value) -> bool {
        let (key, is_exists) = (&toleration["key"], toleration["operator"] == "Exists");
        if self.resources().contains(&text(key)) && is_exists && toleration["effect"] == "NoSchedule" {
            return false;
        }
        let bears_on = |taint: &Value| {
            (key.is_null() || *key == taint["key"])
                && (toleration["effect"].is_null() || toleration["effect"] == taint["effect"])
        };
        let is_written_for = |taint: &Value| {
            !key.is_null()
                && bears_on(taint)
                && toleration["value"] == taint["value"]
                && is_exists == taint["value"].is_null()
                && toleration["tolerationSeconds"].is_null()
        };
        (self.resources().contains(&text(key)) || self.rules.pools.iter().flat_map(taints_of).any(bears_on))
            && !self.chosen.iter().copied().flat_map(taints_of).any(is_written_for)
    }

    fn has_uncommon_request(&self) -> bool {
        let resources = self.resources();
        let Some(&name) = resources.first() else {
            return false;
        };
        if resources.len() > 1 {
            return true;
        }
        if self
            .rules
            .pools
            .iter()
            .flat_map(taints_of)
            .any(|taint| taint["key"] == name)
        {
            let names_it = |pool: &&Value| items(&pool["spec"]["reservedFor"]["resources"]).contains(&json!(name));
            !self.chosen.iter().any(names_it)
        } else {
            self.rules.pools.iter().any(is_reserved) && !self.chosen.iter().copied().any(is_reserved)
        }
    }

    fn has_class_under_allow_list(&self) -> bool {
        has_runtime_class(self.sent)
            && (self.namespace_sets("tolerationsWhitelist")
                || self
                    .matching
                    .iter()
                    .any(|policy| !policy["tolerations"]["allow"].is_null()))
    }

    /// Usher adds nothing to a term that matches no node, or that `Gt` or `Lt` keeps in place.
    fn has_unprovable_term(&self) -> bool {
        let compares =
            |one: &Value| ["Gt", "Lt"].contains(&text(&one["operator"])) && self.is_placed_by(text(&one["key"]));
        let matches_no_node = |term: &Value| {
            let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
            let spec =
                json!({"nodeSelector": self.admitted["spec"]["nodeSelector"], "affinity": {"nodeAffinity": required}});
            !ANY_NODE.iter().any(|node| oracle::selects(&spec, node))
        };
        let has_placement = !self.chosen.is_empty() || self.may_be_fenced();
        self.expressions().into_iter().any(compares) || (has_placement && self.terms().iter().any(matches_no_node))
    }
}

/// What the pod has, and what Usher did to it.
impl AdmittedPod<'_> {
    fn tolerations(&self) -> &[Value] {
        items(&self.admitted["spec"]["tolerations"])
    }

    /// What Usher added, or null.
    fn record(&self) -> Value {
        let record = annotation(self.admitted, "added").as_str();
        record.map_or(Value::Null, |record| serde_json::from_str(record).unwrap())
    }

    fn has_shortened_default(&self) -> bool {
        let is_cut = |one: &Value| one["key"] == "node.kubernetes.io/not-ready" && one["tolerationSeconds"] != 300;
        self.tolerations().iter().any(is_cut) && !self.own.iter().copied().any(is_cut)
    }

    fn terms(&self) -> &[Value] {
        items(oracle::required_terms(&self.sent["spec"]))
    }

    fn expressions(&self) -> Vec<&Value> {
        self.terms()
            .iter()
            .flat_map(|term| items(&term["matchExpressions"]))
            .collect()
    }

    fn resources(&self) -> Vec<&str> {
        let spec = &self.sent["spec"];
        let containers = items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
        let limits = containers.filter_map(|container| container["resources"]["limits"].as_object());
        limits.flatten().map(|(name, _)| name.as_str()).collect()
    }

    fn namespace_sets(&self, name: &str) -> bool {
        let value = &self.rules.annotations[format!("scheduler.alpha.kubernetes.io/{name}")];
        self.sent["metadata"]["namespace"] == "home" && !["", "[]"].contains(&text(value))
    }

    fn may_be_confined(&self) -> bool {
        !self.chosen.is_empty() && self.matching.iter().any(|policy| policy["attraction"] == "Required")
    }

    fn is_confined(&self) -> bool {
        !self.chosen.is_empty() && self.matching.iter().all(|policy| policy["attraction"] == "Required")
    }

    fn may_be_fenced(&self) -> bool {
        let is_opened = |taint: &Value| self.tolerations().iter().any(|one| opens(one, taint));
        let mut others = self.rules.pools.iter().filter(|pool| !self.chosen.contains(pool));
        others.any(|pool| keeps_others_out(pool) && taints_of(pool).iter().all(is_opened))
    }

    /// Whether the affinity that Usher gives the pod may use this label.
    fn is_placed_by(&self, key: &str) -> bool {
        let uses_it = |pool: &Value| items(selector_of(pool)).iter().any(|one| one["key"] == key);
        if self.may_be_fenced() {
            self.rules.pools.iter().any(uses_it)
        } else {
            self.chosen.iter().copied().any(uses_it)
        }
    }
}

fn annotation<'a>(pod: &'a Value, name: &str) -> &'a Value {
    &pod["metadata"]["annotations"][format!("kube-usher.io/{name}")]
}

fn is_daemon(pod: &Value) -> bool {
    !pod["metadata"]["ownerReferences"].is_null()
}

fn has_runtime_class(pod: &Value) -> bool {
    !pod["spec"]["runtimeClassName"].is_null()
}

/// For a policy of the pod's namespace.
fn is_matched(pod: &Value, policy: &Value) -> bool {
    let left_out = if is_daemon(pod) { "Exclude" } else { "Only" };
    policy["match"]["daemonSets"] != left_out
        && oracle::meets(
            &policy["match"]["podSelector"]["matchExpressions"],
            &pod["metadata"]["labels"],
        )
}

fn has_toleration(all: &[Value], wanted: &Value) -> bool {
    all.iter().any(|one| {
        (one["operator"] == "Exists") == (wanted["operator"] == "Exists")
            && ["key", "value", "effect", "tolerationSeconds"]
                .iter()
                .all(|field| one[field] == wanted[field])
    })
}

/// A pool's taint with no value stands for any value.
fn opens(toleration: &Value, taint: &Value) -> bool {
    let mut taint = taint.clone();
    if taint["value"].is_null() {
        taint["value"] = toleration["value"].clone();
    }
    oracle::tolerates(toleration, &taint)
}

fn selector_of(pool: &Value) -> &Value {
    &pool["spec"]["nodeSelector"]["matchExpressions"]
}

fn taints_of(pool: &Value) -> &[Value] {
    items(&pool["spec"]["taints"])
}

fn is_reserved(pool: &Value) -> bool {
    !pool["spec"]["reservedFor"].is_null()
}

fn keeps_others_out(pool: &Value) -> bool {
    pool["spec"]["mode"] == "Enforce" && !taints_of(pool).is_empty()
}
