//! Tries one pod on every node.

use super::{
    explained::{Explained, Tenure},
    node_fit::NodeFit,
};
use crate::{
    analysis::{
        Inventory,
        audit::Problem,
        check::{checked::Checked, warning::Warning},
        inventory::quotas::{QuotaLedger, QuotaShare},
        scheduling::{
            fit,
            occupancy::Occupancy,
            occupant::Applicant,
            reasons::{Misfit, Note},
        },
    },
    api::Mode,
    decision,
    forecast::{Doubt, Manifest, PodSpec, ResourcePlugin, RunningPod, Workload, added_labels, as_controller_sees},
    matching::{Effect, Taint, first_match_duration, tolerates},
    objects::{ApiKind, Node, ObjectRef, Pod, PodCarrier},
    place::Place,
    snapshot::Snapshot,
    text::listing,
};

pub struct NodeFitter<'a> {
    snapshot: &'a Snapshot,
    inventory: &'a Inventory,
    occupancy: Occupancy<'a>,
    plugin: ResourcePlugin<'a>,
}

impl<'a> NodeFitter<'a> {
    pub fn new(snapshot: &'a Snapshot, inventory: &'a Inventory) -> Self {
        Self {
            snapshot,
            inventory,
            occupancy: Occupancy::new(snapshot, inventory, snapshot.nodes_by_name()),
            plugin: ResourcePlugin::unless_disproved_by(&inventory.pods),
        }
    }

    pub fn check_replacement(&self, running: &RunningPod) -> Checked {
        let forecast = self
            .inventory
            .forecaster(self.snapshot, Mode::Enforce)
            .successor(running);
        Checked::of(
            running.reference(),
            &forecast.best_guess().preview,
            "spec".into(),
            |_| Place::default(),
        )
    }

    pub fn explain_new(&mut self, mut checked: Checked, manifest: &Manifest) -> anyhow::Result<Explained> {
        // A DaemonSet's controller picks nodes before any plugin has added to the pod.
        let plugin = if manifest.is_daemon_set() {
            ResourcePlugin::Off
        } else {
            self.plugin
        };
        let forecaster = self.inventory.forecaster(self.snapshot, Mode::Enforce);
        let (subject, set) = (&checked.subject, manifest.stateful_set()?);
        let names = Self::pod_names(subject, set.as_ref());
        // Under its own name, a pod that exists already does not compete with itself.
        let is_absent = |name: &&String| self.inventory.position_of((&subject.namespace, name)).is_none();
        let name = names
            .iter()
            .find(is_absent)
            .or(names.first())
            .map_or("", String::as_str);
        let mut labels = manifest.pod.labels.clone();
        let mut siblings = self.inventory.pods_in(&subject.namespace).iter();
        labels.extend(
            siblings
                .rfind(|running| running.workload == *subject)
                .into_iter()
                .flat_map(|running| added_labels(&running.pod)),
        );
        let (mut new, of_plugin) =
            forecaster.of_spec((&subject.namespace, name), &labels, &checked.pod_spec, plugin)?;
        let mut claims_of_others = Vec::new();
        if let Some(set) = set.as_ref().and_then(|workload| workload.stateful_set.as_ref()) {
            new.demands.claims.extend(set.claims_of(name));
            claims_of_others.extend(
                names
                    .iter()
                    .filter(|other| *other != name)
                    .flat_map(|other| set.claims_of(other)),
            );
        }
        let mut quotas = QuotaLedger::new(&self.inventory.quotas, self.inventory.pods_in(&subject.namespace));
        if let Some(position) = self.inventory.position_of(new.pod.id()) {
            quotas.give_back(QuotaShare::of_stored(&self.inventory.pods[position]));
        }
        let quota = || quotas.refusal(QuotaShare::of_stored(&new));
        if !self.inventory.has_seen(ApiKind::RUNTIME_CLASS) || !self.inventory.has_seen(ApiKind::PRIORITY_CLASS) {
            checked.warnings.retain(|warning| !warning.is_missing_class());
        }
        let is_class_missing =
            checked.warnings.iter().any(Warning::is_missing_class) && !self.snapshot.options.is_from_files;
        let is_denied = checked.is_denied();
        let template = checked.template.take();
        let mut explained = self.explain(checked, &new, &claims_of_others, |node, fit| {
            if is_denied {
                fit.reasons.push(Misfit::Denied);
            } else if is_class_missing {
                fit.reasons.push(Misfit::MissingClass);
            }
            fit.reasons.extend(quota().map(Misfit::Quota));
            if template.as_ref().is_some_and(|template| !fit::is_open(template, node)) {
                fit.reasons.push(Misfit::NoDaemonPod);
            }
            if let Some(taint) = node.taints.iter().find(|taint| tolerates(&of_plugin, taint)) {
                fit.notes.push(Note::NeedsResourcePlugin(taint.clone()));
            }
        });
        let subject = &explained.checked.subject;
        let mut own = self
            .inventory
            .pods
            .iter()
            .filter(|running| running.workload == *subject);
        explained.scheduler_message = own.find_map(|running| running.scheduler_message.clone());
        explained.controller_message = self
            .inventory
            .sources
            .workloads
            .get(subject)
            .and_then(|workload| workload.failure.clone());
        if is_denied || is_class_missing || manifest.is_daemon_set() || quota().is_some() {
            explained.node_pools.clear();
        }
        Ok(explained)
    }

