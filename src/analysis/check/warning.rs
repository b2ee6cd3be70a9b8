//! What a result warns of.

use crate::{analysis::audit::Problem, decision::Role, text::Listing};

#[derive(Debug, thiserror::Error)]
pub enum Warning {
    /// In the webhook's own words.
    #[error("{0}")]
    OfAdmission(String),
    #[error("It has a status, so it is believed to be {}. Created by hand, it would be an ordinary pod.", in_words(*.0))]
    ClaimBelieved(Role),
    #[error("It says that it is {}, which --strict does not believe.", in_words(*.0))]
    ClaimNotBelieved(Role),
    #[error("{field} names {kind} {name:?}, which does not exist{}. Kubernetes denies the pod until it does.", if *is_from_files { " in these files" } else { "" })]
    MissingClass {
        field: String,
        kind: &'static str,
        name: String,
        is_from_files: bool,
    },
    #[error(
        "{0} is no whole pod spec. What it holds was checked; its pods may have further requests and labels, \
         which were not."
    )]
    LooseSpec(String),
    #[error("A LimitRange of its namespace gives its containers {0}. To do without, set that limit to 0.")]
    DefaultDevices(Listing),
    #[error("It names no namespace, so it was checked in {0:?}. If it runs elsewhere, say so with -n.")]
    AssumedNamespace(String),
    #[error(transparent)]
    OfAudit(Problem),
    #[error(
        "Its volume {0:?} can be reached from none of the nodes that are open to it, so it would stay Pending. Move \
         the data, or have the volume's nodes granted."
    )]
    VolumeOutOfReach(String),
    #[error("There is no verdict: only its controller can send a DaemonSet's pod.")]
    NoDryRunOfDaemon,
    #[error("There is no verdict: you may neither read the policies nor send a pod as a dry run.")]
    DryRunNotPermitted,
    #[error("There is no verdict, since a dry run failed: {0}")]
    DryRunFailed(String),
}

fn in_words(claimed: Role) -> &'static str {
    if claimed == Role::Mirror {
        "a mirror pod"
    } else {
        "a DaemonSet's pod"
    }
}

impl Warning {
    pub fn is_missing_class(&self) -> bool {
        matches!(self, Self::MissingClass { .. })
    }
}
