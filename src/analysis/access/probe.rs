//! The pods that stand for all that a namespace could send.
//!
//! A pod's author picks its sender, labels, requests, system, and the pools that it opts in to. Those decide its
//! pools. Its other tolerations and its node's name matter only for the node that it aims at.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::sites::Site;
use crate::{
    decision::MAX_NEEDS,
    matching::{Effect, Labels, Quantity, Taint, Term, Toleration, names, tolerates},
    objects::{ApiKind, Claim, ClaimSource, Container, Node, Pod, Scheduling},
    snapshot::{Kind, Need, Object, Policy, PoolId, Pools, Snapshot},
};

/// No pool is taken to be reserved for it.
const OTHER_CLASS: &str = "unreserved.invalid";

#[derive(Clone, Default, PartialEq)]
pub struct Probe {
    pub is_daemon_set: bool,
    pub labels: Labels,
    pub os: &'static str,
    /// It asks for one of each.
    pub requests: Vec<String>,
    /// It asks for none of each, which entitles it to their tolerations.
    pub named_resources: Vec<String>,
    /// A device class that its claim would like, and can do without.
    pub wish: Option<String>,
    pub tolerations: Vec<Toleration>,
    pub selects: Option<Term>,
    pub runtime_class: String,
    pub scheduler: String,
    pub node_name: String,
}

impl Probe {
    pub fn asks_for_something(&self) -> bool {
        !self.requests.is_empty() || self.wish.is_some()
    }

    pub fn opts_in(&self) -> bool {
        !self.tolerations.is_empty() || self.selects.is_some() || !self.node_name.is_empty()
    }

