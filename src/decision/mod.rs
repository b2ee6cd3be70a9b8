//! The decision: a pure function of a pod, its namespace and a snapshot.
//!
//! ```text
//! 1 exempt ─ 2 settings ─ 3 needs ─ 4 tolerations ─ 5 choice ─ 6 attraction ─ 7 fence ─ 8 pinned ─ 9 priority
//! ```
//!
//! [`place`] runs the steps to mend a pod, and [`judge`] runs them to find what is still wrong.
//! Judging trusts nothing that placing left behind, so another webhook cannot undo a guarantee.

mod attraction;
mod case;
mod changes;
mod choice;
mod contributions;
mod fence;
mod injection;
mod needs;
mod pinned;
mod priority;
mod record;
mod settings;
mod tolerations;
mod update;
mod violation;

use std::{collections::HashSet, sync::Arc};

use case::Case;
pub use changes::describe_changes;
pub use violation::{Code, Violation, listing};

use crate::{
    api::{Attraction, Mode},
    objects::{Pod, PodCarrier, Scheduling, UsherAnnotations, defaults},
    snapshot::{Kind, NamespaceState, Policy, Pool, Snapshot},
};

/// What a pod is, as the identity of its sender proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    Mirror,
    Daemon,
    DaemonTemplate,
}

impl Role {
    /// The role of the pod or template in a manifest, which has no sender to prove anything.
    pub fn of_manifest(carrier: PodCarrier) -> Self {
        if carrier == PodCarrier::DaemonSet {
            Self::DaemonTemplate
        } else {
            Self::Ordinary
        }
    }

    pub fn is_daemon(self) -> bool {
        matches!(self, Self::Daemon | Self::DaemonTemplate)
    }
}

/// All that a decision depends on, but for the pod.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub tenant: &'a NamespaceState,
    pub role: Role,
    /// Pools and policies in this mode or a stricter one act. The webhook uses `Enforce`.
    pub level: Mode,
}

pub struct Placement {
    pub scheduling: Scheduling,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Verdict<'a> {
    pub is_exempt: bool,
    /// The matching policies, in every mode.
    pub policies: Vec<&'a Policy>,
    pub granted: Vec<Arc<Pool>>,
    pub chosen: Vec<Arc<Pool>>,
    pub attraction: Attraction,
    pub violations: Vec<Violation>,
    /// What would be a violation if the state were known to be whole.
    pub doubts: Vec<Violation>,
    pub trials: Vec<Trial>,
}

/// What enforcing the pools and policies of one laxer mode would add.
pub struct Trial {
    pub mode: Mode,
    pub violations: Vec<Violation>,
    pub changes: Vec<String>,
}

/// What a pod meets on its whole way through the API server.
pub struct Preview<'a> {
    /// The pod with Kubernetes' own additions, and none of Usher's.
    pub submitted: Scheduling,
    pub admitted: Pod,
    pub warnings: Vec<String>,
    pub verdict: Verdict<'a>,
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, tenant: &'a NamespaceState, role: Role) -> Self {
        Self {
            snapshot,
            tenant,
            role,
            level: Mode::Enforce,
        }
    }

    fn acts(&self, mode: Mode) -> bool {
        mode <= self.level
    }

    fn namespace(&self) -> &'a str {
        &self.tenant.namespace.name
    }

    fn matching_policies(&self, pod: &Pod) -> Vec<&'a Policy> {
        let of_namespace = self.snapshot.policies_of(self.tenant);
        of_namespace
            .filter(|policy| policy.matches_pod(&pod.labels, self.role.is_daemon()))
            .collect()
    }

    /// Step 1.
    fn is_exempt(&self, policies: &[&Policy]) -> bool {
        self.role == Role::Mirror
            || self.snapshot.options.is_exempt(self.namespace())
            || policies.iter().any(|policy| policy.is_exempt)
    }

    /// The same context at each laxer level at which something more acts.
    fn trials(self, policies: &[&Policy]) -> impl Iterator<Item = Self> {
        let laxer = [Mode::Warn, Mode::Audit]
            .into_iter()
            .filter(move |&mode| mode > self.level);
        laxer
            .filter(move |&mode| self.snapshot.rules.guards_in(mode) || policies.iter().any(|p| p.mode == mode))
            .map(move |level| Self { level, ..self })
    }
}

/// Takes back what Usher once added, and gives the pod what it needs today. What cannot be mended
/// is left for [`judge`].
pub fn place(context: Context<'_>, pod: &Pod) -> Placement {
    let policies = context.matching_policies(pod);
    if !context.is_exempt(&policies) {
        return Case::new(context, pod, &policies).place();
    }
    let mut scheduling = pod.scheduling.clone();
    // Nobody else would ever clean the template of a DaemonSet that has become exempt.
    if context.role == Role::DaemonTemplate && !context.snapshot.options.is_exempt(context.namespace()) {
        record::take_back(context, &mut scheduling);
        scheduling.annotations = UsherAnnotations::default();
    }
    Placement {
        scheduling,
        warnings: Vec::new(),
    }
}

