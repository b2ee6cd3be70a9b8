//! The result of validation.

use std::sync::Arc;

use foldhash::HashSet;

use super::{advice::Advice, change::Change};
use crate::{
    api::{Attraction, Mode},
    decision::denial::violation::Violation,
    objects::SpecPath,
    snapshot::{Policy, Pool},
    text::listing,
};

#[derive(Default)]
pub struct Verdict {
    pub is_exempt: bool,
    /// The matching policies, in every mode.
    pub policies: Vec<Arc<Policy>>,
    pub granted: Vec<Arc<Pool>>,
    pub chosen: Vec<Arc<Pool>>,
    pub attraction: Attraction,
    pub violations: Vec<Violation>,
    /// What would be a violation if the state were a cluster's, and not some files'.
    pub unconfirmed: Vec<Violation>,
    pub dry_runs: Vec<DryRun>,
    pub advice: Vec<Advice>,
}

/// What enforcing the pools and policies of one more mode would add.
pub struct DryRun {
    pub mode: Mode,
    pub violations: Vec<Violation>,
    pub changes: Vec<Change>,
}

impl Verdict {
    /// Each violation comes with the mode of the rule that it breaks.
    pub fn of_findings(mut found: Vec<(Mode, Violation)>, policies: Vec<Arc<Policy>>) -> Self {
        let mut in_mode = |wanted| -> Vec<_> {
            let taken = found.extract_if(.., |(mode, _)| *mode == wanted);
            taken.map(|(_, violation)| violation).collect()
        };
        let mut verdict = Self {
            policies,
            violations: in_mode(Mode::Enforce),
            ..Self::default()
        };
        for mode in [Mode::Warn, Mode::Audit] {
            verdict.add_dry_run(mode, in_mode(mode), Vec::new());
        }
        verdict
    }

    /// Keeps what no stricter mode has found already.
    pub fn add_dry_run(&mut self, mode: Mode, mut violations: Vec<Violation>, changes: Vec<Change>) {
        let earlier = self
            .violations
            .iter()
            .chain(self.dry_runs.iter().flat_map(|run| &run.violations));
        let known: HashSet<_> = earlier.map(|known| (known.code(), &known.field)).collect();
        violations.retain(|new| !known.contains(&(new.code(), &new.field)));
        if !violations.is_empty() || !changes.is_empty() {
            self.dry_runs.push(DryRun {
                mode,
                violations,
                changes,
            });
        }
    }

    /// Whom to ask about a denial: the contact of the policy whose rule is broken, or else of the first that has one.
    pub fn contact(&self) -> Option<&str> {
        let broken = self.violations.first()?.cause.policy_and_pools().0;
        let with_contact = self.policies.iter().filter(|policy| policy.contact.is_some());
        with_contact
            .min_by_key(|policy| Some(&*policy.name) != broken)?
            .contact
            .as_deref()
    }

    pub fn warnings(&self, spec_path: SpecPath<'_>) -> Vec<String> {
        let mut warnings = Vec::new();
        for violation in &self.unconfirmed {
            warnings.push(violation.within(spec_path).to_string());
        }
        warnings.extend(self.advice.iter().map(|advice| advice.within(spec_path)));
        for run in self.dry_runs.iter().filter(|run| run.mode == Mode::Warn) {
            for violation in &run.violations {
                warnings.push(format!("Enforce would deny this: {}", violation.within(spec_path)));
            }
            if !run.changes.is_empty() {
                warnings.push(format!("Enforce would {}", listing(&run.changes)));
            }
        }
        warnings
    }
}
