//! A stored DaemonSet's template, against what Usher would store today.
//!
//! The two differ after a change of policy, or if the template was written while Usher did not answer.

use super::{
    inputs::{
        context::{Context, Role},
        effective::EffectivePolicy,
    },
    mutate::mutate,
    outcome::change::{self, Change},
};
use crate::{api::Mode, objects::Pod, snapshot::Snapshot};

/// What Usher would change at the template's next write. `level` is the laxest mode that counts as enforced.
pub fn changes_to_stored(snapshot: &Snapshot, namespace: &str, template: &Pod, level: Mode) -> Vec<Change> {
    let mut context = Context::new(snapshot, namespace, Role::DaemonTemplate);
    (context.level, context.has_stored_record) = (level, true);
    let placed = mutate(&context, template).scheduling;
    let policies = context.matching_policies(template);
    let effective = EffectivePolicy::new(&context, template, &policies, level);
    change::between(&effective, &template.scheduling, &placed)
}
