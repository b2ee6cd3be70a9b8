//! A stored object, named as for kubectl.

use std::path::PathBuf;

use anyhow::Context;

use crate::objects::{ApiKind, PodCarrier};

const SHORT_NAMES: [(&str, &str); 7] = [
    ("po", "pod"),
    ("deploy", "deployment"),
    ("sts", "statefulset"),
    ("ds", "daemonset"),
    ("rs", "replicaset"),
    ("rc", "replicationcontroller"),
    ("cj", "cronjob"),
];

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub kind: ApiKind,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> Target<'a> {
    /// `None` if all the arguments are files.
    pub fn named_by(arguments: &'a [PathBuf], namespace: Option<&'a str>) -> anyhow::Result<Option<Self>> {
        let Some(absent) = arguments.iter().find(|path| !path.exists() && path.as_os_str() != "-") else {
            return Ok(None);
        };
        let parts = match arguments {
            [only] => only.to_str().and_then(|text| text.split_once('/')),
            _ => None,
        };
        let target = parts.and_then(|(resource, name)| {
            let resource = resource.to_lowercase();
            let (word, given_group) = resource
                .split_once('.')
                .map_or((&*resource, None), |(word, group)| (word, Some(group)));
            let long = SHORT_NAMES
                .iter()
                .find(|(short, _)| *short == word)
                .map_or(word.trim_end_matches('s'), |(_, long)| long);
            let is_it = |kind: &ApiKind| {
                kind.name.eq_ignore_ascii_case(long) && given_group.is_none_or(|given| given == kind.group)
            };
            let kind = PodCarrier::kinds().find(is_it)?;
            Some(Self { kind, namespace, name })
        });
        let remedy = "name a manifest, or one object as pod/NAME, deploy/NAME, sts/NAME, ds/NAME, rs/NAME, job/NAME or cronjob/NAME";
        target
            .with_context(|| format!("there is no file {}; {remedy}", absent.display()))
            .map(Some)
    }
}
