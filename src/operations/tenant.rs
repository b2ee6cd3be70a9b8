//! The verdict for a user who may not read pools and policies: the API server is asked in their place.

use serde_json::Value;

use crate::{
    analysis::check::{
        checked::{Checked, Located},
        warning::Warning,
    },
    api::NamespacePlacement,
    forecast::{PodSpec, pod_for_dry_run},
    objects::{ApiKind, ObjectRef, PodCarrier, parse},
    place::Place,
    source::cluster::{AdmissionAnswer, Cluster, Collection, Denial},
    view::published::contributions_of,
};

pub struct Tenant<'a>(pub &'a Cluster);

impl Tenant<'_> {
    pub async fn try_out(
        &self,
        subject: ObjectRef,
        (json, carrier): (&str, PodCarrier),
        is_daemon: bool,
    ) -> anyhow::Result<Checked> {
        let mut checked = Checked {
            subject,
            path: carrier.spec_path().to_owned(),
            pod_spec: PodSpec::of(json, carrier)?,
            ..Checked::default()
        };
        self.add_published(&mut checked).await;
        if is_daemon {
            checked.warnings.push(Warning::NoDryRunOfDaemon);
            return Ok(checked);
        }
        let pod = pod_for_dry_run(&parse(json)?, carrier);
        match self.0.dry_run_pod(&checked.subject.namespace, &pod).await? {
            AdmissionAnswer::Admitted(admitted) => {
                let names = |key: &str| {
                    let list = admitted["metadata"]["annotations"]
                        .get(key)
                        .and_then(Value::as_str)
                        .unwrap_or_default();
                    list.split_terminator(',').map(str::to_owned).collect()
                };
                (checked.allowed, checked.pools) = (Some(true), names("kube-usher.io/pools"));
                checked.pod_spec = PodSpec::of(&admitted.to_string(), PodCarrier::Pod)?;
            }
            AdmissionAnswer::NotPermitted(_) => {
                checked.warnings.push(Warning::DryRunNotPermitted);
            }
            AdmissionAnswer::Refused(refusal) if refusal.denials.is_empty() => {
                checked.warnings.push(Warning::DryRunFailed(refusal.error.cause()));
            }
            AdmissionAnswer::Refused(refusal) => {
                checked.allowed = Some(false);
                checked.violations = refusal.denials.into_iter().map(violation).collect();
            }
        }
        Ok(checked)
    }

    /// What the namespace's NamespacePlacement says, if there is one that the user may read.
    async fn add_published(&self, checked: &mut Checked) {
        let collection = Collection::of(ApiKind::NAMESPACE_PLACEMENT).within(Some(&checked.subject.namespace));
        let found = self.0.get(&collection, NamespacePlacement::NAME).await.ok().flatten();
        let Some(published) = found.and_then(|json| parse::<NamespacePlacement>(&json).ok()) else {
            return;
        };
        for policy in published.spec.policies {
            checked
                .contributions
                .push((policy.name.clone(), contributions_of(&policy)));
            checked.policies.push(policy.name);
            checked.contact = checked.contact.take().or(policy.contact);
        }
    }
}

fn violation(denial: Denial) -> Located {
    Located {
        rule: None,
        field: denial.field().to_owned(),
        code: denial.code,
        message: denial.message,
        place: Place::default(),
    }
}
