//! A change of pools and policies that is only previewed.

use std::path::PathBuf;

use anyhow::ensure;

use crate::{
    objects::{Named, parse},
    snapshot::{Kind, Store},
    source::files,
};

/// `deleted` is `pool/NAME`, `policy/NAME`, or a file with some.
pub(super) fn remove(store: &mut Store, deleted: &PathBuf) -> anyhow::Result<()> {
    let mut named = Vec::new();
    if deleted.exists() || deleted.as_os_str() == "-" {
        files::read(std::slice::from_ref(deleted), &[], &mut |document| {
            let kind = Kind::of(document.group(), &document.kind).filter(|kind| kind.is_rule());
            named.extend(kind.map(|kind| (kind, parse::<Named>(&document.json).unwrap_or_default().metadata.name)));
            Ok(())
        })?;
    } else if let Some((kind, name)) = deleted.to_string_lossy().split_once('/') {
        let kind = kind.to_lowercase();
        named.extend(
            match kind.trim_start_matches("placement").trim_end_matches(".kube-usher.io") {
                "pool" | "pools" => Some((Kind::Pool, name.to_owned())),
                "policy" | "policies" => Some((Kind::Policy, name.to_owned())),
                _ => None,
            },
        );
    }
    ensure!(
        !named.is_empty(),
        "--without {} names no pool or policy; write pool/NAME or policy/NAME, or name a file with some",
        deleted.display()
    );
    for (kind, name) in named {
        ensure!(
            store.remove(kind, &name),
            "there is no {} {name:?}; see `kubectl get usher`",
            kind.name()
        );
    }
    Ok(())
}
