//! All the cases of one namespace.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    case::Cases,
    guarded::Guarded,
    resources::{ReservedResources, Sample},
    selectors::Selectors,
};
use crate::{
    api::{
        Mode, WhenUnavailable,
        standby::{Case, Exemption, RequiredPlacement, StandbyRules},
    },
    decision,
    decision::{Context, Role, SampleDecision},
    matching::{Effect, Toleration},
    objects::Node,
    snapshot::{Policy, Requires, Snapshot},
};

const SENDERS: [(Role, &str); 2] = [(Role::Ordinary, "Other"), (Role::Daemon, "DaemonSet")];
/// These bound the object's size, and the time to work it out. The commonest pods come first.
const MAX_COMBINATIONS: usize = 32;
const MAX_SAMPLES: usize = 16;
const MAX_OPT_INS: usize = 8;
const MAX_REQUIREMENTS: usize = 4;
const MAX_SELECTABLE: usize = 128;
const MAX_CASE_BYTES: usize = 128 * 1024;

pub fn of_namespace(snapshot: &Snapshot, namespace: &str, policies: &[Arc<Policy>]) -> StandbyRules {
    if snapshot.options.is_exempt(namespace) {
        let everyone = Exemption {
            senders: SENDERS.map(|(_, name)| name.to_owned()).into(),
            selectors: Vec::new(),
        };
        return StandbyRules {
            exempt: vec![everyone],
            ..StandbyRules::default()
        };
    }
    let guarded = Guarded::new(&snapshot.rules, policies);
    let policies = deciding(policies, &guarded);
    let enforced = policies.iter().filter(|policy| policy.mode == Mode::Enforce);
    let placing = enforced.flat_map(|policy| &policy.pools);
    let selectable = placing
        .clone()
        .filter(|listed| listed.is_opt_in || listed.is_without_request);
    let selectable: BTreeMap<_, _> = selectable
        .map(|listed| (&listed.pool.name, &listed.pool.nodes.selector))
        .collect();
    let selectors = if selectable.len() <= MAX_SELECTABLE {
        Selectors::of(&policies)
    } else {
        None
    };
    let Some(selectors) = selectors else {
        return StandbyRules {
            is_incomplete: Some(true),
            ..StandbyRules::default()
        };
    };
    let resources = ReservedResources::new(snapshot, &policies, &guarded);

    let mut cases = CaseList::default();
    'all: for combination in cases.first(MAX_COMBINATIONS, selectors.combinations(MAX_COMBINATIONS + 1)) {
        for (role, sender) in SENDERS {
            let is_matching = |policy: &&Arc<Policy>| {
                let position = selectors.position_of(policy);
                policy.is_for(role.is_daemon()) && position.is_none_or(|at| combination.contains(&at))
            };
            let matching: Vec<_> = policies.iter().filter(is_matching).cloned().collect();
            if matching.iter().any(|policy| policy.is_exempt) {
                continue;
            }
            let context = Context::new(snapshot, namespace, role);
            for sample in cases.first(MAX_SAMPLES, resources.samples(&matching, MAX_SAMPLES + 1)) {
                let opt_ins = cases.first(MAX_OPT_INS, decision::opt_ins(&context, &sample.pod, &matching));
                for mut case in cases_of(&context, &sample, opt_ins, &matching, &guarded) {
                    case.selectors.clone_from(&combination);
                    case.resources.clone_from(&sample.signatures);
                    if !cases.add(case, sender) {
                        break 'all;
                    }
                }
            }
        }
    }

    let exemption = |policy: &Arc<Policy>| {
        let senders = SENDERS.iter().filter(|(role, _)| policy.is_for(role.is_daemon()));
        Exemption {
            senders: senders.map(|&(_, name)| name.to_owned()).collect(),
            selectors: selectors.position_of(policy).into_iter().collect(),
        }
    };
    StandbyRules {
        selectors: selectors.published(),
        exempt: policies
            .iter()
            .filter(|policy| policy.is_exempt)
            .map(exemption)
            .collect(),
        reserved: resources.published(),
        claims_matter: resources.claims_matter,
        os_matters: placing
            .clone()
            .any(|listed| listed.pool.nodes.selector.0.iter().any(|r| r.key == Node::OS_LABEL)),
        selectable: selectable
            .values()
            .map(|selector| selector.0.iter().map(Into::into).collect())
            .collect(),
        daemon_set_controllers: snapshot
            .options
            .daemon_set_controllers
            .iter()
            .map(ToString::to_string)
            .collect(),
        guarded: guarded.published(),
        global_default_priority: snapshot
            .global_default_priority
            .as_deref()
            .unwrap_or_default()
            .to_owned(),
        is_incomplete: cases.is_incomplete.then_some(true),
        cases: cases.into_cases(),
    }
}

