//! Reads one part of an object as a pod spec, by its shape alone.

use serde_json::Value;

use super::{
    found::Builder,
    known::{PLACEMENT_FIELDS, PLACEMENT_WORDS, RESOURCE_FIELDS, SETTINGS_IN_TEXT},
    part::{Object, Part},
};

/// It has `containers`, and they are a pod's.
pub fn is_whole(part: &Object<'_>) -> bool {
    let mut containers = part.get("containers").into_iter().flat_map(|list| list.items());
    containers.any(|item| item.object().is_some_and(|one| is_container(&one)))
}

fn is_container(part: &Object<'_>) -> bool {
    ["name", "image", "resources"]
        .iter()
        .any(|name| part.fields.contains_key(*name))
}

/// The requests and limits that stand in this part, if any is for a device.
pub fn device_requests(part: &Object<'_>) -> Option<Value> {
    let is_device = |name: &String| name.contains('/') || name.starts_with("hugepages-");
    RESOURCE_FIELDS.iter().find_map(|name| {
        let all = part.get(name)?.object()?;
        let mut found = Value::Null;
        for side in ["requests", "limits"] {
            for (name, amount) in all
                .objects(side)
                .flat_map(|amounts| amounts.fields)
                .filter(|(name, _)| is_device(name))
            {
                // A chart's values switch a default off with null.
                if let Ok(amount @ (Value::String(_) | Value::Number(_))) = serde_json::from_str(amount.get()) {
                    found[side][name] = amount;
                }
            }
        }
        (!found.is_null()).then_some(found)
    })
}

/// The placement and the requests of a part that is no whole pod spec, and whether it has any.
pub fn of_loose_fields(part: &Object<'_>) -> (Builder, bool) {
    let mut pod = Builder::default();
    let has_placement = pod.take_placement(part, false);
    let single = part.get("container").and_then(Part::object);
    for requests in [Some(part), single.as_ref()]
        .into_iter()
        .flatten()
        .filter_map(device_requests)
    {
        pod.request(&requests);
    }
    let has_any = has_placement || pod.has_containers();
    (pod, has_any)
}

/// The pods' labels and annotations, under the names that charts and operators give them.
pub fn take_pod_metadata(part: &Object<'_>, pod: &mut Builder) {
    pod.label("labels", part.get("podLabels"));
    pod.label("annotations", part.get("podAnnotations"));
    part.objects("podMetadata")
        .for_each(|metadata| pod.take_metadata(&metadata));
}

/// Whether a chart's field of its own is about placement or GPUs, by its name or by the settings in its text.
fn is_own_field(name: &str, part: &Part<'_>) -> bool {
    let (name, json) = (name.to_ascii_lowercase().replace('_', ""), part.json.get());
    let is_set = !["false", "0", r#""0""#].contains(&json);
    let is_placement = PLACEMENT_WORDS.iter().any(|word| name.contains(word)) && !PLACEMENT_FIELDS.contains(&&*name);
    let is_amount = json == "true" || json.trim_matches('"').parse::<u32>().is_ok();
    let is_gpu = is_amount && ["gpu", "gpus", "gpucount"].iter().any(|end| name.ends_with(end));
    let has_settings = json.starts_with('"') && SETTINGS_IN_TEXT.iter().any(|word| json.contains(word));
    is_set && (is_placement || is_gpu || has_settings)
}

/// The placement that a chart takes as a template, as a map, as one of Bitnami's presets, or under a name of its own.
pub fn in_other_forms<'a>(values: &Object<'a>) -> impl Iterator<Item = Part<'a>> {
    let texts = ["tolerations", "nodeSelector", "affinity"]
        .into_iter()
        .filter_map(|name| values.get(name))
        .filter(|part| part.text().is_some());
    // The keys of these maps are users' names, and no chart's fields.
    let mut steps = values.path().rsplit('.');
    let holder = steps.next().unwrap_or_default();
    let is_amounts =
        ["limits", "requests"].contains(&holder) && steps.next().is_some_and(|name| RESOURCE_FIELDS.contains(&name));
    let is_map = is_amounts || {
        let holder = holder.to_ascii_lowercase();
        ["nodeselector", "labels", "annotations", "env", "envvars", "args"]
            .iter()
            .any(|end| holder.ends_with(end))
    };
    let names = if is_map { None } else { Some(values.fields.keys()) };
    let own = names
        .into_iter()
        .flatten()
        .filter_map(|name| values.get(name).filter(|part| is_own_field(name, part)));
    texts
        .chain(values.get("tolerations").filter(Part::is_object))
        .chain(values.select("nodeAffinityPreset/key"))
        .chain(
            values
                .select("gpu/enabled")
                .into_iter()
                .filter(|part| part.json.get() == "true"),
        )
        .chain(own.collect::<Vec<_>>())
}
