//! Whether anything but Kubernetes and Usher changes pods at admission.

use serde_json::Value;

use super::{client::Cluster, collection::Collection};
use crate::objects::{ApiKind, parse};

const KINDS: [ApiKind; 2] = [ApiKind::MUTATING_WEBHOOKS, ApiKind::MUTATING_POLICY];

/// Also where the user may not find out.
pub async fn others_may_change_pods(cluster: &Cluster) -> bool {
    let mut is_found = false;
    for kind in KINDS {
        let of_others = Collection::of(kind).with_labels("app.kubernetes.io/name!=usher");
        let listed = cluster
            .list(&of_others, |json| {
                is_found |= parse(json).map_or(true, |object| covers_pods(&object));
            })
            .await;
        is_found |= listed.is_err();
    }
    is_found
}

fn covers_pods(object: &Value) -> bool {
    let webhooks = object["webhooks"].as_array().into_iter().flatten();
    let lists = webhooks
        .map(|webhook| &webhook["rules"])
        .chain([&object["spec"]["matchConstraints"]["resourceRules"]]);
    let rules = lists.filter_map(Value::as_array).flatten();
    let mut resources = rules.filter_map(|rule| rule["resources"].as_array()).flatten();
    resources.any(|name| matches!(name.as_str(), Some("pods" | "pods/*" | "*" | "*/*")))
}