/// Finds every violation in a pod that can no longer be changed.
pub fn judge<'a>(context: Context<'a>, pod: &Pod) -> Verdict<'a> {
    let policies = context.matching_policies(pod);
    if context.is_exempt(&policies) {
        return Verdict {
            is_exempt: true,
            policies,
            ..Verdict::default()
        };
    }
    let mut verdict = Case::new(context, pod, &policies).judge();
    let mut stricter = context;
    for trial in context.trials(&policies) {
        let scheduling = Case::new(trial, pod, &policies).place().scheduling;
        let mut changes = describe_changes(&pod.scheduling, &scheduling);
        if !changes.is_empty() {
            changes = describe_changes(&Case::new(stricter, pod, &policies).place().scheduling, &scheduling);
        }
        let placed = Pod {
            scheduling,
            ..pod.clone()
        };
        let violations = Case::new(trial, &placed, &policies).judge().violations;
        verdict.add_trial(trial.level, violations, changes);
        stricter = trial;
    }
    Verdict { policies, ..verdict }
}

/// Judges only the tolerations that an update adds or lengthens.
pub fn judge_update<'a>(context: Context<'a>, old: &Pod, new: &Pod) -> Verdict<'a> {
    let policies = context.matching_policies(new);
    if context.is_exempt(&policies) {
        return Verdict {
            is_exempt: true,
            policies,
            ..Verdict::default()
        };
    }
    let violations_at = |context| update::judge(&Case::new(context, new, &policies), old);
    let mut verdict = Verdict {
        violations: violations_at(context),
        ..Verdict::default()
    };
    for trial in context.trials(&policies) {
        verdict.add_trial(trial.level, violations_at(trial), Vec::new());
    }
    Verdict { policies, ..verdict }
}

/// Whether an update has anything to judge. If not, it needs no state and is never refused.
pub fn is_update_of_interest(old: &Pod, new: &Pod) -> bool {
    update::novelties(old, new).iter().any(Option::is_some)
}

/// Follows a manifest's pod through the API server: its defaults, Usher, both again, the verdict.
pub fn preview(mut context: Context<'_>, mut pod: Pod) -> Preview<'_> {
    let runtime_class = context
        .snapshot
        .runtime_classes
        .get(&pod.runtime_class)
        .map(Arc::as_ref);
    let default_priority = context.snapshot.global_default_priority.as_deref();
    let add_defaults = |pod: &mut Pod| defaults::add_plugin_defaults(pod, runtime_class, default_priority);
    let mut warnings = Vec::new();
    let mut mend = |context, pod: &mut Pod| {
        let placement = place(context, pod);
        warnings.extend(placement.warnings);
        std::mem::replace(&mut pod.scheduling, placement.scheduling) != pod.scheduling
    };

    let mut submitted = pod.clone();
    if context.role == Role::DaemonTemplate {
        mend(context, &mut pod);
        context.role = Role::Daemon;
        defaults::add_daemon_tolerations(&mut pod);
        defaults::add_daemon_tolerations(&mut submitted);
    }
    add_defaults(&mut submitted);
    for _pass in 0..2 {
        add_defaults(&mut pod);
        if !mend(context, &mut pod) {
            break;
        }
    }
    warnings.dedup();
    Preview {
        submitted: submitted.scheduling,
        verdict: judge(context, &pod),
        admitted: pod,
        warnings,
    }
}

/// The nodes, claims and classes that deciding on this pod needs and the snapshot lacks.
pub fn lacking_objects<'p>(context: Context<'_>, pod: &'p Pod) -> Vec<(Kind, &'p str)> {
    let snapshot = context.snapshot;
    let node = pinned::node_name(pod, context.role).filter(|name| !snapshot.nodes.contains_key(*name));
    let class = Some(pod.runtime_class.as_str())
        .filter(|name| !name.is_empty() && !snapshot.runtime_classes.contains_key(*name));
    let claims = needs::claims(snapshot, pod)
        .filter(|&(_, kind, name)| snapshot.claim(kind, context.namespace(), name).is_none());
    let mut lacking: Vec<_> = claims.map(|(_, kind, name)| (kind, name)).collect();
    lacking.extend(node.map(|name| (Kind::Node, name)));
    lacking.extend(class.map(|name| (Kind::RuntimeClass, name)));
    if lacking.is_empty() {
        return lacking;
    }
    let policies = context.matching_policies(pod);
    if context.is_exempt(&policies) || (snapshot.rules.pools.is_empty() && policies.is_empty()) {
        return Vec::new();
    }
    lacking.sort_unstable();
    lacking.dedup();
    lacking
}

impl Verdict<'_> {
    /// Keeps what no stricter level has found already.
    fn add_trial(&mut self, mode: Mode, mut violations: Vec<Violation>, changes: Vec<String>) {
        let earlier = self
            .violations
            .iter()
            .chain(self.trials.iter().flat_map(|trial| &trial.violations));
        let known: HashSet<_> = earlier
            .map(|violation| (violation.code, violation.field.as_str()))
            .collect();
        violations.retain(|violation| !known.contains(&(violation.code, violation.field.as_str())));
        if !violations.is_empty() || !changes.is_empty() {
            self.trials.push(Trial {
                mode,
                violations,
                changes,
            });
        }
    }

    /// What the caller is told of doubts, and of pools and policies in Warn mode.
    pub fn warnings(&self, field_prefix: &str) -> Vec<String> {
        let mut warnings: Vec<_> = self.doubts.iter().map(|doubt| doubt.line(field_prefix)).collect();
        for trial in self.trials.iter().filter(|trial| trial.mode == Mode::Warn) {
            let refusals = trial.violations.iter().map(|violation| violation.line(field_prefix));
            warnings.extend(refusals.map(|line| format!("Enforce would refuse this: {line}")));
            if !trial.changes.is_empty() {
                warnings.push(format!("Enforce would {}", listing(&trial.changes)));
            }
        }
        warnings
    }
}
