//! The folders of a repository that an object of Flux or Argo CD applies.

use super::{
    found::has_variable,
    known::{self, Fact},
    part::{Object, Part},
};

pub struct Applied {
    /// From the repository's root.
    pub folder: String,
    pub namespace: String,
    /// It holds even for an object that names another.
    pub overrides: bool,
}

/// Whether a file's text may hold such an object.
pub fn may_apply_folders(text: &str) -> bool {
    known::groups_that_apply().any(|group| text.contains(group))
}

pub fn applied_folders((group, kind): (&str, &str), json: &str) -> Vec<Applied> {
    let mut all = Vec::new();
    for fact in known::facts_of(group, kind) {
        let &Fact::Applies {
            folders,
            namespace,
            overrides,
        } = fact
        else {
            continue;
        };
        let texts = |path| {
            Object::root(json)
                .into_iter()
                .flat_map(move |root| root.select(path))
                .filter_map(|part| Part::text(&part))
        };
        for namespace in texts(namespace).filter(|name| !has_variable(name)) {
            all.extend(texts(folders).map(|folder| Applied {
                folder,
                namespace: namespace.clone(),
                overrides,
            }));
        }
    }
    all
}
