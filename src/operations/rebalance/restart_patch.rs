//! The write that restarts or wakes a workload.

use jiff::Timestamp;
use serde_json::{Value, json};

/// What `kubectl rollout restart` sends. Any other change of a workload wakes its controller too, and replaces no pod.
pub fn restart_patch(is_rollout: bool) -> Value {
    let metadata =
        json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": Timestamp::now().to_string()}}});
    if is_rollout {
        json!({"spec": {"template": metadata}})
    } else {
        metadata
    }
}
