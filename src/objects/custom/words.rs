//! Looks for words in a text that is not parsed.

use memchr::memmem;

pub fn mentions(text: &str, words: &[&str]) -> bool {
    words
        .iter()
        .any(|word| memmem::find(text.as_bytes(), word.as_bytes()).is_some())
}

/// Whether a text that cannot be read as a pod spec may still change where pods run.
pub fn mentions_placement(text: &str) -> bool {
    mentions(
        text,
        &[
            "tolerations",
            "nodeSelector",
            "nodeAffinity",
            "/affinity",
            "priorityClassName",
            "runtimeClassName",
            "schedulerName",
            "nodeName",
            "resourceClaims",
            "/gpu",
            "~1gpu",
            "/metadata/namespace",
            "node.selector",
            "node-selector",
        ],
    )
}

/// Whether a text may name an accelerator, as a resource or in a JSON Pointer.
pub fn mentions_devices(text: &str) -> bool {
    mentions(text, &["/gpu", "~1gpu", "nvidia.com", "/tpu", "/neuron", "habana.ai"])
}
