//! Decodes files, and tells JSON from YAML.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    rc::Rc,
    slice,
};

use serde::de::IgnoredAny;

use super::{
    dispatch::{Dispatcher, Visit},
    json,
    kustomize::{Kustomizations, Unbuilt, Use},
    place::FileError,
    selection::{Exclusion, files_at, stamp},
    text::{MAX_YAML_BYTES, decoded, holds_objects, name_of, text_of},
    yaml,
};
use crate::{
    objects::{ApiKind, mentions_devices},
    place::Place,
    text::printable,
};

/// Visits every object in these files and folders. `-` is standard input.
pub fn read(paths: &[PathBuf], excluded: &[Exclusion], visit: &mut Visit<'_>) -> Result<(), FileError> {
    let (files, mut kustomizations) = with_included_rules(paths, excluded)?;
    kustomizations.follow(&files, &[], &Kustomizations::default());
    for name in kustomizations.remote_resources() {
        Dispatcher::new(&printable(name), visit).stray()?;
    }
    let (mut unbuilt, unreached) = (
        Unbuilt::new(kustomizations.fault()),
        kustomizations.unreached(paths, &files),
    );
    for file in &files {
        // A ConfigMap may be made of pools and policies, which must not be lost.
        let how = kustomizations.use_of(file);
        if (how == Use::Input && !holds_objects(file)) || (how == Use::Patch && !paths.contains(file)) {
            Dispatcher::new(&name_of(file), visit).stray()?;
        } else {
            let builds = kustomizations.builds_of(file);
            let is_unlisted = unreached.contains(file);
            read_file(file, &mut |document| {
                if is_unlisted {
                    unbuilt.note_unlisted(&document)?;
                }
                if how == Use::Resource && document.is_local_config() {
                    return Dispatcher::new(document.file(), visit).stray();
                }
                unbuilt.pass(document, &builds, visit)
            })?;
        }
    }
    unbuilt.finish()
}

/// With the files of pools, policies, namespaces and default GPUs that their kustomizations include from elsewhere.
fn with_included_rules(paths: &[PathBuf], excluded: &[Exclusion]) -> Result<(Vec<PathBuf>, Kustomizations), FileError> {
    let mut files = files_at(paths, excluded)?;
    let given = files.len();
    let kustomizations = Kustomizations::around(paths, &mut files, excluded);
    let mut included = files.split_off(given);
    let kinds = [ApiKind::POOL, ApiKind::POLICY, ApiKind::NAMESPACE];
    let may_count = |text: String| {
        kinds.iter().any(|kind| text.contains(kind.name))
            || (text.contains(ApiKind::LIMIT_RANGE.name) && mentions_devices(&text))
    };
    included.retain(|file| text_of(file).is_some_and(may_count));
    files.extend(included);
    Ok((files, kustomizations))
}

/// Differs from an earlier result once any of the files has been changed, added or removed.
pub fn fingerprint(paths: &[PathBuf]) -> impl PartialEq + use<> {
    let of_path = |path| with_included_rules(slice::from_ref(path), &[]).unwrap_or_default().0;
    let files = paths.iter().flat_map(of_path);
    files.map(|file| (stamp(&file), file)).collect::<Vec<_>>()
}

pub fn read_file(file: &Path, visit: &mut Visit<'_>) -> Result<(), FileError> {
    if file.as_os_str() == "-" {
        return read_from("<stdin>", io::stdin().lock(), visit);
    }
    let name = name_of(file);
    read_from(
        &name,
        File::open(file).map_err(|error| FileError::of_file(&name, error))?,
        visit,
    )
}

pub fn read_from(name: &str, input: impl Read, visit: &mut Visit<'_>) -> Result<(), FileError> {
    const SAMPLE_BYTES: u64 = 4 << 20;
    let failed = |error| FileError::of_file(name, error);
    let mut input = decoded(input);
    let mut bytes = Vec::new();
    (&mut input)
        .take(SAMPLE_BYTES)
        .read_to_end(&mut bytes)
        .map_err(failed)?;
    if bytes.contains(&0) {
        let cause = "this is not text; save it as UTF-8, or as UTF-16 with a byte order mark";
        return Err(FileError::of_file(name, cause));
    }
    let mut dispatcher = Dispatcher::new(name, visit);
    if is_json(&bytes) {
        return json::read(bytes.as_slice().chain(input), &mut dispatcher);
    }
    input.take(MAX_YAML_BYTES).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > MAX_YAML_BYTES {
        let cause = "YAML is read up to 1 GiB; dump with -o json, which has no limit";
        return Err(FileError::of_file(name, cause));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = memchr::memchr_iter(b'\n', &error.as_bytes()[..error.utf8_error().valid_up_to()]).count() + 1;
        let cause = "this line is not UTF-8; save the file as UTF-8";
        FileError::at(Place::new(name, line, 1), cause)
    })?;
    // Files that were joined into one keep their byte order marks.
    let text = if text.contains('\u{feff}') {
        text.replace("\n\u{feff}", "\n")
    } else {
        text
    };
    yaml::read(&Rc::new(text), &mut dispatcher)
}

/// What opens with a brace and is not JSON may still be YAML in flow style.
fn is_json(sample: &[u8]) -> bool {
    let mut values = serde_json::Deserializer::from_slice(sample).into_iter::<IgnoredAny>();
    sample.trim_ascii_start().starts_with(b"{") && values.find_map(Result::err).is_none_or(|error| error.is_eof())
}
