//! A pod that does not exist yet, as admission would leave it.

use std::rc::Rc;

use super::{preview::Preview, priority::PodPriority};
use crate::{
    decision::Violation,
    objects::{Resources, Scheduling},
};

pub struct NextPod<'a> {
    pub preview: Preview<'a>,
    pub requests: Resources,
    pub priority: PodPriority,
    /// It comes from the owner's template, and not from the pod as it was admitted.
    pub is_from_template: bool,
}

/// What takes the place of a running pod.
pub enum Forecast<'a> {
    Known(Rc<NextPod<'a>>),
    /// With the closest that Usher can get, which is good enough to judge the pod's place and never to evict it.
    Unknown(Unknown, Rc<NextPod<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    NoController,
    /// Its kubelet makes it from a file on the node.
    Mirror,
    /// Another project's controller may make any pod, or none.
    OtherController,
}

impl<'a> Forecast<'a> {
    pub fn best_guess(&self) -> &NextPod<'a> {
        let (Self::Known(next) | Self::Unknown(_, next)) = self;
        next
    }

    pub fn unknown(&self) -> Option<Unknown> {
        match self {
            Self::Known(_) => None,
            Self::Unknown(reason, _) => Some(*reason),
        }
    }
}

impl NextPod<'_> {
    pub fn scheduling(&self) -> &Scheduling {
        &self.preview.admitted.scheduling
    }

    pub fn denial(&self) -> Option<&Violation> {
        self.preview.verdict.violations.first()
    }
}
