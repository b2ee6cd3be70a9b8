//! Finds the files, decodes them, and tells JSON from YAML.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    rc::Rc,
};

use foldhash::HashSet;
use serde::de::IgnoredAny;

use super::{
    dispatch::{Dispatcher, Visit},
    json,
    place::FileError,
    yaml,
};
use crate::{place::Place, text::printable};

/// YAML is held in memory while it is read. JSON is streamed, and has no such limit.
const MAX_YAML_BYTES: u64 = 1 << 30;

/// Visits every object in these files and folders. `-` is standard input.
pub fn read(paths: &[PathBuf], visit: &mut Visit<'_>) -> Result<(), FileError> {
    for path in paths {
        if path.as_os_str() == "-" {
            read_from("<stdin>", io::stdin().lock(), visit)?;
            continue;
        }
        let files = files_at(path)?;
        if files.is_empty() {
            let cause = "the folder holds no .yaml, .yml or .json file";
            return Err(FileError::of_file(&name_of(path), cause));
        }
        for file in files {
            let name = name_of(&file);
            let opened = File::open(&file).map_err(|error| FileError::of_file(&name, error))?;
            read_from(&name, opened, visit)?;
        }
    }
    Ok(())
}

/// Differs from an earlier result once any of the files has been changed, added or removed.
pub fn fingerprint(paths: &[PathBuf]) -> impl PartialEq + use<> {
    let files = paths.iter().flat_map(|path| files_at(path).unwrap_or_default());
    // Unlike the time of modification, this one also moves when a permission is fixed.
    let stamp = |file: &Path| {
        fs::metadata(file)
            .ok()
            .filter(fs::Metadata::is_file)
            .map(|m| (m.len(), m.ctime(), m.ctime_nsec()))
    };
    files.map(|file| (stamp(&file), file)).collect::<Vec<_>>()
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    if path.is_dir() {
        manifests_in(path, &mut HashSet::default())
    } else {
        Ok(vec![path.to_owned()])
    }
}

fn name_of(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// Hidden entries are left out: a mounted `ConfigMap` holds each file again under `..data`.
fn manifests_in(folder: &Path, visited: &mut HashSet<PathBuf>) -> Result<Vec<PathBuf>, FileError> {
    let failed = |error| FileError::of_file(&name_of(folder), error);
    // A link may lead back to a folder above.
    if !visited.insert(folder.canonicalize().map_err(failed)?) {
        return Ok(Vec::new());
    }
    let mut entries: Vec<_> = fs::read_dir(folder)
        .and_then(Iterator::collect::<io::Result<_>>)
        .map_err(failed)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if path.is_dir() {
            files.extend(manifests_in(&path, visited)?);
        } else if matches!(ending.to_str(), Some("yaml" | "yml" | "json")) {
            // Opening a FIFO waits for a writer, who may never come.
            if path.metadata().is_ok_and(|found| !found.is_file()) {
                let cause = "this is a pipe, socket or device; move it out of the folder, or name it by itself";
                return Err(FileError::of_file(&name_of(&path), cause));
            }
            files.push(path);
        }
    }
    Ok(files)
}

pub fn read_from(name: &str, input: impl Read, visit: &mut Visit<'_>) -> Result<(), FileError> {
    const SAMPLE_BYTES: u64 = 4 << 20;
    let failed = |error| FileError::of_file(name, error);
    let mut input = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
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
    yaml::read(&Rc::new(text), &mut dispatcher)
}

/// What opens with a brace and is not JSON may still be YAML in flow style.
fn is_json(sample: &[u8]) -> bool {
    let mut values = serde_json::Deserializer::from_slice(sample).into_iter::<IgnoredAny>();
    sample.trim_ascii_start().starts_with(b"{") && values.find_map(Result::err).is_none_or(|error| error.is_eof())
}
