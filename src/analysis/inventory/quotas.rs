//! What the ResourceQuotas would say to a new pod.

use std::{
    collections::BTreeMap,
    ops::{Add, Sub},
};

use compact_str::CompactString;
use foldhash::HashMap;
use serde::Deserialize;

use crate::{
    forecast::{Charge, Demands, NextPod, RunningPod},
    matching::{Quantity, Relation, Requirement},
    objects::{FieldError, Identity, Pod, Resources, parse},
    text::printable,
};

/// By namespace and name.
#[derive(Default)]
pub struct Quotas(HashMap<String, BTreeMap<String, Quota>>);

struct Quota {
    hard: Resources,
    scopes: Vec<Scope>,
    /// From its status, which a manifest lacks.
    used: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Scope {
    #[serde(rename = "scopeName")]
    name: String,
    operator: Relation,
    values: Option<Vec<CompactString>>,
}

#[derive(Debug, thiserror::Error)]
pub enum QuotaRefusal {
    #[error("ResourceQuota {0:?} has too little {1} left")]
    Exceeded(String, String),
    #[error("ResourceQuota {0:?} takes no pod with a container that sets no {1}")]
    Unset(String, &'static str),
}

/// A pod, as far as a quota looks at it.
#[derive(Clone, Copy)]
pub struct QuotaShare<'p> {
    pub pod: &'p Pod,
    pub demands: &'p Demands,
    pub charge: &'p Charge,
}

impl<'p> QuotaShare<'p> {
    pub fn of(next: &'p NextPod<'_>) -> Self {
        Self {
            pod: next.pod(),
            demands: &next.demands,
            charge: &next.charge,
        }
    }

    pub fn of_stored(running: &'p RunningPod) -> Self {
        Self {
            pod: &running.pod,
            demands: &running.demands,
            charge: &running.charge,
        }
    }

    fn amount(self, name: &str) -> Quantity {
        let amount = match name.split_once('.') {
            _ if matches!(name, "pods" | "count/pods") => Some(Quantity::ONE),
            Some(("requests", resource)) => self.demands.requests.get(resource),
            Some(("limits", resource)) if !resource.contains('/') => self.charge.limits.get(resource),
            None => self.demands.requests.get(name),
            Some(_) => None,
        };
        amount.unwrap_or_default()
    }

    fn is_in(self, Scope { name, operator, values }: &Scope) -> bool {
        match &**name {
            "Terminating" => self.charge.has_deadline,
            "NotTerminating" => !self.charge.has_deadline,
            "BestEffort" => self.charge.is_best_effort,
            "NotBestEffort" => !self.charge.is_best_effort,
            "CrossNamespacePodAffinity" => self.demands.peers.as_ref().is_some_and(|rules| rules.names_namespaces),
            "PriorityClass" => Requirement::new("", operator.clone(), values.clone().unwrap_or_default())
                .accepts(Some(&*self.pod.scheduling.priority_class).filter(|class| !class.is_empty())),
            _ => false,
        }
    }
}

impl Quotas {
    pub fn add(&mut self, json: &str) -> Result<(), FieldError> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Json {
            metadata: Identity,
            spec: Option<Part>,
            status: Option<Part>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Part {
            hard: Resources,
            used: Resources,
            scopes: Option<Vec<String>>,
            scope_selector: Option<ScopeSelector>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct ScopeSelector {
            match_expressions: Option<Vec<Scope>>,
        }
        let Json { metadata, spec, status } = parse(json)?;
        let spec = spec.unwrap_or_default();
        let named = spec.scopes.into_iter().flatten().map(|name| Scope {
            name,
            operator: Relation::Exists,
            values: None,
        });
        let scopes = named
            .chain(
                spec.scope_selector
                    .and_then(|selector| selector.match_expressions)
                    .into_iter()
                    .flatten(),
            )
            .collect();
        let of_namespace = self.0.entry(metadata.namespace_or("default").to_owned()).or_default();
        of_namespace.insert(
            metadata.name,
            Quota {
                hard: spec.hard,
                scopes,
                used: status.unwrap_or_default().used,
            },
        );
        Ok(())
    }

    fn covering(&self, share: QuotaShare<'_>) -> impl Iterator<Item = (&String, &Quota)> {
        let of_namespace = self.0.get(&share.pod.namespace).into_iter().flatten();
        of_namespace.filter(move |(_, quota)| quota.scopes.iter().all(|scope| share.is_in(scope)))
    }
}

/// Follows the quotas as pods go and come.
pub struct QuotaLedger<'a> {
    quotas: &'a Quotas,
    /// By namespace, quota and resource.
    used: HashMap<(&'a str, &'a str, &'a str), Quantity>,
}

impl<'a> QuotaLedger<'a> {
    pub fn new(quotas: &'a Quotas, pods: &[RunningPod]) -> Self {
        let mut ledger = Self {
            quotas,
            used: HashMap::default(),
        };
        for running in pods {
            ledger.take(QuotaShare::of_stored(running));
        }
        // The status also knows of pods that the state lacks, and it can lag behind those that the state has.
        for (namespace, all) in &quotas.0 {
            for (name, quota) in all {
                for (resource, reported) in quota.used.iter() {
                    let used = ledger.used.entry((namespace, name, resource)).or_default();
                    *used = reported.max(*used);
                }
            }
        }
        ledger
    }

    pub fn take(&mut self, share: QuotaShare<'_>) {
        self.change(share, Add::add);
    }

    pub fn give_back(&mut self, share: QuotaShare<'_>) {
        self.change(share, Sub::sub);
    }

    fn change(&mut self, share: QuotaShare<'_>, how: fn(Quantity, Quantity) -> Quantity) {
        let Some((namespace, _)) = self.quotas.0.get_key_value(&share.pod.namespace) else {
            return;
        };
        for (name, quota) in self.quotas.covering(share) {
            for (resource, _) in quota.hard.iter() {
                let used = self.used.entry((namespace, name, resource)).or_default();
                *used = how(*used, share.amount(resource));
            }
        }
    }

    /// For an object that is no pod, by a name such as `count/replicasets.apps`. Only a quota's status tells how many there are.
    pub fn take_object(&mut self, namespace: &str, resource: &'static str) -> Result<(), QuotaRefusal> {
        let Some((namespace, all)) = self.quotas.0.get_key_value(namespace) else {
            return Ok(());
        };
        for (name, quota) in all {
            if let Some(hard) = quota.hard.get(resource) {
                let used = self.used.entry((namespace, name, resource)).or_default();
                if *used + Quantity::ONE > hard {
                    return Err(QuotaRefusal::Exceeded(name.clone(), resource.to_owned()));
                }
                *used = *used + Quantity::ONE;
            }
        }
        Ok(())
    }

    pub fn refusal(&self, share: QuotaShare<'_>) -> Option<QuotaRefusal> {
        for (name, quota) in self.quotas.covering(share) {
            for (resource, hard) in quota.hard.iter() {
                let is_it = |unset: &&&str| **unset == resource || unset.strip_prefix("requests.") == Some(resource);
                if let Some(unset) = share.charge.unset.iter().find(is_it) {
                    return Some(QuotaRefusal::Unset(name.clone(), unset));
                }
                let used = self
                    .used
                    .get(&(&*share.pod.namespace, name.as_str(), resource))
                    .copied()
                    .unwrap_or_default();
                if share.amount(resource).is_positive() && used + share.amount(resource) > hard {
                    return Some(QuotaRefusal::Exceeded(name.clone(), printable(resource)));
                }
            }
        }
        None
    }
}
