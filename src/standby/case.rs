//! One kind of pod as a case: what it must have been given, and what else it may have.

use super::guarded::Guarded;
use crate::{
    api::{
        Broad,
        standby::{
            AddedToleration, Case, PodToleration, Preference, RequiredPlacement, TolerationLimits, TolerationRule,
        },
    },
    decision::{SampleDecision, outcome::placement::Placement},
    matching::{Effect, NodeSet, Pattern, Requirement, Selector, Toleration, merge::merge},
    objects::{Pod, defaults},
};

/// Tolerations for further granted pools are not tried, and so are not permitted.
const MAX_POOLS: usize = 32;

pub struct Cases<'a> {
    pub decided: &'a SampleDecision<'a>,
    pub guarded: &'a Guarded<'a>,
}

impl Cases<'_> {
    pub fn placed(&self) -> Case {
        let placed = &self.decided.placement.scheduling;
        let permitted = self.extended(placed.tolerations.clone(), |all| self.decided.permits(all));
        Case {
            is_left_alone: self.decided.is_never_changed().then_some(true),
            ..self.case(&permitted, self.placement())
        }
    }

    /// For `whenUnavailable: AdmitUnplaced`. A namespace's node selector is no policy's to waive.
    pub fn unplaced(&self) -> Option<Case> {
        let own = self.opt_in().to_vec();
        if !self.decided.permits_unplaced(&own) {
            return None;
        }
        let mut permitted = self.extended(own, |all| self.decided.permits_unplaced(all));
        // Nobody is there to shorten these.
        permitted.extend(defaults::node_failure_tolerations(defaults::LONGEST_DEFAULT_SECONDS));
        let (mut tolerations, node_selector) = (
            self.placement().tolerations,
            self.decided.effective.context.defaults().node_selector.to_map(),
        );
        for added in &mut tolerations {
            added.rule = TolerationRule::Waived;
        }
        let placement = RequiredPlacement {
            tolerations,
            node_selector,
            ..RequiredPlacement::default()
        };
        Some(Case {
            is_waiver: Some(true),
            ..self.case(&permitted, placement)
        })
    }

    fn opt_in(&self) -> &[Toleration] {
        &self.decided.effective.pod.scheduling.tolerations
    }

    fn case(&self, permitted: &[Toleration], placement: RequiredPlacement) -> Case {
        let settings = &self.decided.effective.settings;
        let guarded: Vec<_> = permitted.iter().filter(|one| self.guarded.is_reached_by(one)).collect();
        let is_widest = |one: &&Toleration| {
            let is_wider = |other: &&Toleration| other.key == one.key && other.covers(one) && other != one;
            !guarded.iter().any(is_wider)
        };
        let default_class = settings.limits.default_priority.map(|(class, _)| class);
        Case {
            tolerable: published(guarded.iter().copied().filter(is_widest)),
            limits: self.limits(permitted),
            priority_classes: settings.limits.allowed_priorities.map(|(allowed, _)| {
                let patterns = allowed.iter().map(Pattern::as_str);
                patterns.chain(default_class).map(str::to_owned).collect()
            }),
            // The kubelet ignores NoSchedule taints, and the API server does not know the node's.
            may_name_node: !self.guarded.has_enforced_pool
                && placement.terms.is_empty()
                && placement.scheduler.is_none(),
            may_select: !placement.pools.is_empty() && self.decided.selecting_only_widens(),
            opt_in: published(self.opt_in()),
            placement,
            ..Case::default()
        }
    }

    /// Adds each likely toleration with which the test still passes.
    fn extended(&self, mut all: Vec<Toleration>, permits: impl Fn(&[Toleration]) -> bool) -> Vec<Toleration> {
        for candidate in self.candidates() {
            let matters = self.has_limits() || self.guarded.is_reached_by(&candidate);
            if matters && !all.contains(&candidate) {
                all.push(candidate);
                if !permits(&all) {
                    all.pop();
                }
            }
        }
        all
    }

    /// The ways in which people, Usher and Kubernetes write the tolerations that this pod is entitled to.
    fn candidates(&self) -> Vec<Toleration> {
        let effective = &self.decided.effective;
        let for_resources = effective.entitlements.for_resources.iter();
        let mut all: Vec<_> = for_resources
            .filter(|one| self.guarded.is_reached_by(one))
            .cloned()
            .collect();
        for exact in self.of_pools() {
            let any_value = Toleration::exists(&exact.key, exact.effect.clone());
            for spelling in [exact.clone(), any_value] {
                let any_effect = Toleration {
                    effect: Effect::Any,
                    ..spelling.clone()
                };
                all.extend([spelling, any_effect]);
            }
        }
        all.extend(effective.entitlements.injected.iter().cloned());
        if self.allows_keyless() {
            all.extend(
                [Effect::NoSchedule, Effect::NoExecute, Effect::Any].map(|effect| Toleration::exists("", effect)),
            );
        }
        let limit = effective
            .settings
            .limits
            .max_seconds
            .map_or(i64::MAX, |(limit, _)| limit);
        all.extend(defaults::node_failure_tolerations(
            limit.min(defaults::LONGEST_DEFAULT_SECONDS),
        ));
        if effective.context.role.is_daemon() {
            all.extend(defaults::daemon_tolerations(&Pod::default()));
        }
        all
    }

    fn of_pools(&self) -> impl Iterator<Item = &Toleration> + Clone {
        let pools = self.decided.effective.grants.pools.iter().take(MAX_POOLS);
        pools.flat_map(|pool| &pool.tolerations)
    }

    fn allows_keyless(&self) -> bool {
        let broad = self.decided.effective.settings.limits.broad;
        broad.is_none_or(|(broad, _)| broad == Broad::Allow)
    }

    fn has_limits(&self) -> bool {
        let effective = &self.decided.effective;
        effective.settings.limits.allow.is_some()
            || effective.settings.limits.max_seconds.is_some()
            || !effective.context.defaults().whitelist.is_empty()
    }

    fn limits(&self, permitted: &[Toleration]) -> TolerationLimits {
        let effective = &self.decided.effective;
        let mut allow = Vec::new();
        if let Some((entries, _)) = effective.settings.limits.allow {
            allow.push(published(
                entries.iter().chain(self.of_pools()).chain(effective.settings.inject()),
            ));
        }
        let whitelist = &effective.context.defaults().whitelist;
        if !whitelist.is_empty() {
            allow.push(published(
                whitelist
                    .iter()
                    .chain(self.of_pools())
                    .chain(&effective.entitlements.injected),
            ));
        }
        let keyless = self.allows_keyless();
        let needs_sparing = |one: &&Toleration| self.has_limits() || (one.key.is_empty() && !keyless);
        TolerationLimits {
            keyless,
            allow,
            max_seconds: effective.settings.limits.max_seconds.map(|(limit, _)| limit),
            spared: published(permitted.iter().filter(needs_sparing)),
        }
    }

    fn placement(&self) -> RequiredPlacement {
        let Placement {
            scheduling: placed,
            record,
            ..
        } = &self.decided.placement;
        let stated = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
        let requirements = |all: &[Requirement]| all.iter().map(Into::into).collect();

        let preferred = placed.preferred.iter().map(|term| Preference {
            weight: term.weight,
            term: requirements(&term.preference.expressions),
        });
        let terms = placed.required.iter().flatten();
        let sets: Vec<_> = terms
            .map(|term| NodeSet::new(Selector(term.expressions.clone())))
            .collect();
        let merged = merge(&sets);
        let merged_terms = merged.iter().map(|one| requirements(&one.set.selector.0));
        RequiredPlacement {
            merged_terms: (merged.len() < sets.len()).then(|| merged_terms.collect()),
            pools: placed.annotations.pools.clone().unwrap_or_default(),
            tolerations: self.added(&record.tolerations),
            node_selector: placed.node_selector.to_map(),
            terms: sets.iter().map(|set| requirements(&set.selector.0)).collect(),
            preferred: preferred.collect(),
            priority_class: stated(&placed.priority_class),
            runtime_class: stated(&placed.runtime_class),
            scheduler: stated(&placed.scheduler),
            record: record.published_parts(),
        }
    }

    fn added(&self, recorded: &[Toleration]) -> Vec<AddedToleration> {
        let effective = &self.decided.effective;
        let is_timed =
            |one: &Toleration| one.effect == Effect::NoExecute && effective.entitlements.injected.contains(one);
        let is_only_for_companion = |one: &Toleration| {
            let of_chosen = self.decided.chosen.iter().flat_map(|pool| &pool.tolerations);
            !of_chosen
                .chain(&effective.entitlements.injected)
                .any(|needed| one.covers(needed))
        };
        let rule_of = |one: Toleration| {
            let rule = if is_timed(&one) {
                TolerationRule::First
            } else if is_only_for_companion(&one) {
                TolerationRule::Optional
            } else {
                TolerationRule::Covered
            };
            (one, rule)
        };
        let limits = effective.settings.limits.max_seconds.into_iter();
        let shortened = limits.flat_map(|(limit, _)| defaults::node_failure_tolerations(limit));
        let is_cut = |one: &Toleration| {
            self.decided
                .is_too_long(&Toleration::exists(&one.key, Effect::NoExecute))
                && effective
                    .entitlements
                    .injected
                    .iter()
                    .all(|injected| injected.identity() != one.identity())
        };
        let shortened = shortened.filter(is_cut);
        let all = recorded.iter().cloned().map(rule_of);
        all.chain(shortened.map(|one| (one, TolerationRule::Shortened)))
            .map(|(one, rule)| AddedToleration {
                toleration: (&one).into(),
                rule,
                record: serde_json::json!(one).to_string(),
            })
            .collect()
    }
}

fn published<'t>(tolerations: impl IntoIterator<Item = &'t Toleration>) -> Vec<PodToleration> {
    tolerations.into_iter().map(Into::into).collect()
}
