//! Which of its granted pools the pod is sent to: the rules of "Choosing pools", each as a question about one pool.

use serde_json::{Value, json};

use super::{
    Entry, Model, is_reserved,
    taints::{taints_apart, tolerates_each},
    tolerations_for,
};
use crate::support::{items, oracle, random::OS_LABEL};

/// Why a pod may be sent to a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The pool takes such pods unasked.
    Default,
    /// The pod opts in by a toleration, and so gives up its default pools.
    Tolerated,
    /// A DaemonSet that spreads tolerates the pool, beside its default ones.
    Spread,
    /// The pod selects the pool, or names one of its nodes.
    Selected,
    /// The pool has one of the devices that the pod's claim would take.
    Alternative,
}

impl Reason {
    /// Only these compete by precedence. The others are added afterwards.
    fn is_usual(self) -> bool {
        matches!(self, Self::Default | Self::Tolerated)
    }
}

impl<'a> Model<'a> {
    /// A resource of the whole pod stops being a need where no pool would be chosen for it.
    fn has_need(&self) -> bool {
        let is_open = |entry: &Entry<'_>| !entry.is_opt_in || self.opts_in_to(entry.pool) || self.selects(entry);
        self.insists_on_gpu()
            || (self.needs_gpu()
                && self
                    .entries
                    .iter()
                    .any(|entry| is_reserved(entry.pool) && is_open(entry)))
    }

    fn spreads(&self) -> bool {
        self.world.is_daemon && !self.has_need()
    }

    fn fits_need(&self, entry: &Entry<'_>) -> bool {
        if self.has_need() {
            is_reserved(entry.pool)
        } else {
            !is_reserved(entry.pool) || entry.is_for_helper
        }
    }

    fn is_tolerated(&self, entry: &Entry<'_>) -> bool {
        entry.is_opt_in && !self.spreads() && self.fits_need(entry) && self.opts_in_to(entry.pool)
    }

    fn is_default(&self, entry: &Entry<'_>) -> bool {
        !entry.is_opt_in && self.fits_need(entry) && !self.entries.iter().any(|other| self.is_tolerated(other))
    }

    /// A DaemonSet with no default pool runs wherever it tolerates, so nothing is chosen for it.
    fn is_spread_to(&self, entry: &Entry<'_>) -> bool {
        if !self.spreads() || self.is_default(entry) {
            return false;
        }
        let defaults = self.only(|other| self.is_default(other));
        if defaults.is_empty() {
            return false;
        }
        let apart = taints_apart(entry.pool, &[tolerations_for(defaults), self.injected()].concat());
        if apart.is_empty() {
            tolerates_each(&self.own, &taints_apart(entry.pool, &[]))
        } else {
            tolerates_each(&self.own, &apart)
        }
    }

    fn is_selected(&self, entry: &Entry<'_>) -> bool {
        self.selects(entry) && (!self.has_need() || is_reserved(entry.pool))
    }

    fn is_alternative(&self, entry: &Entry<'_>) -> bool {
        self.may_take_gpu() && is_reserved(entry.pool) && !entry.is_opt_in
    }

    fn suits_os(&self, pool: &Value) -> bool {
        let os = &self.world.pod["spec"]["os"]["name"];
        let mut of_os = items(&pool["spec"]["nodeSelector"]["matchExpressions"]).to_vec();
        of_os.retain(|requirement| requirement["key"] == OS_LABEL);
        os.is_null() || oracle::meets(&json!(of_os), &json!({OS_LABEL: os}))
    }

    /// Each pool with each reason that holds for it, in the order of the policies.
    fn candidates(&self) -> Vec<(Entry<'a>, Reason)> {
        let mut candidates = Vec::new();
        for entry in &self.entries {
            for (reason, holds) in [
                (Reason::Default, self.is_default(entry)),
                (Reason::Tolerated, self.is_tolerated(entry)),
                (Reason::Spread, self.is_spread_to(entry)),
                (Reason::Selected, self.is_selected(entry)),
                (Reason::Alternative, self.is_alternative(entry)),
            ] {
                if holds {
                    candidates.push((*entry, reason));
                }
            }
        }
        candidates
    }

    /// The chosen pools, each once for every reason that it has.
    pub fn reasons(&self) -> Vec<(Entry<'a>, Reason)> {
        let mut chosen = self.before_requirements();
        if self.has_requirements() && !self.is_left_no_pool() {
            chosen.retain(|(entry, _)| self.can_go_to(entry.pool));
        }
        chosen
    }

    pub(super) fn before_requirements(&self) -> Vec<(Entry<'a>, Reason)> {
        let all = self.candidates();
        let can_run = |pool: &Value| self.suits_os(pool) && self.leaves(pool);
        let loses_by_os = |pool: &Value| !self.suits_os(pool) && all.iter().any(|(other, _)| can_run(other.pool));
        let loses_by_precedence = |entry: &Entry<'_>| {
            let is_ahead = |other: &Entry<'_>| other.rank < entry.rank && !loses_by_os(other.pool);
            !self.spreads() && all.iter().any(|(other, reason)| reason.is_usual() && is_ahead(other))
        };
        let loses = |entry: &Entry<'_>, reason: Reason| {
            loses_by_os(entry.pool) || (reason.is_usual() && loses_by_precedence(entry))
        };
        all.iter()
            .copied()
            .filter(|(entry, reason)| !loses(entry, *reason))
            .collect()
    }

    pub fn chosen(&self) -> Vec<Entry<'a>> {
        self.reasons().into_iter().map(|(entry, _)| entry).collect()
    }

    pub(super) fn is_confined(&self) -> bool {
        let (all, chosen) = (self.candidates(), self.before_requirements());
        if !self.has_need() && !all.iter().any(|(_, reason)| reason.is_usual()) {
            return false;
        }
        // A DaemonSet's first default pool sets the attraction even if it is for another operating system.
        let deciding = if self.spreads() { &all } else { &chosen };
        let first = deciding
            .iter()
            .min_by_key(|(entry, reason)| (!reason.is_usual(), entry.rank));
        first.is_some_and(|(entry, _)| self.policy_of(entry)["attraction"] == "Required")
    }

    /// The pools that the pod must run in. None, if it is not confined.
    pub fn confined_to(&self) -> Vec<&'a Value> {
        if self.is_confined() {
            self.chosen().iter().map(|entry| entry.pool).collect()
        } else {
            Vec::new()
        }
    }

    /// The pools whose taints must not keep a GPU pod off a node of its chosen pool.
    pub fn companions(&self) -> Vec<Entry<'a>> {
        let has_gpu_pool = self.needs_gpu() && self.chosen().iter().any(|entry| is_reserved(entry.pool));
        self.only(|entry| {
            has_gpu_pool && entry.pool["spec"]["requires"].is_null() && (!entry.is_opt_in || self.selects(entry))
        })
    }
}