    /// This one, and each way in which it could get other pools; with the pool that it is meant for.
    pub fn choices<'a>(&self, policies: &'a [Arc<Policy>], pools: &Pools) -> Vec<(Self, Option<&'a PoolId>)> {
        let listed = || policies.iter().flat_map(|policy| &policy.pools);
        let asking = |requests| Self {
            requests,
            ..self.clone()
        };
        let mut all = vec![(self.clone(), None)];
        for entry in listed() {
            let (pool, mut senders) = (&entry.pool, Vec::new());
            // With one request it may go to several pools, and with all it prefers this one most.
            let names: Vec<_> = pool.resource_names().take(MAX_NEEDS).collect();
            senders.extend(names.first().map(|first| asking(vec![first.clone()])));
            senders.extend((names.len() > 1).then(|| asking(names)));
            all.extend(senders.iter().map(|probe| (probe.clone(), Some(&pool.id))));
            if !entry.is_opt_in {
                senders.clear();
            }
            if entry.is_without_request
                || (entry.is_opt_in && !pool.is_reserved())
                || (self.is_daemon_set && pool.is_reserved())
            {
                senders.push(self.clone());
            }
            for probe in senders {
                let selects = Some(Term::of(pool.nodes.selector.0.clone()));
                all.push((
                    Self {
                        tolerations: pool.tolerations.clone(),
                        ..probe.clone()
                    },
                    Some(&pool.id),
                ));
                all.push((Self { selects, ..probe }, Some(&pool.id)));
            }
        }
        let wishes = listed().filter_map(|entry| entry.pool.device_classes.first());
        all.extend(wishes.map(|class| {
            (
                Self {
                    wish: Some(class.as_str().replace('*', "x")),
                    ..self.clone()
                },
                None,
            )
        }));
        // A need that no listed pool serves leaves a pod with no pools, and only an enforced reservation denies it.
        let mut of_dry_runs = pools.reserved_in_dry_runs().iter();
        let is_served = |name| listed().any(|entry| entry.pool.is_reserved_for(Need::of_resource(name)));
        all.extend(
            of_dry_runs
                .find(|name| !is_served(name))
                .map(|name| (asking(vec![name.clone()]), None)),
        );
        let systems = if listed()
            .flat_map(|entry| &entry.pool.nodes.selector.0)
            .any(|one| one.key == Node::OS_LABEL)
        {
            &["", "linux", "windows"][..]
        } else {
            &[""]
        };
        // With a value of its own it passes over the pools that require another, and past the fence of one that is not its own.
        let tolerations = listed()
            .flat_map(|entry| &entry.pool.tolerations)
            .chain(policies.iter().flat_map(|policy| &policy.inject))
            .collect();
        let requiring = listed()
            .map(|entry| &entry.pool)
            .chain(pools.opened_by(&tolerations, |pool| !pool.requires.is_empty()));
        let (classes, schedulers): (BTreeSet<_>, BTreeSet<_>) = requiring
            .map(|pool| (&*pool.requires.runtime_class, &*pool.requires.scheduler))
            .chain([("", "")])
            .unzip();
        let mut varied = Vec::new();
        for (os, class, scheduler) in systems.iter().flat_map(|os| {
            classes
                .iter()
                .flat_map(|class| schedulers.iter().map(|scheduler| (*os, *class, *scheduler)))
        }) {
            varied.extend(all.iter().map(|(probe, aim)| {
                (
                    Self {
                        os,
                        runtime_class: class.to_owned(),
                        scheduler: scheduler.to_owned(),
                        ..probe.clone()
                    },
                    *aim,
                )
            }));
        }
        varied
    }

    /// Itself, and what could get the namespace's default tolerations past an allow list that denies it for them.
    pub fn with_excuses(self, defaults: &[Toleration], snapshot: &Snapshot) -> Vec<Self> {
        let mut all = vec![self.clone()];
        if !defaults.is_empty() {
            let keys = defaults.iter().map(|one| one.key.clone());
            let named = Self {
                named_resources: keys.filter(|key| names::is_extended_resource(key)).collect(),
                ..self
            };
            let classes: BTreeSet<_> = snapshot
                .runtime_classes
                .keys()
                .cloned()
                .chain([String::new()])
                .collect();
            all.extend(classes.into_iter().map(|runtime_class| Self {
                runtime_class,
                ..named.clone()
            }));
        }
        all
    }

    /// What it could add to get onto the node, the plainest first. `admitted` is what it has without that.
    pub fn aimed_at(&self, site: &Site, admitted: &Scheduling, snapshot: &Snapshot) -> Vec<Self> {
        let shut: Vec<_> = site
            .node
            .taints
            .iter()
            .filter(|taint| taint.is_blocking() && !tolerates(&admitted.tolerations, taint))
            .collect();
        let evicting: Vec<_> = shut
            .iter()
            .copied()
            .filter(|taint| taint.effect == Effect::NoExecute)
            .collect();
        let mut senders = vec![self.clone()];
        if site.pools.len() > 1 {
            let mut requests = self.requests.clone();
            requests.extend(site.pools.iter().filter_map(|pool| pool.resource_names().next()));
            senders.push(Self {
                requests,
                ..self.clone()
            });
        }
        let named: Vec<_> = shut
            .iter()
            .map(|taint| taint.key.clone())
            .filter(|key| names::is_extended_resource(key))
            .collect();
        senders.extend(senders.clone().into_iter().map(|probe| Self {
            named_resources: [&self.named_resources[..], &named].concat(),
            ..probe
        }));
        // A class's tolerations pass an allow list.
        let classes = snapshot
            .runtime_classes
            .iter()
            .filter(|(_, class)| shut.iter().any(|taint| tolerates(&class.tolerations, taint)));
        let classes: BTreeSet<_> = classes
            .map(|(name, _)| name)
            .filter(|_| self.runtime_class.is_empty())
            .collect();
        senders.extend(classes.into_iter().map(|name| Self {
            runtime_class: name.clone(),
            ..self.clone()
        }));

        let mut all = Vec::new();
        // An allow list may let a pod stay for a moment only. The kubelet ignores NoSchedule taints.
        for (is_pinned, taints, seconds) in [
            (false, &shut, None),
            (true, &evicting, None),
            (true, &shut, None),
            (false, &shut, Some(0)),
            (true, &evicting, Some(0)),
        ] {
            for mut probe in senders.iter().filter(|_| !(is_pinned && self.is_daemon_set)).cloned() {
                let class = snapshot.runtime_classes.get(&probe.runtime_class);
                let lacking = taints
                    .iter()
                    .filter(|taint| !class.is_some_and(|class| tolerates(&class.tolerations, taint)));
                probe
                    .tolerations
                    .extend(lacking.map(|taint| tolerating(taint, seconds)));
                if is_pinned {
                    probe.node_name.clone_from(&site.node.name);
                }
                if probe != *self && !all.contains(&probe) {
                    all.push(probe);
                }
            }
        }
        all
    }

    /// Adds its claim template to the snapshot, and the node that it names.
    pub fn prepare(&self, snapshot: &mut Snapshot, namespace: &str, node: Option<&Node>) {
        if let Some(class) = &self.wish {
            let claim = Claim {
                requests: vec![vec![class.clone(), OTHER_CLASS.to_owned()]],
            };
            snapshot.insert(Kind::ClaimTemplate.key(namespace, class), Object::ClaimTemplate(claim));
        }
        if let Some(node) = node.filter(|node| node.name == self.node_name) {
            snapshot.insert(node.name.clone(), Object::Node(node.clone()));
        }
    }

    fn amounts(&self) -> impl Iterator<Item = (&str, u8)> {
        let named = self.named_resources.iter().map(|name| (name.as_str(), 0));
        named.chain(self.requests.iter().map(|name| (name.as_str(), 1)))
    }

    pub fn pod(&self) -> Pod {
        let mut container = Container::default();
        let amounts = self
            .amounts()
            .map(|(name, count)| (name, if count == 0 { Quantity::default() } else { Quantity::ONE }));
        container.resources.limits = amounts.collect::<BTreeMap<_, _>>().into();
        Pod {
            labels: self.labels.clone(),
            os: self.os.into(),
            node_name: self.node_name.clone(),
            containers: vec![container],
            claims: self
                .wish
                .iter()
                .map(|class| ClaimSource {
                    claim: None,
                    template: Some(class.clone()),
                })
                .collect(),
            scheduling: Scheduling {
                runtime_class: self.runtime_class.clone(),
                scheduler: self.scheduler.clone(),
                tolerations: self.tolerations.clone(),
                required: self.selects.clone().map(|term| vec![term]),
                ..Scheduling::default()
            },
            ..Pod::default()
        }
    }

    /// The pod or DaemonSet, after the claim template that it needs.
    pub fn manifests(&self, namespace: &str) -> Vec<Value> {
        let mut spec = json!({"containers": [{"name": "witness", "image": "registry.k8s.io/pause:3.10"}]});
        for (name, count) in self.amounts() {
            spec["containers"][0]["resources"]["limits"][name] = count.into();
        }
        for (field, name) in [
            ("nodeName", &self.node_name),
            ("runtimeClassName", &self.runtime_class),
            ("schedulerName", &self.scheduler),
        ] {
            if !name.is_empty() {
                spec[field] = json!(name);
            }
        }
        if !self.os.is_empty() {
            spec["os"]["name"] = self.os.into();
        }
        if !self.tolerations.is_empty() {
            spec["tolerations"] = json!(self.tolerations);
        }
        if let Some(term) = &self.selects {
            spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
                json!([term]);
        }
        let object = |kind: ApiKind, name: &str, spec: Value| json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": {"name": name, "namespace": namespace}, "spec": spec});
        let mut all = Vec::new();
        if let Some(class) = &self.wish {
            spec["resourceClaims"] = json!([{"name": "device", "resourceClaimTemplateName": class}]);
            let alternatives = json!([{"name": "wished", "deviceClassName": class}, {"name": "other", "deviceClassName": OTHER_CLASS}]);
            all.push(object(
                ApiKind::CLAIM_TEMPLATE,
                class,
                json!({"spec": {"devices": {"requests": [{"name": "device", "firstAvailable": alternatives}]}}}),
            ));
        }
        if self.is_daemon_set {
            let labels: Labels = self.labels.iter().chain([("kube-usher.io/witness", "true")]).collect();
            all.push(object(ApiKind::DAEMON_SET, "witness", json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}})));
        } else {
            let mut pod = object(ApiKind::POD, "witness", spec);
            if !self.labels.is_empty() {
                pod["metadata"]["labels"] = json!(self.labels);
            }
            all.push(pod);
        }
        all
    }
}

/// The narrowest toleration that does.
pub fn tolerating(taint: &Taint, seconds: Option<i64>) -> Toleration {
    Toleration {
        key: taint.key.clone(),
        value: taint.value.clone(),
        effect: taint.effect.clone(),
        seconds: seconds.filter(|_| taint.effect == Effect::NoExecute),
        ..Toleration::default()
    }
}
