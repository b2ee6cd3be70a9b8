//! The objects of one kind that Usher lists and watches as text.

use kube::{
    Resource,
    api::{ApiResource, DynamicObject},
    core::{GroupVersionKind, Request},
};

use crate::{matching::names, snapshot::Kind};

pub struct Collection {
    /// At each version that may serve it, newest first.
    versions: Vec<ApiResource>,
    namespace: Option<String>,
}

impl Collection {
    pub fn of(kind: Kind) -> Self {
        let (group, name, plural) = kind.names();
        let at = |version| ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, name), plural);
        Self {
            versions: kind.versions().iter().copied().map(at).collect(),
            namespace: None,
        }
    }

    pub fn of_type<K: Resource<DynamicType = ()>>() -> Self {
        Self {
            versions: vec![ApiResource::erase::<K>(&())],
            namespace: None,
        }
    }

    pub fn within(self, namespace: Option<&str>) -> Self {
        Self {
            namespace: namespace.map(str::to_owned),
            ..self
        }
    }

    pub fn resource(&self) -> &ApiResource {
        &self.versions[0]
    }

    /// An API that is still changing versions is absent from many clusters.
    pub(super) fn is_optional(&self) -> bool {
        self.versions.len() > 1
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
