//! The request in an AdmissionReview.
//!
//! kube's `AdmissionRequest` holds either a typed pod, where one bad field would lose the uid, or a
//! whole `DynamicObject`. Here the objects stay text until it is known what to read from them.

use compact_str::CompactString;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{decision::Role, matching::wire::nullable, objects::Pod, text::printable};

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
struct Envelope<'a> {
    api_version: CompactString,
    kind: CompactString,
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    pub uid: String,
    pub kind: GroupKind,
    #[serde(default, deserialize_with = "nullable")]
    pub sub_resource: String,
    pub name: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub namespace: CompactString,
    pub operation: Operation,
    #[serde(default, deserialize_with = "nullable")]
    pub user_info: User,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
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
    pub fn read(body: &'a [u8]) -> Result<Self, Malformed> {
        let text = str::from_utf8(body).map_err(|error| Malformed(error.to_string()))?;
        let envelope: Envelope<'_> = serde_json::from_str(text).map_err(|error| Malformed(error.to_string()))?;
        if envelope.api_version != API_VERSION || envelope.kind != "AdmissionReview" {
            return Err(Malformed("it has another kind or apiVersion".to_owned()));
        }
        if envelope.request.uid.is_empty() {
            return Err(Malformed("request.uid is empty".to_owned()));
        }
        Ok(envelope.request)
    }

    pub fn object(&self) -> &'a str {
        self.object.map_or("null", RawValue::get)
    }

    pub fn old_object(&self) -> &'a str {
        self.old_object.map_or("null", RawValue::get)
    }

    /// Whether it is an update that leaves this part alone. The API server writes equal values as equal
    /// text, so parts can be compared without reading them.
    pub fn keeps(&self, pointer: &str) -> bool {
        self.operation == Operation::Update
            && text_at(self.object(), pointer).is_some_and(|new| Some(new) == text_at(self.old_object(), pointer))
    }

    /// Anyone can write an owner reference or the mirror annotation. Only the sender is proof.
    pub fn role(&self, pod: &Pod) -> Role {
        let User { username, groups } = &self.user_info;
        if pod.claims_to_be_mirror && groups.iter().flatten().any(|group| group == "system:nodes") {
            Role::Mirror
        } else if username == DAEMON_SET_CONTROLLER || (username == ALL_CONTROLLERS && pod.claims_to_be_daemon) {
            Role::Daemon
        } else {
            Role::Ordinary
        }
    }
}

fn text_at<'a>(json: &'a str, pointer: &str) -> Option<&'a str> {
    pointer.split('/').skip(1).try_fold(json, |object, key| {
        let fields: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(object).ok()?;
        Some(fields.get(key).map_or("{}", |part| part.get()))
    })
}
