//! Any text as the arguments of `what-if taint`. A taint must read the same after printing.

#![no_main]

use kube_usher::fuzzing::{added_taint, selector};

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(selector(text).is_none_or(|printed| !printed.contains(char::is_control)));
    if let Some(printed) = added_taint(text) {
        assert_eq!(added_taint(&printed), Some(printed));
    }
});
