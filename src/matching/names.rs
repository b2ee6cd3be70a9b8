//! The spelling of label and taint keys and values, and of object names.

pub const KEY_RULE: &str = "use up to 63 letters, digits, '-', '_' and '.', starting and ending \
    with a letter or digit, after an optional DNS prefix such as example.com/";
pub const VALUE_RULE: &str = "use up to 63 letters, digits, '-', '_' and '.', starting and ending \
    with a letter or digit";

pub fn is_key(text: &str) -> bool {
    let (prefix_is_fine, name) = match text.split_once('/') {
        Some((prefix, name)) => (is_object_name(prefix), name),
        None => (true, text),
    };
    prefix_is_fine && !name.is_empty() && is_value(name)
}

pub fn is_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), &['-', '_', '.']))
}

/// A DNS subdomain, which is what nodes, classes, pools and policies are named with.
pub fn is_object_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= 253 && text.split('.').all(|part| is_word(part, is_plain, &['-']))
}

fn is_word(text: &str, is_plain: fn(char) -> bool, inner: &[char]) -> bool {
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(|c| is_plain(c) || inner.contains(&c))
}

/// A resource that a device plugin or an operator advertises, as opposed to CPU, memory and the like.
pub fn is_extended_resource(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}

/// A name that nobody has validated yet, cut to the longest that an object may have.
pub fn bounded(name: &str) -> &str {
    &name[..name.floor_char_boundary(253)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_spelled_as_kubernetes_asks() {
        for key in ["a", "A_b.c-d", "nvidia.com/gpu", &"a".repeat(63)] {
            assert!(is_key(key), "{key}");
        }
        for key in ["", "/a", "a/", "a/b/c", "-a", "A.com/b", "a b", "é", &"a".repeat(64)] {
            assert!(!is_key(key), "{key}");
        }
    }

    #[test]
    fn only_foreign_prefixes_make_a_resource_extended() {
        assert!(is_extended_resource("nvidia.com/gpu"));
        assert!(!is_extended_resource("cpu"));
        assert!(!is_extended_resource("deviceclass.resource.kubernetes.io/gpu"));
    }
}
