//! Reads an AdmissionReview, and tells what in it there is to decide.

use std::{borrow::Cow, collections::BTreeMap};

use compact_str::CompactString;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Hook, rules::RuleChange, size, skim};
use crate::{
    decision::{self, Role},
    matching::wire::nullable,
    objects::{FieldError, Named, Pod, PodCarrier, parse, printable},
    snapshot::Kind,
};

const API_VERSION: &str = "admission.k8s.io/v1";
const DAEMON_SET_CONTROLLER: &str = "system:serviceaccount:kube-system:daemon-set-controller";
/// Without `--use-service-account-credentials` every controller has this identity. The owner then
/// tells them apart: a controller sets it itself, and copies none from a template.
const ALL_CONTROLLERS: &str = "system:kube-controller-manager";

#[derive(Debug, thiserror::Error)]
#[error("the body is no AdmissionReview of {API_VERSION}: {0}")]
pub struct Malformed(String);

pub struct Review {
    pub hook: Hook,
    pub uid: String,
    pub kind: CompactString,
    pub namespace: CompactString,
    pub name: String,
    pub user: String,
    pub(super) subject: Subject,
}

pub(super) enum Subject {
    Ignored,
    Pod(Box<Pod>, Role),
    PodUpdate(Box<Update>, Role),
    Workload(Box<Pod>, PodCarrier),
    Rule(RuleChange),
    UnreadablePod(FieldError),
    UnreadableWorkload(FieldError),
}

pub(super) struct Update {
    pub old: Pod,
    pub new: Pod,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a, O: Deserialize<'de>"))]
struct Envelope<'a, O> {
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    request: Request<'a, O>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a, O: Deserialize<'de>"))]
struct Request<'a, O> {
    uid: String,
    kind: GroupKind<'a>,
    sub_resource: Option<String>,
    name: Option<String>,
    namespace: Option<CompactString>,
    operation: Operation,
    #[serde(default, deserialize_with = "nullable")]
    user_info: User<'a>,
    object: Option<O>,
    old_object: Option<O>,
}

#[derive(Deserialize)]
struct GroupKind<'a> {
    #[serde(default, borrow)]
    group: Cow<'a, str>,
    kind: CompactString,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(field_identifier, rename_all = "UPPERCASE")]
enum Operation {
    Create,
    Update,
    Delete,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User<'a> {
    username: String,
    #[serde(borrow)]
    groups: Option<Vec<Group<'a>>>,
}

#[derive(Deserialize)]
struct Group<'a>(#[serde(borrow)] Cow<'a, str>);

impl Review {
    pub fn parse(hook: Hook, body: &[u8]) -> Result<Self, Malformed> {
        let text = simdutf8::compat::from_utf8(body).map_err(|error| Malformed(error.to_string()))?;
        let excess = size::excess(body);
        // Nearly every review is of a readable pod, and that takes one pass over the body.
        if excess.is_none()
            && let Some(Ok(mut request)) = skim::read(text).map(Envelope::<Box<Pod>>::open)
            && request.carrier() == Some(PodCarrier::Pod)
            && let Some(new) = request.object.take()
            && (request.operation != Operation::Update || request.old_object.is_some())
        {
            let old = request.old_object.take();
            let subject = request.pod_subject(hook, new, old);
            return Ok(request.into_review(hook, subject));
        }
        let envelope: Envelope<'_, &RawValue> = serde_json::from_str(text)
            .map_err(|error| Malformed(printable(&error.to_string().chars().take(300).collect::<String>())))?;
        let request = envelope.open()?;
        let subject = request.subject(hook, excess);
        Ok(request.into_review(hook, subject))
    }

    /// One of a few fixed words, fit for a metric's label.
    pub fn category(&self) -> &'static str {
        match self.subject {
            Subject::Pod(..) | Subject::PodUpdate(..) | Subject::UnreadablePod(_) => "Pod",
            Subject::Workload(..) | Subject::UnreadableWorkload(_) => "Workload",
            Subject::Rule(_) => "Policy",
            Subject::Ignored => "Other",
        }
    }
}

impl<'a, O> Envelope<'a, O> {
    fn open(self) -> Result<Request<'a, O>, Malformed> {
        if self.api_version != API_VERSION || self.kind != "AdmissionReview" {
            return Err(Malformed("it has another kind or apiVersion".to_owned()));
        }
        if self.request.uid.is_empty() {
            return Err(Malformed("request.uid is empty".to_owned()));
        }
        Ok(self.request)
    }
}

