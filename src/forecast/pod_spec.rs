//! A predicted pod as JSON, for output.

use compact_str::CompactString;
use json_patch::{Patch, jsonptr::Pointer};
use serde::{Deserialize, Serialize, Serializer, de::DeserializeOwned, ser::Error};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use crate::{
    matching::pairs,
    objects::{FieldError, PodCarrier},
};

/// Its fields stay JSON text until they are written, since a `Value` takes thirty times the memory.
#[derive(Clone, Default)]
pub struct PodSpec(Fields);

#[derive(Clone, Default, Deserialize)]
struct Fields(#[serde(deserialize_with = "pairs")] Vec<(CompactString, Box<RawValue>)>);

impl Fields {
    /// `None` if it is absent or null.
    fn get<T: DeserializeOwned>(&self, name: &str) -> serde_json::Result<Option<T>> {
        let found = self.0.iter().find(|(own, _)| own == name);
        found.map_or(Ok(None), |(_, json)| serde_json::from_str(json.get()))
    }

    fn set(&mut self, name: &str, value: &impl Serialize) -> serde_json::Result<()> {
        let json = to_raw_value(value)?;
        match self.0.iter_mut().find(|(own, _)| own == name) {
            Some((_, old)) => *old = json,
            None => self.0.push((name.into(), json)),
        }
        Ok(())
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, json)| (name, json)))
    }
}

/// It takes the output's own format and indentation.
impl Serialize for PodSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = to_raw_value(&self.0).map_err(S::Error::custom)?;
        serde_transcode::transcode(&*json, serializer)
    }
}

impl PodSpec {
    pub fn of(object: &str, carrier: PodCarrier) -> Result<Self, FieldError> {
        #[derive(Deserialize)]
        struct Template {
            #[serde(default)]
            spec: Fields,
        }
        Ok(Self(carrier.read_pod::<Template>(object)?.spec))
    }

    pub(super) fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string(&self.0)
    }

    pub fn scheduling_gates(&self) -> Vec<String> {
        let gates: Vec<Value> = self.0.get("schedulingGates").ok().flatten().unwrap_or_default();
        gates
            .iter()
            .filter_map(|gate| gate["name"].as_str())
            .map(str::to_owned)
            .collect()
    }

    /// Applies what a pod's patch says of the fields of its spec.
    pub(super) fn patch(&mut self, patch: &Patch) -> anyhow::Result<()> {
        let field_of = |path: &Pointer| Some(path.strip_prefix(Pointer::from_static("/spec"))?.first()?.to_string());
        for operations in patch.chunk_by(|a, b| field_of(a.path()) == field_of(b.path())) {
            let Some(name) = &field_of(operations[0].path()) else {
                continue;
            };
            let mut pod = json!({"spec": {}});
            pod["spec"][name] = self.0.get(name)?.unwrap_or_default();
            json_patch::patch(&mut pod, operations)?;
            match pod["spec"].get(name) {
                Some(value) => self.0.set(name, value)?,
                None => self.0.0.retain(|(own, _)| own != name),
            }
        }
        Ok(())
    }

    /// The API server does this before any webhook.
    pub(super) fn copy_limits_to_requests(&mut self) -> serde_json::Result<()> {
        for list in ["containers", "initContainers"] {
            let Some(mut containers) = self.0.get::<Vec<Fields>>(list)? else {
                continue;
            };
            for container in &mut containers {
                let Some(mut resources) = container.get::<Value>("resources")? else {
                    continue;
                };
                for (name, limit) in resources["limits"].as_object().cloned().unwrap_or_default() {
                    if resources["requests"].get(&name).is_none() {
                        resources["requests"][name] = limit;
                    }
                }
                container.set("resources", &resources)?;
            }
            self.0.set(list, &containers)?;
        }
        Ok(())
    }
}
