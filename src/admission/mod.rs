//! AdmissionReview in, AdmissionReview out: which requests are decided, and how the answer reads.
//!
//! Nothing here waits. Where the snapshot lacks an object, [`Review::lookups`] says so, and the
//! caller adds it to the [`View`] before it asks for the [`Review::answer`].

mod answer;
pub mod patch;
mod pods;
mod pointer;
mod request;
mod rules;
mod size;
mod skim;
mod view;

pub use answer::Answer;
pub use request::{Malformed, Review};
pub use size::ORDINARY_BYTES;
pub use view::{Lookup, View};

use request::Subject;
use rules::RuleChange;

use crate::{
    decision::{Code, Role, Violation},
    snapshot::Options,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Mutate,
    Validate,
}

/// Writes the value as JSON. That cannot fail for strings and numbers, in memory.
fn append(json: &mut Vec<u8>, value: &impl serde::Serialize) {
    let _ = serde_json::to_writer(json, value);
}

impl Review {
    /// The answer, where it depends on no state. These are given even while Usher is not ready.
    pub fn answer_without_state(&self, options: &Options) -> Option<Answer> {
        match &self.subject {
            Subject::Rule(_) => None,
            _ if options.is_exempt(&self.namespace) => Some(Answer::default()),
            Subject::Ignored | Subject::Pod(_, Role::Mirror) | Subject::PodUpdate(_, Role::Mirror) => {
                Some(Answer::default())
            }
            Subject::UnreadablePod(error) => {
                let field = if error.field.is_empty() { "object" } else { &error.field };
                let message = format!("cannot be read: {}. Mend the field.", error.message);
                Some(Answer::refusal(&[Violation::new(Code::Unreadable, field, message)]))
            }
            Subject::UnreadableWorkload(error) => {
                Some(Answer::warning(format!("Usher cannot read the pod template: {error}")))
            }
            Subject::Pod(..) | Subject::PodUpdate(..) | Subject::Workload(..) => None,
        }
    }

    /// What must still be fetched. Fetching it may reveal more.
    pub fn lookups(&self, view: &View) -> Vec<Lookup> {
        let mut lookups = match &self.subject {
            Subject::Pod(pod, role) => pods::lookups(view, &self.namespace, pod, *role),
            Subject::PodUpdate(update, role) => pods::lookups(view, &self.namespace, &update.new, *role),
            Subject::Workload(template, carrier) => {
                pods::lookups(view, &self.namespace, template, Role::of_manifest(*carrier))
            }
            Subject::Rule(change) => rules::lookups(view, change),
            _ => Vec::new(),
        };
        lookups.retain(|lookup| !view.has_tried(lookup));
        lookups
    }

    pub fn answer(&self, view: &View) -> Answer {
        if let Some(answer) = self.answer_without_state(&view.snapshot.options) {
            return answer;
        }
        match &self.subject {
            Subject::Rule(change) => rules::answer(view, change),
            _ => pods::answer(self, &view.snapshot),
        }
    }

    /// The answer when the state, or a part of it, cannot be had. Pods fail closed, and a pool's
    /// deletion goes by the cache. For the rest there is no answer, which leaves the choice to the
    /// webhook's failure policy.
    pub fn answer_in_the_dark(&self, view: Option<&View>, cause: &str) -> Option<Answer> {
        match &self.subject {
            Subject::Pod(..) | Subject::PodUpdate(..) => {
                let message = format!("cannot be decided: {cause}. Try again; if it lasts, read Usher's log.");
                Some(Answer::refusal(&[Violation::new(
                    Code::LookupFailed,
                    "object",
                    message,
                )]))
            }
            Subject::Rule(change @ RuleChange::DeletePool(_)) => Some(rules::answer(view?, change)),
            _ => None,
        }
    }
}
