//! Whether a part of an object makes pods at all.

use super::{
    field_names::{AUTOSCALING_WORDS, OPTIONAL_PARTS, REPLICA_FIELDS, SWITCHES, SWITCHES_OF_CHARTS},
    part::Object,
    words::mentions,
};

pub fn is_switched_off(part: &Object<'_>) -> bool {
    let mut own = SWITCHES
        .iter()
        .filter_map(|&(name, off)| Some((part.get(name).filter(|part| !part.is_object())?, off)))
        .map(|(switch, off)| switch.json.get() == off)
        .peekable();
    own.peek().is_some() && own.all(|is_off| is_off)
}

/// Whether a setting among a chart's values switches off the part of this name beside it.
pub fn is_switched_off_by(values: &Object<'_>, name: &str) -> bool {
    let mut switches = SWITCHES_OF_CHARTS.iter().filter(|(.., parts)| parts.contains(&name));
    switches.any(|(path, off, _)| values.select(path).iter().any(|part| part.json.get() == *off))
}

/// Whether the part of this name among a chart's values is commonly off, and no switch says that it is on.
pub fn is_left_to_default(values: &Object<'_>, name: &str) -> bool {
    let has_own = |part: Object<'_>| SWITCHES.iter().any(|(switch, _)| part.get(switch).is_some());
    OPTIONAL_PARTS.iter().any(|&(part, setting)| {
        part == name && setting.and_then(|name| values.get(name)).is_none() && !values.objects(name).any(has_own)
    })
}

/// `None` if the part does not count its replicas.
pub fn has_no_replicas(part: &Object<'_>) -> Option<bool> {
    let count = REPLICA_FIELDS.iter().find_map(|name| part.get(name))?;
    let scalers = part.fields.keys().filter(|name| mentions(name, &AUTOSCALING_WORDS));
    let is_scaled = scalers
        .filter_map(|name| part.get(name))
        .any(|scaler| !scaler.object().is_some_and(|settings| is_switched_off(&settings)));
    Some(count.json.get().trim_matches('"') == "0" && !is_scaled)
}

/// A DaemonSet's values may keep the chart's default of one, or lie beside a switch for that kind.
pub fn has_several_replicas(part: &Object<'_>) -> bool {
    let mut counts = REPLICA_FIELDS
        .iter()
        .filter_map(|name| part.get(name)?.json.get().parse::<u32>().ok());
    counts.any(|count| count > 1) && !mentions(part.part.json.get(), &["aemonSet", "aemonset"])
}

/// Whether the JSON of a patch may set one.
pub fn mentions_switch(json: &str) -> bool {
    let mut names = SWITCHES.iter().map(|(name, _)| name);
    names.any(|name| json.contains(&format!(r#""{name}":"#)) || json.contains(&format!(r#"/{name}""#)))
}
