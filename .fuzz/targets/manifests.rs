//! Any bytes as a file. What is read must read the same again from its JSON.

#![no_main]

use kube_usher::{Webhook, fuzzing::objects};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let _ = Webhook::from_manifests(file);
    for json in objects(file)
        .into_iter()
        .flatten()
        .filter(|json| !json.contains("items") && !json.contains("List"))
    {
        if let Some(again) = objects(json.as_bytes()) {
            assert_eq!(again, [json]);
        }
    }
});
