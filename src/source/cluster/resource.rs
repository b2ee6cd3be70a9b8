//! The paths of the API server's collections.

use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{api, snapshot::Kind};

/// A collection, possibly narrowed to a namespace or by a field.
#[derive(Clone, Debug)]
pub struct Resource {
    pub group: &'static str,
    pub version: &'static str,
    pub plural: &'static str,
    pub namespace: Option<String>,
    pub field_selector: Option<String>,
}

fn escaped(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    utf8_percent_encode(text, RESERVED)
}

impl Resource {
    pub fn new(group: &'static str, plural: &'static str) -> Self {
        let version = if group == api::GROUP { "v1alpha1" } else { "v1" };
        Self {
            group,
            version,
            plural,
            namespace: None,
            field_selector: None,
        }
    }

    pub fn of(kind: Kind) -> Self {
        let (group, _, plural) = kind.names();
        Self::new(group, plural)
    }

    pub fn within(self, namespace: &str) -> Self {
        Self {
            namespace: Some(namespace.to_owned()),
            ..self
        }
    }

    pub fn with_field(self, field: &str, value: &str) -> Self {
        Self {
            field_selector: Some(format!("{field}={value}")),
            ..self
        }
    }

    /// Resource claims are stable from Kubernetes 1.34, beta before, and absent from most older clusters.
    pub fn is_optional(&self) -> bool {
        self.group == "resource.k8s.io"
    }

    /// A page is held in memory, and any tenant can make claims of a megabyte each.
    pub(super) fn page_size(&self) -> &'static str {
        if self.is_optional() { "25" } else { "250" }
    }

    /// The same collection at each version that may serve it, newest first.
    pub fn versions(&self) -> impl Iterator<Item = Self> {
        let betas: &[_] = if self.is_optional() {
            &["v1beta2", "v1beta1"]
        } else {
            &[]
        };
        std::iter::once(self.version)
            .chain(betas.iter().copied())
            .map(|version| Self {
                version,
                ..self.clone()
            })
    }

    fn path(&self) -> String {
        let mut path = if self.group.is_empty() {
            "/api".to_owned()
        } else {
            format!("/apis/{}", self.group)
        };
        let _ = match &self.namespace {
            Some(namespace) => {
                write!(
                    path,
                    "/{}/namespaces/{}/{}",
                    self.version,
                    escaped(namespace),
                    self.plural
                )
            }
            None => write!(path, "/{}/{}", self.version, self.plural),
        };
        path
    }

    pub fn object_path(&self, name: &str) -> String {
        format!("{}/{}", self.path(), escaped(name))
    }

    pub fn query(&self, parameters: &[(&str, &str)]) -> String {
        let selector = self
            .field_selector
            .as_deref()
            .map(|selector| ("fieldSelector", selector));
        let pairs = parameters
            .iter()
            .copied()
            .chain(selector)
            .map(|(name, value)| format!("{name}={}", escaped(value)));
        format!("{}?{}", self.path(), pairs.collect::<Vec<_>>().join("&"))
    }
}
