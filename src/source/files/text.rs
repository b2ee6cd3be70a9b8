//! A file's name and text, and the YAML in what is no manifest.

use std::{fs::File, io::Read, path::Path};

use super::tree_reader::Reader;
use crate::text::printable;

/// YAML is held in memory while it is read. JSON is streamed, and has no such limit.
pub(super) const MAX_YAML_BYTES: u64 = 1 << 30;

/// Whether it is meant to, though it may be broken.
pub fn holds_objects(file: &Path) -> bool {
    text_of(file).is_none_or(|text| text.contains("apiVersion"))
}

pub fn text_of(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    decoded(File::open(file).ok()?)
        .take(MAX_YAML_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The first document, whatever it holds.
pub fn json_of_yaml(text: &str) -> Option<String> {
    let mut reader = Reader::new("", text);
    reader.check_tags().ok()?;
    Some(reader.document(None).ok()??.to_json())
}

pub fn name_of(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

pub(super) fn decoded(input: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}
