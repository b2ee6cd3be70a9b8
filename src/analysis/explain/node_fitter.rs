//! Tries one pod on every node.

use foldhash::HashMap;

use super::explained::{Explained, Tenure};
use crate::{
    analysis::{
        Inventory,
        audit::Problem,
        check::{checked::Checked, warning::Warning},
        scheduling::{
            fit::{self, Applicant, NodeFit},
            reasons::{Misfit, Note},
        },
    },
    api::Mode,
    decision,
    forecast::{Manifest, PodPriority, PodSpec, ResourcePlugin, RunningPod, as_controller_sees},
    matching::{Effect, Taint, first_match_duration, tolerates},
    objects::{ApiKind, Node, Pod, PodCarrier},
    place::Place,
    snapshot::Snapshot,
    text::listing,
};

pub struct NodeFitter<'a> {
    snapshot: &'a Snapshot,
    inventory: &'a Inventory,
    pods_by_node: HashMap<&'a str, Vec<&'a RunningPod>>,
    plugin: ResourcePlugin<'a>,
}

impl<'a> NodeFitter<'a> {
    pub fn new(snapshot: &'a Snapshot, inventory: &'a Inventory) -> Self {
        Self {
            snapshot,
            inventory,
            pods_by_node: inventory.pods_by_node(),
            plugin: ResourcePlugin::unless_disproved_by(&inventory.pods),
        }
    }

    pub fn check_replacement(&self, running: &RunningPod) -> Checked {
        let forecast = self
            .inventory
            .forecaster(self.snapshot, Mode::Enforce)
            .successor(running);
        Checked::of(running.reference(), &forecast.best_guess().preview, "spec", |_| {
            Place::default()
        })
    }

    pub fn explain_new(&self, mut checked: Checked, manifest: &Manifest) -> anyhow::Result<Explained> {
        // A DaemonSet's controller picks nodes before any plugin has added to the pod.
        let plugin = if manifest.is_daemon_set() {
            ResourcePlugin::Off
        } else {
            self.plugin
        };
        let forecaster = self.inventory.forecaster(self.snapshot, Mode::Enforce);
        let (new, of_plugin) = forecaster.of_spec(&checked.subject, &checked.pod_spec, plugin)?;
        if !self.inventory.has_seen(ApiKind::RUNTIME_CLASS) || !self.inventory.has_seen(ApiKind::PRIORITY_CLASS) {
            checked.warnings.retain(|warning| !warning.is_missing_class());
        }
        let is_class_missing =
            checked.warnings.iter().any(Warning::is_missing_class) && !self.snapshot.options.is_from_files;
        let is_denied = checked.is_denied();
        let template = checked.template.take();
        let mut explained = self.explain(checked, &new, |node, fit| {
            if is_denied {
                fit.reasons.push(Misfit::Denied);
            } else if is_class_missing {
                fit.reasons.push(Misfit::MissingClass);
            }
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
            .workloads
            .get(subject)
            .and_then(|workload| workload.failure.clone());
        if is_denied || is_class_missing {
            explained.node_pools.clear();
        }
        Ok(explained)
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
        for node in explained.nodes.iter_mut().filter(|node| node.fits) {
            if !fit::is_open(&stored, &self.snapshot.nodes[&node.name]) {
                node.fits = false;
                node.reasons.push(Misfit::StoredTemplate);
            }
        }
    }

    /// The nodes are tried for the pod as it is stored, and the verdict is for a replacement.
    pub fn explain_existing(
        &self,
        mut checked: Checked,
        mut running: RunningPod,
        json: &str,
    ) -> anyhow::Result<Explained> {
        checked.pod_spec = PodSpec::of(json, PodCarrier::Pod)?;
        let runs_on = std::mem::take(&mut running.pod.node_name);
        Ok(Explained {
            runs_on,
            ..self.explain(checked, &running, |_, _| {})
        })
    }

    /// `refine` gets each node that would fit, and may add what stands in the way.
    fn explain(&self, mut checked: Checked, running: &RunningPod, refine: impl Fn(&Node, &mut NodeFit)) -> Explained {
        let (pod, priority) = (&running.pod, PodPriority::of(running, self.snapshot));
        let applicant = Applicant {
            pod,
            requests: &running.requests,
            priority,
            volumes: self.inventory.volumes.of(running),
        };
        let gates = checked.pod_spec.scheduling_gates();
        let nodes = self.snapshot.nodes_by_name();
        let fits = nodes.iter().map(|node| {
            let mut neighbours = self.pods_by_node.get(node.name.as_str()).cloned().unwrap_or_default();
            neighbours.retain(|other| other.pod.id() != pod.id());
            let mut fit = NodeFit::of(
                &applicant,
                node,
                self.inventory.allocatable.get(&node.name),
                &neighbours,
                self.snapshot,
            );
            if fit.fits {
                refine(node, &mut fit);
                if !gates.is_empty() {
                    fit.reasons.push(Misfit::SchedulingGates(listing(&gates)));
                }
                fit.fits = fit.reasons.is_empty();
            }
            fit
        });
        let fits = fits.collect();
        let open: Vec<_> = nodes
            .into_iter()
            .filter(|node| fit::obstacles(pod, node).is_empty())
            .collect();
        for volume in applicant
            .volumes
            .iter()
            .filter(|volume| !open.is_empty() && !open.iter().any(|node| volume.is_reachable_from(node)))
        {
            checked.warnings.push(Warning::VolumeOutOfReach(volume.name.clone()));
        }
        let unseen = [
            (ApiKind::POD, "the room that other namespaces' pods take"),
            (ApiKind::VOLUME, "its bound volumes"),
            (ApiKind::LIMIT_RANGE, "default requests"),
        ];
        let unseen = unseen
            .into_iter()
            .filter(|(kind, _)| !self.inventory.has_seen(*kind))
            .map(|(_, what)| what);
        let survives =
            |key| first_match_duration(&pod.scheduling.tolerations, &Taint::bare(key, Effect::NoExecute)).seconds();
        let mut node_pools = Vec::new();
        if pod.node_name.is_empty() {
            node_pools.extend(
                self.inventory
                    .groups_for(&pod.scheduling)
                    .map(|group| group.name.clone()),
            );
        }
        Explained {
            contributions: checked.contributions.iter().cloned().collect(),
            checked,
            runs_on: String::new(),
            tenure: Some(Tenure {
                priority: priority.value,
                may_preempt: priority.may_preempt,
                not_ready_seconds: survives(Taint::NOT_READY),
                unreachable_seconds: survives(Taint::UNREACHABLE),
            }),
            nodes: fits,
            node_pools,
            scheduling_gates: gates,
            scheduler_message: running.scheduler_message.clone(),
            controller_message: None,
            template_changes: Vec::new(),
            not_modelled: running
                .not_modelled
                .iter()
                .copied()
                .chain(unseen)
                .chain([fit::NEVER_MODELLED])
                .collect(),
        }
    }
}
