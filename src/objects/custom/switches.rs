//! Whether a part of an object makes pods at all.

use super::{
    field_names::{SWITCHES, SWITCHES_OF_CHARTS},
    part::Object,
};

pub fn is_switched_off(part: &Object<'_>) -> bool {
    let mut own = SWITCHES
        .iter()
        .filter_map(|&(name, off)| Some(part.fields.get(name)?.get() == off))
        .peekable();
    own.peek().is_some() && own.all(|is_off| is_off)
}

/// Whether a setting among a chart's values switches off the part of this name beside it.
pub fn is_switched_off_by(values: &Object<'_>, name: &str) -> bool {
    let mut switches = SWITCHES_OF_CHARTS.iter().filter(|(.., parts)| parts.contains(&name));
    switches.any(|(path, off, _)| values.select(path).iter().any(|part| part.json.get() == *off))
}

/// Whether the JSON of a patch may set one.
pub fn mentions_switch(json: &str) -> bool {
    let mut names = SWITCHES.iter().map(|(name, _)| name);
    names.any(|name| json.contains(&format!(r#""{name}":"#)) || json.contains(&format!(r#"/{name}""#)))
}
