//! Any text as a quantity. No amount above zero may pass for none, and printing keeps it.

#![no_main]

use kube_usher::fuzzing::quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((is_positive, printed)) = quantity(text) else {
        return;
    };
    let mut digits = text
        .trim()
        .trim_start_matches('+')
        .chars()
        .take_while(|c| c.is_ascii_digit() || *c == '.');
    assert_eq!(is_positive, digits.any(|digit| matches!(digit, '1'..='9')));
    assert_eq!(
        quantity(&printed).map(|(is_positive, _)| is_positive),
        Some(is_positive)
    );
});
