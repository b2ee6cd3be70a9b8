//! Names any object.

use std::fmt;

/// The namespace is empty for one that has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct ObjectRef {
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

impl ObjectRef {
    pub fn new(namespace: &str, kind: &str, name: &str) -> Self {
        let [namespace, kind, name] = [namespace, kind, name].map(str::to_owned);
        Self { namespace, kind, name }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [namespace, kind, name] = [&self.namespace, &self.kind, &self.name].map(|text| text.escape_debug());
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{kind} {namespace}{slash}{name}")
    }
}
