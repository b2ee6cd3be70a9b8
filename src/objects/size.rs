//! Denies pods that would take far more memory to read than their JSON suggests.
//!
//! `{},` is three bytes of JSON and over a hundred as a toleration, and the API server calls the
//! mutating webhook before it validates a pod. No parser has such a limit, so this counts beforehand.

use super::parse::FieldError;

/// A body up to this size is harmless whatever it holds.
pub const ORDINARY_BYTES: usize = 64 * 1024;
/// Each limit is for a pod that has nothing else. The shares that a pod uses of the three add up.
const MAX_OBJECTS: usize = 100_000;
const MAX_VALUES: usize = 400_000;
const MAX_NAMES: usize = 40_000;

/// Fields that Usher keeps in full, and fields of which it keeps a little for each item.
const KEPT: [&[u8]; 7] = [
    b"tolerations",
    b"nodeAffinity",
    b"nodeSelector",
    b"labels",
    b"resources",
    b"resourceClaims",
    b"ownerReferences",
];
const ITEMS_KEPT: [&[u8]; 2] = [b"containers", b"initContainers"];
/// These take no memory beyond their object's. Any other name is a label's, a resource's or unknown.
const FIXED_NAMES: [&[u8]; 12] = [
    b"key",
    b"operator",
    b"value",
    b"values",
    b"effect",
    b"tolerationSeconds",
    b"matchExpressions",
    b"matchFields",
    b"weight",
    b"preference",
    b"requests",
    b"limits",
];

pub fn check(body: &[u8]) -> Result<(), FieldError> {
    if body.len() <= ORDINARY_BYTES {
        return Ok(());
    }
    let (objects, values, names) = count_kept(body);
    if objects * (MAX_VALUES / MAX_OBJECTS) + values + names * (MAX_VALUES / MAX_NAMES) <= MAX_VALUES {
        return Ok(());
    }
    let message = format!(
        "its tolerations, node affinity, labels, containers and resources are too many to read: the limit is \
         {MAX_OBJECTS} objects, {MAX_VALUES} values or {MAX_NAMES} names, or a mix of these"
    );
    Err(FieldError::new("spec", message))
}

fn count_kept(body: &[u8]) -> (usize, usize, usize) {
    let [mut objects, mut names, mut commas, mut colons, mut depth] = [0_usize; 5];
    // The depth at which the field that is being counted began.
    let (mut kept_from, mut items_at) = (None, None);
    let (mut rest, mut last_string) = (body, &body[..0]);
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'"' => (last_string, rest) = split_string(rest),
            b'{' | b'[' => {
                let is_counted = kept_from.is_some() || items_at == Some(depth);
                objects += usize::from(is_counted);
                depth += 1;
                // A name with an escape in it could be any of the fields.
                if kept_from.is_none() && (KEPT.contains(&last_string) || hides_letters(last_string)) {
                    kept_from = Some(depth);
                } else if items_at.is_none() && ITEMS_KEPT.contains(&last_string) {
                    items_at = Some(depth);
                }
                last_string = &[];
            }
            b'}' | b']' => {
                kept_from.take_if(|from| *from == depth);
                items_at.take_if(|at| *at == depth);
                depth = depth.saturating_sub(1);
            }
            b',' if kept_from.is_some() => commas += 1,
            b':' if kept_from.is_some() => {
                colons += 1;
                names += usize::from(!FIXED_NAMES.contains(&last_string));
            }
            _ => {}
        }
    }
    // An object in a list has as many commas as colons, so the rest stand between plain values.
    (objects, commas.saturating_sub(colons), names)
}

fn hides_letters(name: &[u8]) -> bool {
    name.windows(2).any(|pair| pair == b"\\u")
}

/// Splits after an opening quote into the string's content and what follows its closing quote.
fn split_string(text: &[u8]) -> (&[u8], &[u8]) {
    let mut from = 0;
    while let Some(found) = text.get(from..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        let at = from + found;
        if text[at] == b'"' {
            return (&text[..at], &text[at + 1..]);
        }
        from = at + 2;
    }
    (text, &[])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::{Pod, parse};

    fn list(field: &str, item: &str, count: usize) -> String {
        format!(r#"{{"a":"\"{{","{field}":[{}]}}"#, vec![item; count].join(","))
    }

    /// Ties the names above to what `Pod` reads.
    #[test]
    fn every_list_and_map_that_a_pod_keeps_is_counted() {
        let pod: serde_json::Value = serde_saphyr::from_str(include_str!("../../tests/cases/full-pod.yaml")).unwrap();
        let measure = |json: &str| {
            (
                count_kept(json.as_bytes()),
                format!("{:?}", parse::<Pod>(json).unwrap()).len(),
            )
        };
        let json = pod.to_string();
        let (counted, kept) = measure(&json);
        for (at, _) in json.match_indices("\":[{").chain(json.match_indices("\":{")) {
            let more = if json[at + 2..].starts_with('[') {
                "{},"
            } else {
                r#""z":"1","#
            };
            let (now_counted, now_kept) = measure(&[&json[..at + 3], more, &json[at + 3..]].concat());
            // Text takes no more memory than the body does.
            let is_text = ["\"ports", "\"podAffinity", "\"podAntiAffinity"]
                .iter()
                .any(|name| json[..at].ends_with(name));
            assert!(is_text || now_kept == kept || now_counted > counted, "{}", &json[..at]);
        }
    }

    #[test]
    fn only_what_is_kept_counts() {
        let is_denied = |json: String| check(json.as_bytes()).is_err();
        assert!(!is_denied(list(
            "tolerations",
            r#"{"key":"a","value":"b"}"#,
            MAX_OBJECTS
        )));
        assert!(is_denied(list("tolerations", r#"{"x":0}"#, MAX_NAMES)));
        assert!(is_denied(list("tolerations", "{}", MAX_OBJECTS + 1)));
        assert!(is_denied(list("toleration\\u0073", "{}", MAX_OBJECTS + 1)));
        assert!(is_denied(list("containers", "{}", MAX_OBJECTS + 1)));
        assert!(is_denied(list("nodeAffinity", "\"\"", MAX_VALUES + 2)));
        assert!(!is_denied(list("containers", &list("env", "{}", MAX_OBJECTS), 3)));
    }
}
