//! What the user may not read, so that a result can say what it leaves out.

use std::fmt;

use crate::objects::ApiKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unseen {
    Kind(ApiKind),
    PodsOfOtherNamespaces,
    /// The chart's webhook configuration.
    Installation,
}

impl Unseen {
    pub fn hides(self, kind: ApiKind) -> bool {
        self == Self::Kind(kind) || (self == Self::PodsOfOtherNamespaces && kind == ApiKind::POD)
    }

    pub fn list(all: &[Self]) -> String {
        all.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kind(kind) => kind.plural,
            Self::PodsOfOtherNamespaces => "pods of other namespaces",
            Self::Installation => "validatingwebhookconfigurations (for the exempt namespaces)",
        })
    }
}