/// A policy in a dry run only grants pools, which matters only where something else is enforced.
fn deciding(policies: &[Arc<Policy>], guarded: &Guarded<'_>) -> Vec<Arc<Policy>> {
    let grants_matter = guarded.has_enforced_pool;
    let decides = |policy: &&Arc<Policy>| policy.mode == Mode::Enforce || (grants_matter && !policy.pools.is_empty());
    policies.iter().filter(decides).cloned().collect()
}

/// The sample with no tolerations, then with those that send it to other pools.
fn cases_of(
    context: &Context<'_>,
    sample: &Sample,
    opt_ins: Vec<Vec<Toleration>>,
    policies: &[Arc<Policy>],
    guarded: &Guarded<'_>,
) -> Vec<Case> {
    let all_together = opt_ins.concat();
    let everything = context
        .role
        .is_daemon()
        .then(|| vec![Toleration::exists("", Effect::Any)]);
    let variants = [Vec::new()].into_iter().chain(opt_ins).chain([all_together]);

    let mut cases = Vec::new();
    let mut seen = Vec::new();
    let variants: Vec<_> = variants.chain(everything).collect();
    // A pod that names a pool's values itself can have other pools than one that names none.
    let required: BTreeSet<_> = policies
        .iter()
        .flat_map(|policy| &policy.pools)
        .map(|listed| &listed.pool.requires)
        .collect();
    let none = Requires::default();
    let all_values = [&none].into_iter().chain(
        required
            .into_iter()
            .filter(|values| !values.is_empty())
            .take(MAX_REQUIREMENTS),
    );
    for (values, own) in all_values.flat_map(|values| variants.iter().map(move |own| (values, own))) {
        let is_keyless = own.iter().any(|toleration| toleration.key.is_empty());
        let mut pod = sample.pod.clone();
        pod.scheduling.tolerations.clone_from(own);
        (pod.scheduling.runtime_class, pod.scheduling.scheduler) =
            (values.runtime_class.clone(), values.scheduler.clone());
        if let Some(class) = context.runtime_class(&pod) {
            pod.scheduling.node_selector.clone_from(&class.node_selector);
            pod.scheduling.tolerations.extend_from_slice(&class.tolerations);
        }
        let Some(decided) = SampleDecision::of(context, &pod, policies) else {
            continue;
        };
        let placed = &decided.placement.scheduling;
        let outcome = (
            placed.annotations.pools.clone(),
            placed.required.clone(),
            is_keyless,
            Requires::of(placed),
        );
        // `broad: Remove` drops a toleration, and a pod that has it would not be admitted unchanged.
        if seen.contains(&outcome) || !own.iter().all(|one| placed.tolerations.contains(one)) {
            continue;
        }
        seen.push(outcome);
        let decided = &decided;
        let builder = Cases { decided, guarded };
        let placed = builder.placed();
        let may_wait = decided.effective.settings.when_unavailable == WhenUnavailable::AdmitUnplaced;
        let is_placing = placed.placement != RequiredPlacement::default();
        cases.push(placed);
        if may_wait && is_placing {
            cases.extend(builder.unplaced());
        }
    }
    cases
}

/// Cases that differ only in their sender are published once.
#[derive(Default)]
struct CaseList {
    cases: Vec<(Case, Vec<String>)>,
    bytes: usize,
    is_incomplete: bool,
}

impl CaseList {
    /// The first of some kinds of pod. The others get no case.
    fn first<T>(&mut self, limit: usize, mut kinds: Vec<T>) -> Vec<T> {
        self.is_incomplete |= kinds.len() > limit;
        kinds.truncate(limit);
        kinds
    }

    /// Returns false once there is no room left.
    fn add(&mut self, case: Case, sender: &str) -> bool {
        if let Some((_, senders)) = self.cases.iter_mut().find(|(known, _)| *known == case) {
            senders.push(sender.to_owned());
            return true;
        }
        self.bytes += serde_json::to_vec(&case).map_or(0, |json| json.len());
        let has_room = self.bytes <= MAX_CASE_BYTES;
        if has_room {
            self.cases.push((case, vec![sender.to_owned()]));
        }
        self.is_incomplete |= !has_room;
        has_room
    }

    fn into_cases(self) -> Vec<Case> {
        let with_senders = |(case, senders)| Case { senders, ..case };
        self.cases.into_iter().map(with_senders).collect()
    }
}
