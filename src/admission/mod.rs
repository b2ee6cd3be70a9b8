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
mod view;

pub use answer::Answer;
pub use request::Review;
pub use size::ORDINARY_BYTES;
pub use view::{Lookup, View};

use request::Subject;

use crate::{
    decision::{Code, Role, Violation},
    snapshot::Options,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Mutate,
    Validate,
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
    pub fn lookups(&self, view: &View<'_>) -> Vec<Lookup> {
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

    pub fn answer(&self, view: &View<'_>) -> Answer {
        if let Some(answer) = self.answer_without_state(&view.snapshot.options) {
            return answer;
        }
        match &self.subject {
            Subject::Rule(change) => rules::answer(view, change),
            _ => pods::answer(self, &view.snapshot),
        }
    }

    /// The answer when the state cannot be had. Only pods fail closed. For the rest there is no
    /// answer, which leaves the choice to the webhook's failure policy.
    pub fn answer_in_the_dark(&self, cause: &str) -> Option<Answer> {
        matches!(self.subject, Subject::Pod(..) | Subject::PodUpdate(..)).then(|| {
            let message = format!("cannot be decided: {cause}. Try again; if it lasts, read Usher's log.");
            Answer::refusal(&[Violation::new(Code::LookupFailed, "object", message)])
        })
    }
}
