//! What [`Webhook`] does not reach, for the fuzz targets and property tests.

use crate::{
    matching::{Quantity, Selector, TaintChange, work},
    snapshot::{Options, StandbyMode},
    source::files,
    webhook::{Error, Webhook},
};

/// # Errors
/// As [`Webhook::from_manifests`].
pub fn webhook_with_annotations(manifests: &[u8]) -> Result<Webhook, Error> {
    Webhook::with_options(
        manifests,
        Options {
            namespace_annotations: true,
            ..Options::default()
        },
    )
}

/// # Errors
/// As [`Webhook::from_manifests`].
pub fn webhook_with_standby(manifests: &[u8]) -> Result<Webhook, Error> {
    let options = Options {
        standby: StandbyMode::Validates,
        ..Options::default()
    };
    Webhook::with_options(manifests, options)
}

/// Each object's JSON, after looking for a field's place in it.
#[must_use]
pub fn objects(manifests: &[u8]) -> Option<Vec<String>> {
    let mut objects = Vec::new();
    let result = files::read_from("input", manifests, &mut |document| {
        document.locator()("spec.tolerations[0].key");
        objects.push(document.json.into_owned());
        Ok(())
    });
    result.ok().map(|()| objects)
}

/// Whether the quantity is above zero, and how Usher prints it.
#[must_use]
pub fn quantity(text: &str) -> Option<(bool, String)> {
    text.parse::<Quantity>()
        .ok()
        .map(|quantity| (quantity.is_positive(), quantity.to_string()))
}

/// The taint that the change adds to a node with none, as Usher prints it.
#[must_use]
pub fn added_taint(text: &str) -> Option<String> {
    let mut taints = Vec::new();
    text.parse::<TaintChange>().ok()?.apply(&mut taints);
    taints.first().map(ToString::to_string)
}

#[must_use]
pub fn selector(text: &str) -> Option<String> {
    text.parse::<Selector>().ok().map(|selector| selector.to_string())
}

/// How many tolerations, requirements and patterns this thread has compared so far.
#[must_use]
pub fn comparisons() -> usize {
    work::DONE.get()
}
