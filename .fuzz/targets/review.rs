//! Any bytes as a review, and the pod in them under the guarantees.

#![no_main]

use kube_usher_fuzz::{NAMESPACES, WEBHOOK, assert_guarantees};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let answers = [WEBHOOK.mutate(body), WEBHOOK.validate(body)];
    assert_eq!(answers[0].is_ok(), answers[1].is_ok());
    if let Ok(review) = serde_json::from_slice::<Value>(body)
        && review["request"]["object"].is_object()
    {
        assert_guarantees(
            &WEBHOOK,
            NAMESPACES[body.len() % NAMESPACES.len()],
            &review["request"]["object"],
        );
    }
});
