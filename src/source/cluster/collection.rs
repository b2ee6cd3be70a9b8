//! The objects of one kind that Usher lists and watches as text.

use kube::{
    Resource,
    api::{ApiResource, DynamicObject, ListParams},
    core::{GroupVersionKind, Request},
};

use crate::{matching::names, objects::ApiKind};

#[derive(Clone)]
pub struct Collection {
    /// At each version that may serve it, newest first.
    versions: Vec<ApiResource>,
    namespace: Option<String>,
    /// What a listing is narrowed to.
    pub(super) params: ListParams,
    pub kind: ApiKind,
}

impl Collection {
    pub fn of(kind: ApiKind) -> Self {
        let at = |version| {
            ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(kind.group, version, kind.name), kind.plural)
        };
        Self {
            versions: kind.versions.iter().copied().map(at).collect(),
            namespace: None,
            params: ListParams::default(),
            kind,
        }
    }

    /// A kind that is not namespaced stays as it is.
    pub fn within(mut self, namespace: Option<&str>) -> Self {
        if self.kind.is_namespaced {
            self.namespace = namespace.map(str::to_owned);
        }
        self
    }

    pub fn with_fields(self, selector: &str) -> Self {
        Self {
            params: self.params.fields(selector),
            ..self
        }
    }

    pub fn with_labels(self, selector: &str) -> Self {
        Self {
            params: self.params.labels(selector),
            ..self
        }
    }

    pub fn resource(&self) -> &ApiResource {
        &self.versions[0]
    }

    pub(super) fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.versions.iter().map(|version| version.api_version.as_str())
    }

    /// kube puts a namespace into the path as it is, so one with an impossible name gets no request.
    pub(super) fn requests(&self) -> impl Iterator<Item = Request> {
        let namespace = self.namespace.as_deref();
        let versions = self
            .versions
            .iter()
            .filter(move |_| namespace.is_none_or(names::is_object_name));
        versions.map(move |version| Request::new(DynamicObject::url_path(version, namespace)))
    }
}
