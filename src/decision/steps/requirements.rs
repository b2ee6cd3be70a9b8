//! The runtime class and the scheduler that the chosen pools require.

use std::sync::Arc;

use super::{choice::Choice, tolerations};
use crate::{
    decision::{
        denial::{
            cause::{Addition, Cause},
            violation::{Field, Violation},
        },
        inputs::{effective::EffectivePolicy, record::Record, time_limit},
    },
    matching::Toleration,
    objects::Scheduling,
    snapshot::Requires,
};

/// Gives the pod its values. It also gets what Kubernetes would add for the class, so that all of it can be taken back.
pub fn add_values(effective: &EffectivePolicy<'_>, choice: &Choice<'_>, pod: &mut Scheduling, record: &mut Record) {
    let Requires {
        runtime_class,
        scheduler,
    } = &choice.values;
    if pod.scheduler.is_empty() && !scheduler.is_empty() {
        pod.scheduler.clone_from(scheduler);
        record.scheduler = Some(scheduler.clone());
    }
    if !pod.runtime_class.is_empty() || runtime_class.is_empty() {
        return;
    }
    pod.runtime_class.clone_from(runtime_class);
    record.runtime_class = Some(runtime_class.clone());
    let Some(class) = effective.context.snapshot.runtime_classes.get(runtime_class) else {
        return;
    };
    record
        .node_selector
        .extend(pod.node_selector.fill_in(&class.node_selector).iter());
    let mut of_class = class.tolerations.clone();
    tolerations::remove_broad(effective, &mut of_class);
    time_limit::shorten(&effective.settings, &effective.grants, &mut of_class);
    // Kubernetes drops a toleration that one of the class's covers. If that is the pod's own, the class's must stay in its place.
    let (own, is_recorded) = (pod.tolerations.clone(), |one: &Toleration| {
        record.tolerations.contains(one)
    });
    of_class.retain(|added| {
        !own.iter()
            .any(|one| one.covers(added) || (added.covers(one) && !is_recorded(one)))
    });
    pod.tolerations.extend_from_slice(&of_class);
    record.tolerations.extend(of_class);
}

pub fn validate(effective: &EffectivePolicy<'_>, choice: &Choice<'_>, pod: &Scheduling) -> Option<Violation> {
    let has = Requires::of(pod);
    let Some((pool, asked)) = &choice.unmet else {
        let field = if choice.values.runtime_class == has.runtime_class {
            Field::SchedulerName
        } else {
            Field::RuntimeClass
        };
        return (!choice.values.is_met_by(&has))
            .then(|| Violation::new(field, Cause::NotPlaced(Addition::Values(choice.values.clone()))));
    };
    let (field, own) =
        if !asked.runtime_class.is_empty() && !has.runtime_class.is_empty() && asked.runtime_class != has.runtime_class
        {
            (Field::RuntimeClass, &has.runtime_class)
        } else if effective.skips_scheduler_of(asked) {
            return Some(Violation::new(
                Field::NodeName,
                Cause::SkipsScheduler(Arc::clone(pool), asked.scheduler.clone()),
            ));
        } else {
            (Field::SchedulerName, &has.scheduler)
        };
    Some(Violation::new(
        field,
        Cause::NamesOtherValue {
            own: own.clone(),
            pool: Arc::clone(pool),
            asked: asked.clone(),
        },
    ))
}
