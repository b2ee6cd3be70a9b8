//! The PlacementTests among some files.

use std::path::PathBuf;

use super::rule_files::kind_of;
use crate::{
    api,
    api::{PlacementTestSpec, Spec},
    objects::{FieldError, Named, parse},
    source::{
        files,
        files::{Document, Exclusion, FileError},
    },
};

pub struct TestFile {
    pub name: String,
    pub spec: PlacementTestSpec,
    pub document: Document<'static>,
}

/// All other objects are skipped, since tests lie beside their manifests and policies.
pub fn read_tests(paths: &[PathBuf], excluded: &[Exclusion]) -> Result<Vec<TestFile>, FileError> {
    let mut tests = Vec::new();
    files::read(paths, excluded, &mut |document| {
        let read = || {
            if !document.kind.eq_ignore_ascii_case(api::TEST_KIND) {
                return kind_of(&document).map(|_| None);
            }
            if document.kind != api::TEST_KIND {
                return Err(FieldError::new("kind", format!("write {}", api::TEST_KIND)));
            }
            Ok(Some((
                PlacementTestSpec::read(&document.json)?,
                parse::<Named>(&document.json)?.metadata.name,
            )))
        };
        if let Some((spec, name)) = read().map_err(|error| document.error(&error))? {
            tests.push(TestFile {
                name,
                spec,
                document: document.into_owned(),
            });
        }
        Ok(())
    })?;
    Ok(tests)
}
