//! Reads one part of an object as a pod spec, by its shape alone.

use serde_json::Value;

use super::{
    field_names::{REPLICA_FIELDS, RESOURCE_FIELDS},
    found::Builder,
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
    pod.is_workload = REPLICA_FIELDS
        .iter()
        .chain(&RESOURCE_FIELDS)
        .any(|name| part.get(name).is_some());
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