    /// The names of the pods that the object makes, where they are known ahead.
    fn pod_names(subject: &ObjectRef, set: Option<&Workload>) -> Vec<String> {
        const MOST: i64 = 10_000;
        match set.and_then(|workload| Some((workload.stateful_set.as_ref()?.first_ordinal, workload.replicas))) {
            Some((first, replicas)) => (first..first + replicas.unwrap_or(1).clamp(1, MOST))
                .map(|ordinal| format!("{}-{ordinal}", subject.name))
                .collect(),
            None if subject.kind == ApiKind::POD.name => vec![subject.name.clone()],
            None => Vec::new(),
        }
    }

    /// The controller picks nodes from the template as it is stored, whatever Usher would make of it.
    pub fn compare_stored_template(&self, explained: &mut Explained, template: &Pod) {
        let namespace = &explained.checked.subject.namespace;
        let changes = decision::changes_to_stored(self.snapshot, namespace, template, Mode::Enforce);
        if changes.is_empty() {
            return;
        }
        explained.template_changes = changes.iter().map(ToString::to_string).collect();
        explained
            .checked
            .warnings
            .push(Warning::OfAudit(Problem::TemplateDiffers(changes)));
        let stored = as_controller_sees(template);
        for node in explained.nodes.iter_mut().filter(|node| node.fits != Some(false)) {
            if !fit::is_open(&stored, &self.snapshot.nodes[&node.name]) {
                node.fits = Some(false);
                node.reasons.push(Misfit::StoredTemplate);
            }
        }
    }

    /// The nodes are tried for the pod as it is stored, and the verdict is for a replacement.
    pub fn explain_existing(
        &mut self,
        mut checked: Checked,
        mut running: RunningPod,
        json: &str,
    ) -> anyhow::Result<Explained> {
        checked.pod_spec = PodSpec::of(json, PodCarrier::Pod)?;
        let runs_on = std::mem::take(&mut running.pod.node_name);
        Ok(Explained {
            runs_on,
            ..self.explain(checked, &running, &[], |_, _| {})
        })
    }

    /// `refine` gets each node that would fit, and may add what stands in the way.
    fn explain(
        &mut self,
        mut checked: Checked,
        running: &RunningPod,
        claims_of_others: &[String],
        refine: impl Fn(&Node, &mut NodeFit),
    ) -> Explained {
        let (pod, applicant) = (&running.pod, Applicant::of_stored(running, self.snapshot));
        let itself = self
            .inventory
            .position_of(pod.id())
            .and_then(|id| Some((id, self.occupancy.leave(id)?)));
        let volumes = self.occupancy.prepare(applicant);
        let (doubts, gates) = (self.occupancy.doubts(applicant), checked.pod_spec.scheduling_gates());
        let (nodes, mut fits) = (self.snapshot.nodes_by_name(), Vec::new());
        for node in &nodes {
            let mut fit = NodeFit::of(&mut self.occupancy, applicant, &volumes, node);
            if let Some(granted) = &checked.granted {
                fit.name_closed_pool(self.snapshot, granted, node);
            }
            if fit.reasons.is_empty() {
                refine(node, &mut fit);
                if !gates.is_empty() {
                    fit.reasons.push(Misfit::SchedulingGates(listing(&gates)));
                }
            }
            if fit.reasons.is_empty() && !doubts.is_empty() {
                fit.reasons.extend(doubts.iter().cloned().map(Misfit::Doubt));
            } else {
                fit.fits = Some(fit.reasons.is_empty());
            }
            fits.push(fit);
        }
        let node_pools = self.occupancy.node_pools_for(applicant, &volumes);
        if let Some((id, node)) = itself {
            self.occupancy.enter(id, &node.name);
        }

        let open: Vec<_> = nodes
            .into_iter()
            .filter(|node| fit::obstacles(pod, node).is_empty())
            .collect();
        let of_others = claims_of_others
            .iter()
            .filter_map(|claim| self.inventory.volumes.bound_to(&pod.namespace, claim));
        for volume in volumes.iter().copied().chain(of_others) {
            let could_be_reached = open.iter().any(|node| volume.is_reachable_from(node))
                || (!volume.is_local && self.inventory.can_grow_for(&pod.scheduling, &[volume]));
            if !open.is_empty() && !could_be_reached {
                checked.warnings.push(Warning::VolumeOutOfReach(volume.name.clone()));
            }
        }
        let unseen = [
            (ApiKind::POD, "other namespaces' pods"),
            (ApiKind::LIMIT_RANGE, "default requests"),
            (ApiKind::QUOTA, "quotas"),
        ];
        let unseen = unseen
            .into_iter()
            .filter(|(kind, _)| !self.inventory.has_seen(*kind))
            .map(|(_, what)| what.to_owned());
        let survives =
            |key| first_match_duration(&pod.scheduling.tolerations, &Taint::bare(key, Effect::NoExecute)).seconds();
        Explained {
            contributions: checked.contributions.iter().cloned().collect(),
            checked,
            runs_on: String::new(),
            tenure: Some(Tenure {
                priority: applicant.priority.value,
                may_preempt: applicant.priority.may_preempt,
                not_ready_seconds: survives(Taint::NOT_READY),
                unreachable_seconds: survives(Taint::UNREACHABLE),
            }),
            nodes: fits,
            node_pools,
            scheduling_gates: gates,
            scheduler_message: running.scheduler_message.clone(),
            controller_message: None,
            template_changes: Vec::new(),
            not_modelled: doubts.iter().map(Doubt::to_string).chain(unseen).collect(),
        }
    }
}
