//! PlacementTest: what `usher test` checks. It lives in files, and has no CRD.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    spec::{Spec, require},
    text::{NamespacePattern, ObjectName},
};
use crate::{matching::Pattern, objects::FieldError, text::listing};

pub const TEST_KIND: &str = "PlacementTest";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlacementTestSpec {
    pub checks: Vec<TestCheck>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TestCheck {
    pool: Option<String>,
    only_from: Option<Vec<NamespacePattern>>,
    namespace: Option<ObjectName>,
    only_on: Option<Vec<String>>,
    manifest: Option<PathBuf>,
    /// Picks the file's workloads of this name.
    name: Option<String>,
    pools: Option<Vec<String>>,
    denied: Option<String>,
}

pub enum Assertion<'a> {
    OnlyFrom {
        pool: &'a str,
        namespaces: Vec<Pattern>,
    },
    OnlyOn {
        namespace: &'a str,
        pools: &'a [String],
    },
    Of {
        manifest: &'a Path,
        name: Option<&'a str>,
        namespace: Option<&'a str>,
        outcome: Expected<'a>,
    },
}

#[derive(Clone, Copy)]
pub enum Expected<'a> {
    Pools(&'a [String]),
    Denied(&'a str),
}

impl TestCheck {
    /// `None` if its fields make up no check, or more than one.
    pub fn assertion(&self) -> Option<Assertion<'_>> {
        let Self {
            pool,
            only_from,
            namespace,
            only_on,
            manifest,
            name,
            pools,
            denied,
        } = self;
        let namespace = namespace.as_deref();
        let outcome = match (pools, denied) {
            (None, None) => None,
            (Some(pools), None) => Some(Expected::Pools(pools)),
            (None, Some(code)) => Some(Expected::Denied(code)),
            (Some(_), Some(_)) => return None,
        };
        Some(match (pool, only_from, namespace, only_on, manifest, name, outcome) {
            (Some(pool), Some(listed), None, None, None, None, None) => Assertion::OnlyFrom {
                pool,
                namespaces: Pattern::all(listed),
            },
            (None, None, Some(namespace), Some(pools), None, None, None) => Assertion::OnlyOn { namespace, pools },
            (None, None, _, None, Some(manifest), _, Some(outcome)) => Assertion::Of {
                manifest,
                name: name.as_deref(),
                namespace,
                outcome,
            },
            _ => return None,
        })
    }
}

impl Spec for PlacementTestSpec {
    fn check(&self) -> Result<(), FieldError> {
        require(!self.checks.is_empty(), "spec.checks", "list at least one check")?;
        let remedy = "write pool with onlyFrom, namespace with onlyOn, or manifest with either pools or denied";
        self.checks.iter().enumerate().try_for_each(|(index, check)| {
            require(check.assertion().is_some(), &format!("spec.checks[{index}]"), remedy)
        })
    }
}

impl fmt::Display for Assertion<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OnlyFrom { pool, namespaces } if namespaces.is_empty() => {
                write!(f, "pool {pool} is reached by nobody")
            }
            Self::OnlyFrom { pool, namespaces } => write!(
                f,
                "pool {pool} is reached only from {}",
                listing(namespaces.iter().map(Pattern::as_str))
            ),
            Self::OnlyOn { namespace, pools } => write!(f, "pods of {namespace} land only on {}", listing(*pools)),
            Self::Of {
                manifest,
                name,
                outcome,
                ..
            } => {
                write!(
                    f,
                    "{}{} is ",
                    name.map(|name| format!("{name} in ")).unwrap_or_default(),
                    manifest.display()
                )?;
                match outcome {
                    Expected::Pools([]) => f.write_str("admitted, to no pool"),
                    Expected::Pools(pools) => write!(f, "admitted to {}", listing(*pools)),
                    Expected::Denied(code) => write!(f, "denied with {code}"),
                }
            }
        }
    }
}
