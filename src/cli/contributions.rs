//! Says in words what each matching policy brings to a decision.

use std::sync::Arc;

use crate::{
    api::Mode,
    decision::Verdict,
    matching::Pattern,
    snapshot::{Policy, Pool, PoolRef},
    text::listing,
};

impl Verdict {
    /// For each matching policy, first by precedence first, its name and what it brings.
    pub fn contributions(&self) -> Vec<(String, Vec<String>)> {
        let mut settled = Vec::new();
        let all = self.policies.iter().map(|policy| {
            let mut brings = match (self.is_exempt, policy.is_exempt) {
                (_, true) => vec!["exempts the pod".to_owned()],
                (true, false) => vec!["nothing, as the pod is exempt".to_owned()],
                (false, false) => self.brought_by(policy, &mut settled),
            };
            if policy.mode != Mode::Enforce {
                brings.insert(0, format!("in {} mode, only its grants count", policy.mode.as_str()));
            }
            if brings.is_empty() {
                brings.push("denies keyless tolerations, unless another policy says otherwise".to_owned());
            }
            (policy.name.clone(), brings)
        });
        all.collect()
    }

    /// `settled` holds the settings that an earlier policy has made.
    fn brought_by(&self, policy: &Policy, settled: &mut Vec<&'static str>) -> Vec<String> {
        let mut brings: Vec<_> = policy
            .pools
            .iter()
            .map(|listed| format!("pool {}: {}", listed.pool.name, self.fate_of(listed, policy)))
            .collect();
        brings.extend(policy.missing_pools.iter().map(|name| format!("pool {name}: missing")));
        brings.extend(policy.inject.iter().map(|toleration| format!("injects {toleration}")));
        let settings = [
            ("broad", policy.broad.map(|broad| format!("{broad:?}"))),
            ("allow", policy.allow.as_ref().map(|allow| listing(allow).to_string())),
            ("maxSeconds", policy.max_seconds.map(|seconds| seconds.to_string())),
            ("default priority", policy.default_priority.clone()),
            (
                "allowed priorities",
                policy
                    .allowed_priorities
                    .as_ref()
                    .map(|all| listing(all.iter().map(Pattern::as_str)).to_string()),
            ),
        ];
        for (name, value) in settings {
            let Some(value) = value else { continue };
            brings.push(format!(
                "{name}: {value}{}",
                if settled.contains(&name) { " (overridden)" } else { "" }
            ));
            settled.extend((policy.mode == Mode::Enforce).then_some(name));
        }
        brings
    }

    fn fate_of(&self, listed: &PoolRef, policy: &Policy) -> String {
        let is_it = |pool: &Arc<Pool>| pool.name == listed.pool.name;
        if self.chosen.iter().any(is_it) && policy.mode == Mode::Enforce {
            format!("chosen, attraction {:?}", self.attraction)
        } else if !self.granted.iter().any(is_it) {
            "reserved for what the pod does not ask for".to_owned()
        } else if listed.is_opt_in {
            "granted, for pods that opt in".to_owned()
        } else {
            "granted".to_owned()
        }
    }
}
