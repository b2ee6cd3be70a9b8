//! A pod's spec, for output. Its fields stay JSON text, since a `Value` takes thirty times the memory.

use indexmap::IndexMap;
use json_patch::{Patch, jsonptr::Pointer};
use serde::{Serialize, Serializer};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use crate::{api::SEEN_LABEL, objects::PodCarrier};

type Fields<'a> = Option<IndexMap<String, &'a RawValue>>;

#[derive(Clone, Default)]
pub struct PodSpec(IndexMap<String, Box<RawValue>>);

impl PodSpec {
    pub fn of(object: &str, carrier: PodCarrier) -> serde_json::Result<Self> {
        let mut json = object;
        for name in Pointer::from_static(carrier.pointer()).tokens().chain(["spec".into()]) {
            let fields: Fields<'_> = serde_json::from_str(json)?;
            json = fields
                .and_then(|fields| fields.get(name.encoded()).copied())
                .map_or("null", RawValue::get);
        }
        Ok(Self(serde_json::from_str::<Option<_>>(json)?.unwrap_or_default()))
    }

    /// `null` if it is absent.
    pub fn get(&self, name: &str) -> serde_json::Result<Value> {
        self.0
            .get(name)
            .map_or(Ok(Value::Null), |json| serde_json::from_str(json.get()))
    }

    pub fn set(&mut self, name: &str, value: &impl Serialize) -> serde_json::Result<()> {
        self.0.insert(name.to_owned(), to_raw_value(value)?);
        Ok(())
    }

    /// Applies what a pod's patch says of the fields of its spec.
    pub fn patch(&mut self, patch: &Patch) -> anyhow::Result<()> {
        let field_of = |path: &Pointer| Some(path.strip_prefix(Pointer::from_static("/spec"))?.first()?.to_string());
        for operations in patch.chunk_by(|a, b| field_of(a.path()) == field_of(b.path())) {
            let Some(name) = &field_of(operations[0].path()) else {
                continue;
            };
            let mut pod = json!({"spec": {}});
            pod["spec"][name] = self.get(name)?;
            json_patch::patch(&mut pod, operations)?;
            match pod["spec"].get(name) {
                Some(value) => self.set(name, value)?,
                None => drop(self.0.shift_remove(name)),
            }
        }
        Ok(())
    }

    /// The API server does this before any webhook.
    pub fn copy_limits_to_requests(&mut self) -> serde_json::Result<()> {
        for (name, list) in &mut self.0 {
            if ["containers", "initContainers"].contains(&name.as_str())
                && let Some(containers) = serde_json::from_str::<Option<Vec<&RawValue>>>(list.get())?
            {
                let containers = containers.into_iter().map(with_limits_as_requests);
                *list = to_raw_value(&containers.collect::<Result<Vec<_>, _>>()?)?;
            }
        }
        Ok(())
    }
}

fn with_limits_as_requests(container: &RawValue) -> serde_json::Result<Box<RawValue>> {
    let mut fields = serde_json::from_str::<Fields<'_>>(container.get())?.unwrap_or_default();
    let Some(resources) = fields.get("resources") else {
        return Ok(container.to_owned());
    };
    let mut resources: Value = serde_json::from_str(resources.get())?;
    for (name, limit) in resources["limits"].as_object().cloned().unwrap_or_default() {
        if resources["requests"].get(&name).is_none() {
            resources["requests"][name] = limit;
        }
    }
    let resources = to_raw_value(&resources)?;
    fields.insert("resources".to_owned(), &resources);
    to_raw_value(&fields)
}

impl Serialize for PodSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, json)| (name, Transcoded(json))))
    }
}

/// JSON text, written in the output's own format and indentation.
struct Transcoded<'a>(&'a RawValue);

impl Serialize for Transcoded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_transcode::transcode(self.0, serializer)
    }
}

/// The pod that a controller would make from a pod or workload, with a name of its own.
pub fn next_pod(object: &Value, carrier: PodCarrier) -> Value {
    let template = object.pointer(carrier.pointer()).unwrap_or(&Value::Null);
    let (of_template, mut spec) = (
        &template["metadata"],
        template["spec"].as_object().cloned().unwrap_or_default(),
    );
    if !object["status"]["phase"].is_null() {
        spec.retain(|field, _| field != "nodeName" && field != "ephemeralContainers");
    }
    let mut volumes = spec
        .get("volumes")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    for claim in object["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten() {
        let name = &claim["metadata"]["name"];
        let claim_name = format!(
            "{}-{}-0",
            name.as_str().unwrap_or_default(),
            object["metadata"]["name"].as_str().unwrap_or_default()
        );
        volumes.retain(|volume| volume["name"] != *name);
        volumes.push(json!({"name": name, "persistentVolumeClaim": {"claimName": claim_name}}));
    }
    spec.insert("volumes".to_owned(), volumes.into());
    let mut labels = of_template["labels"].as_object().cloned().unwrap_or_default();
    labels.remove(SEEN_LABEL);
    let metadata = json!({"generateName": "dry-run-", "labels": labels, "annotations": of_template["annotations"]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}
