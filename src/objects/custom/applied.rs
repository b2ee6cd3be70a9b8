//! The folders of a repository that an object of Flux or Argo CD applies.

use serde_json::Value;

use super::{
    known::{self, Fact},
    part::{Object, Part},
};

pub struct Applied {
    /// From the repository's root.
    pub folder: String,
    pub has_subfolders: bool,
    /// It holds even for an object that names another.
    pub namespace: Option<String>,
    pub default_namespace: Option<String>,
    /// As in a kustomization.
    pub patches: Vec<Value>,
    pub labels: Option<Value>,
}

/// Whether a file's text may hold such an object.
pub fn may_apply_folders(text: &str) -> bool {
    known::groups_that_apply().any(|group| text.contains(group))
}

pub fn applied_folders((group, kind): (&str, &str), json: &str) -> Vec<Applied> {
    let Some(root) = Object::root(json) else {
        return Vec::new();
    };
    let text = |within: &Object<'_>, path| within.select(path).first().and_then(Part::text);
    let values = |within: &Object<'_>, path| -> Vec<Value> {
        let parts = within.select(path).into_iter();
        parts
            .filter_map(|part| serde_json::from_str(part.json.get()).ok())
            .collect()
    };
    let mut all = Vec::new();
    for fact in known::facts_of(group, kind) {
        let &Fact::Applies(path, fields) = fact else {
            continue;
        };
        let default_namespace = fields.default_namespace.and_then(|path| text(&root, path));
        all.extend(root.objects(path).filter_map(|source| {
            Some(Applied {
                folder: text(&source, fields.folder)?,
                has_subfolders: fields.recurses.is_none_or(|path| values(&source, path) == [true]),
                namespace: text(&source, fields.namespace),
                default_namespace: default_namespace.clone(),
                patches: values(&source, fields.patches),
                labels: values(&source, fields.labels).pop(),
            })
        }));
    }
    all
}
