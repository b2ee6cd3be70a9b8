//! The request in an AdmissionReview.
//!
//! kube's `AdmissionRequest` holds either a typed pod, where one bad field would lose the uid, or a
//! whole `DynamicObject`. Here an object that is no readable new pod stays text.

use compact_str::CompactString;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    decision::Role,
    matching::wire::nullable,
    objects::{Pod, size::ORDINARY_BYTES},
    snapshot::Options,
    text::printable,
};

pub const API_VERSION: &str = "admission.k8s.io/v1";
const DAEMON_SET_CONTROLLER: &str = "system:serviceaccount:kube-system:daemon-set-controller";
/// Without `--use-service-account-credentials` every controller has this identity. The owner then
/// tells them apart: a controller sets it itself, and copies none from a template.
const ALL_CONTROLLERS: &str = "system:kube-controller-manager";

#[derive(Debug, thiserror::Error)]
#[error("the body is no AdmissionReview of {API_VERSION}: {}", printable(&format!("{:.300}", .0)))]
pub struct Malformed(String);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a, O> {
    api_version: CompactString,
    kind: CompactString,
    #[serde(borrow)]
    request: Request<'a, O>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a, O = &'a RawValue> {
    pub uid: String,
    pub kind: GroupKind,
    #[serde(default, deserialize_with = "nullable")]
    pub sub_resource: String,
    pub name: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub namespace: CompactString,
    pub operation: Operation,
    pub dry_run: Option<bool>,
    #[serde(default, deserialize_with = "nullable")]
    pub user_info: User,
    #[serde(borrow)]
    options: Option<&'a RawValue>,
    object: Option<O>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct GroupKind {
    #[serde(default)]
    pub group: CompactString,
    pub kind: CompactString,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(field_identifier, rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub username: String,
    groups: Option<Vec<CompactString>>,
}

impl<'a> Request<'a> {
    /// Skipping a pod takes as long as reading it, so a new one is read in the same pass and returned too.
    pub fn read(body: &'a [u8]) -> Result<(Self, Option<Pod>), Malformed> {
        let text = str::from_utf8(body).map_err(|error| Malformed(error.to_string()))?;
        if body.len() <= ORDINARY_BYTES
            && let Ok(read) = open::<Pod>(text)
            && read.operation == Operation::Create
            && read.kind.kind == "Pod"
        {
            let request = Self {
                uid: read.uid,
                kind: read.kind,
                sub_resource: read.sub_resource,
                name: read.name,
                namespace: read.namespace,
                operation: read.operation,
                dry_run: read.dry_run,
                user_info: read.user_info,
                options: read.options,
                object: None,
                old_object: None,
            };
            return Ok((request, read.object));
        }
        Ok((open(text)?, None))
    }

    pub fn object(&self) -> &'a str {
        self.object.map_or("null", RawValue::get)
    }

    pub fn old_object(&self) -> &'a str {
        self.old_object.map_or("null", RawValue::get)
    }

    /// Whether an update leaves this part alone. The API server writes equal values as equal
    /// text, so it need not be read.
    pub fn keeps(&self, pointer: &str) -> bool {
        text_at(self.object(), pointer).is_some_and(|new| Some(new) == text_at(self.old_object(), pointer))
    }

    /// Whether the client is one that sends whole manifests. Anyone may say so, and gains nothing by it.
    pub fn is_apply(&self) -> bool {
        const MANAGERS: [&str; 6] = [
            "kubectl",
            "kubectl-client-side-apply",
            "helm",
            "helm-controller",
            "kustomize-controller",
            "argocd-controller",
        ];
        let manager = self.options.and_then(|options| text_at(options.get(), "/fieldManager"));
        manager.is_some_and(|quoted| MANAGERS.contains(&quoted.trim_matches('"')))
    }

    /// Anyone can write an owner reference or the mirror annotation. Only the sender is proof.
    pub fn role(&self, pod: &Pod, options: &Options) -> Role {
        let User { username, groups } = &self.user_info;
        let mut others = options.daemon_set_controllers.iter();
        if pod.claims_to_be_mirror && groups.iter().flatten().any(|group| group == "system:nodes") {
            Role::Mirror
        } else if username == DAEMON_SET_CONTROLLER
            || (username == ALL_CONTROLLERS && pod.claims_to_be_daemon)
            || others.any(|other| other.user == *username && other.owns(pod))
        {
            Role::Daemon
        } else {
            Role::Ordinary
        }
    }
}

fn open<'a, O: Deserialize<'a>>(text: &'a str) -> Result<Request<'a, O>, Malformed> {
    let envelope: Envelope<'_, O> = serde_json::from_str(text).map_err(|error| Malformed(error.to_string()))?;
    if envelope.api_version != API_VERSION || envelope.kind != "AdmissionReview" {
        return Err(Malformed("it has another kind or apiVersion".to_owned()));
    }
    if envelope.request.uid.is_empty() {
        return Err(Malformed("request.uid is empty".to_owned()));
    }
    Ok(envelope.request)
}

fn text_at<'a>(json: &'a str, pointer: &str) -> Option<&'a str> {
    pointer.split('/').skip(1).try_fold(json, |object, key| {
        let fields: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(object).ok()?;
        Some(fields.get(key).map_or("{}", |part| part.get()))
    })
}