impl<O> Request<'_, O> {
    fn is_subresource(&self) -> bool {
        self.sub_resource.as_ref().is_some_and(|name| !name.is_empty())
    }

    fn carrier(&self) -> Option<PodCarrier> {
        PodCarrier::of(&self.kind.group, &self.kind.kind).filter(|_| !self.is_subresource())
    }

    fn is_decided_for_pods(&self, hook: Hook) -> bool {
        self.operation == Operation::Create || (self.operation == Operation::Update && hook == Hook::Validate)
    }

    /// Anyone can write an owner reference or the mirror annotation. Only the sender is proof.
    fn role(&self, pod: &Pod) -> Role {
        let User { username, groups } = &self.user_info;
        if pod.claims_to_be_mirror && groups.iter().flatten().any(|group| group.0 == "system:nodes") {
            Role::Mirror
        } else if username == DAEMON_SET_CONTROLLER || (username == ALL_CONTROLLERS && pod.claims_to_be_daemon) {
            Role::Daemon
        } else {
            Role::Ordinary
        }
    }

    fn pod_subject(&self, hook: Hook, new: Box<Pod>, old: Option<Box<Pod>>) -> Subject {
        let role = self.role(&new);
        match old {
            _ if !self.is_decided_for_pods(hook) => Subject::Ignored,
            _ if self.operation == Operation::Create => Subject::Pod(new, role),
            Some(old) if decision::is_update_of_interest(&old, &new) => {
                Subject::PodUpdate(Box::new(Update { old: *old, new: *new }), role)
            }
            _ => Subject::Ignored,
        }
    }

    fn into_review(self, hook: Hook, subject: Subject) -> Review {
        let name = match (self.name, &subject) {
            (None, Subject::Pod(pod, _)) => pod.name.clone(),
            (name, _) => name.unwrap_or_default(),
        };
        Review {
            hook,
            uid: self.uid,
            kind: self.kind.kind,
            namespace: self.namespace.unwrap_or_default(),
            name,
            user: self.user_info.username,
            subject,
        }
    }
}

impl Request<'_, &RawValue> {
    fn read_pods(&self, hook: Hook, new: &str, old: &str) -> Result<Subject, FieldError> {
        let new = parse(new)?;
        let old = if self.operation == Operation::Update {
            Some(parse(old)?)
        } else {
            None
        };
        Ok(self.pod_subject(hook, new, old))
    }

    fn subject(&self, hook: Hook, excess: Option<FieldError>) -> Subject {
        let [new, old] = [self.object, self.old_object].map(|object| object.map_or("null", RawValue::get));
        // An update that leaves this part alone is never blocked, whatever else is in it.
        let is_changed_at = |pointer: &str| {
            let is_kept = || matches!((text_at(new, pointer), text_at(old, pointer)), (Ok(a), Ok(b)) if a == b);
            self.operation == Operation::Create || (self.operation == Operation::Update && !is_kept())
        };
        match (self.carrier(), Kind::of(&self.kind.group, &self.kind.kind)) {
            (Some(PodCarrier::Pod), _) if self.is_decided_for_pods(hook) && is_changed_at("/spec/tolerations") => {
                excess
                    .map_or_else(|| self.read_pods(hook, new, old), Err)
                    .unwrap_or_else(Subject::UnreadablePod)
            }
            (Some(PodCarrier::Pod), _) => Subject::Ignored,
            (Some(carrier), _)
                if (hook == Hook::Validate || carrier == PodCarrier::DaemonSet) && is_changed_at(carrier.pointer()) =>
            {
                excess
                    .map_or_else(|| carrier.read_pod(new), Err)
                    .map_or_else(Subject::UnreadableWorkload, |pod| {
                        Subject::Workload(Box::new(pod), carrier)
                    })
            }
            _ if hook == Hook::Mutate || self.is_subresource() => Subject::Ignored,
            (_, Some(Kind::Pool)) if self.operation == Operation::Delete => {
                // Deleting a collection sends no name, only each old object.
                let name = parse::<Named>(old).ok().map(|pool| pool.metadata.name);
                Subject::Rule(RuleChange::DeletePool(
                    name.or_else(|| self.name.clone()).unwrap_or_default(),
                ))
            }
            (_, Some(kind @ (Kind::Pool | Kind::Policy))) if is_changed_at("/spec") => {
                Subject::Rule(RuleChange::read(kind, new))
            }
            _ => Subject::Ignored,
        }
    }
}

/// The API server writes equal values as equal text, so parts can be compared without reading them.
fn text_at<'a>(json: &'a str, pointer: &str) -> serde_json::Result<&'a str> {
    pointer.split('/').skip(1).try_fold(json, |object, key| {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(object)?;
        Ok(fields.get(key).map_or("{}", |part| part.get()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Were it to give up, every answer would still be right, and only slower.
    #[test]
    fn the_quick_reader_takes_a_real_review() {
        let envelope: Envelope<'_, Pod> = skim::read(include_str!("../../benches/review.json")).unwrap();
        assert_eq!(envelope.request.object.unwrap().scheduling.tolerations.len(), 3);
    }
}
