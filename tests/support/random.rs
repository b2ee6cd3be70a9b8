//! Seeded tolerations, terms and taints from a small universe, so that they often meet.

use serde_json::{Value, json};

pub const OS_LABEL: &str = "kubernetes.io/os";
/// Each key with the values that it has on nodes.
pub const LABELS: [(&str, [&str; 2]); 3] = [("a", ["1", "2"]), ("b", ["1", ""]), (OS_LABEL, ["1", "2"])];
pub const CORDON: &str = "node.kubernetes.io/unschedulable";
/// Each key with the one effect, and the values, that it has on nodes.
/// The first two have the values of the labels `a` and `b`, so that they can be a partition's taint.
pub const TAINTS: [(&str, &str, &[&str]); 4] = [
    ("team", "NoSchedule", &["1", "2"]),
    ("example.com/gpu", "NoSchedule", &["1", ""]),
    ("drain", "NoExecute", &["1", "2"]),
    (CORDON, "NoSchedule", &[""]),
];

pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn percent(&mut self, chance: u8) -> bool {
        self.0.u8(..100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    pub fn several(
        &mut self,
        count: std::ops::RangeInclusive<usize>,
        mut make: impl FnMut(&mut Self) -> Value,
    ) -> Vec<Value> {
        (0..self.0.usize(count)).map(|_| make(self)).collect()
    }

    pub fn requirement(&mut self, operators: &[&str]) -> Value {
        let operator = self.pick(operators);
        let (key, values) = self.pick(&LABELS);
        let mut requirement = json!({"key": key, "operator": operator});
        match operator {
            "In" | "NotIn" if self.percent(20) => requirement["values"] = json!(values),
            "In" | "NotIn" => requirement["values"] = json!([self.pick(&values)]),
            "Gt" | "Lt" => requirement["values"] = json!([self.pick(&["1", "2"])]),
            _ => {}
        }
        requirement
    }

    pub fn toleration(&mut self) -> Value {
        let (key, effect, values) = self.pick(&TAINTS);
        let mut toleration = match self.0.u8(..10) {
            0 => json!({"operator": "Exists"}),
            1..=4 => json!({"key": key, "operator": "Exists"}),
            5..=7 => json!({"key": key}),
            _ => json!({"key": key, "operator": "Equal"}),
        };
        let value = self.pick(values);
        if toleration["operator"] != "Exists" && !value.is_empty() {
            toleration["value"] = json!(value);
        }
        if self.percent(70) {
            toleration["effect"] = json!(if self.percent(85) {
                effect
            } else {
                self.pick(&["NoSchedule", "NoExecute", "PreferNoSchedule"])
            });
        }
        if toleration["effect"] == "NoExecute" && self.percent(60) {
            toleration["tolerationSeconds"] = json!(self.pick(&[0, 4, 8, 3600]));
        }
        toleration
    }

    /// Taints for a node or, with some values left out, for a pool.
    pub fn taints(&mut self, chance_of_each: u8) -> Vec<Value> {
        let mut taints = Vec::new();
        for (key, effect, values) in TAINTS {
            if self.percent(if key == CORDON {
                chance_of_each / 3
            } else {
                chance_of_each
            }) {
                let mut taint = json!({"key": key, "effect": effect});
                let value = self.pick(values);
                if self.percent(70) && !value.is_empty() {
                    taint["value"] = json!(value);
                }
                taints.push(taint);
            }
        }
        taints
    }

    pub fn labels(&mut self, chance_of_each: u8) -> Value {
        let pairs = LABELS.map(|(key, values)| self.percent(chance_of_each).then(|| (key, self.pick(&values))));
        pairs.into_iter().flatten().collect()
    }

    /// A pod's tolerations, `nodeSelector` and required affinity.
    pub fn scheduling(&mut self, most_tolerations: usize, node_names: &[&str]) -> Value {
        let mut spec = json!({"tolerations": self.several(0..=most_tolerations, Self::toleration), "nodeSelector": self.labels(8)});
        if self.percent(60) {
            let terms = self.several(1..=3, |random| {
                let operators = ["In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
                let expressions = random.several(0..=2, |random| random.requirement(&operators));
                let mut term = if expressions.is_empty() {
                    json!({})
                } else {
                    json!({"matchExpressions": expressions})
                };
                if random.percent(20) {
                    let (operator, name) = (random.pick(&["In", "NotIn"]), random.pick(node_names));
                    term["matchFields"] = json!([{"key": "metadata.name", "operator": operator, "values": [name]}]);
                }
                term
            });
            spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
                json!(terms);
        }
        spec
    }
}
