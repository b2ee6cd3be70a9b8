//! One pod spec in a file, and what it will meet.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::pod_spec::PodSpec;
use crate::{
    analysis::check::checked::Checked,
    decision::{
        Cause, Context, Field, Role, Violation,
        outcome::{patch, patch::PriorityFields},
    },
    forecast,
    matching::Toleration,
    objects::{FieldError, FoundSpec, Identity, Named, Node, ObjectRef, Pod, PodCarrier, parse, size},
    snapshot::Snapshot,
    source::files::Document,
};

pub struct Manifest {
    document: Rc<Document<'static>>,
    shape: Shape,
    pub pod: Pod,
    metadata: Identity,
}

enum Shape {
    BuiltIn(PodCarrier),
    Found(FoundSpec),
}

impl Manifest {
    pub fn of_built_in(document: Rc<Document<'static>>, carrier: PodCarrier) -> Result<Self, FieldError> {
        size::check(document.json.as_bytes())?;
        Self::new(carrier.read_pod(&document.json)?, Shape::BuiltIn(carrier), document)
    }

    pub fn of_found(document: Rc<Document<'static>>, spec: FoundSpec) -> Result<Self, FieldError> {
        let pod = size::check(spec.pod_json.as_bytes()).and_then(|()| parse(&spec.pod_json));
        let pod = pod.map_err(|error| FieldError::new(Field::of_error(&error).within(&spec.path), error.message))?;
        Self::new(pod, Shape::Found(spec), document)
    }

    fn new(pod: Pod, shape: Shape, document: Rc<Document<'static>>) -> Result<Self, FieldError> {
        let metadata = parse::<Named>(&document.json)?.metadata;
        Ok(Self {
            document,
            shape,
            pod,
            metadata,
        })
    }

    pub fn namespace<'a>(&'a self, default: &'a str) -> &'a str {
        self.metadata.namespace_or(default)
    }

    /// Whether the decision, or a warning, may depend on the nodes that exist.
    pub fn may_need_nodes(&self) -> bool {
        let scheduling = &self.pod.scheduling;
        let mut terms = scheduling.required.iter().flatten();
        !self.pod.runtime_class.is_empty()
            || scheduling.node_selector.contains_key(Node::HOSTNAME_LABEL)
            || terms.any(|term| {
                !term.fields.is_empty() || term.expressions.iter().any(|one| one.key == Node::HOSTNAME_LABEL)
            })
    }

    pub fn is_daemon_set(&self) -> bool {
        matches!(self.shape, Shape::BuiltIn(PodCarrier::DaemonSet))
    }

    /// What the pod's spec is read from.
    pub fn source(&self) -> (&str, PodCarrier) {
        match &self.shape {
            Shape::BuiltIn(carrier) => (&self.document.json, *carrier),
            Shape::Found(spec) => (&spec.pod_json, PodCarrier::Pod),
        }
    }

    pub fn spec_path(&self) -> &str {
        match &self.shape {
            Shape::BuiltIn(carrier) => carrier.spec_path(),
            Shape::Found(spec) => &spec.path,
        }
    }

    pub fn subject(&self, default_namespace: &str) -> ObjectRef {
        let name = match &self.metadata.generate_name {
            Some(prefix) if self.metadata.name.is_empty() => prefix,
            _ => &self.metadata.name,
        };
        ObjectRef::new(self.namespace(default_namespace), &self.document.kind, name)
    }

    fn is_loose(&self) -> bool {
        matches!(&self.shape, Shape::Found(spec) if spec.is_loose)
    }

    /// With a warning, where it rests on what a saved pod says of itself.
    fn role(&self, snapshot: &Snapshot, is_strict: bool) -> (Role, Option<String>) {
        #[derive(Deserialize)]
        struct Saved {
            status: Map<String, Value>,
        }
        let Shape::BuiltIn(carrier) = self.shape else {
            return (
                Role::of_custom(&snapshot.options, self.document.group(), &self.document.kind),
                None,
            );
        };
        let claimed = Role::of_stored(&snapshot.options, &self.pod);
        let is_saved = || parse::<Saved>(&self.document.json).is_ok_and(|saved| !saved.status.is_empty());
        if carrier != PodCarrier::Pod || claimed == Role::Ordinary || !is_saved() {
            return (Role::of_manifest(carrier), None);
        }
        let what = if claimed == Role::Mirror {
            "a mirror pod"
        } else {
            "a DaemonSet's pod"
        };
        if is_strict {
            (
                Role::Ordinary,
                Some(format!("It says that it is {what}, which --strict does not believe.")),
            )
        } else {
            (
                claimed,
                Some(format!(
                    "It has a status, so it is believed to be {what}. Created by hand, it would be an ordinary pod."
                )),
            )
        }
    }

    pub fn check(&self, snapshot: &Snapshot, default_namespace: &str, is_strict: bool) -> anyhow::Result<Checked> {
        let (role, belief) = self.role(snapshot, is_strict);
        let context = Context::new(snapshot, self.namespace(default_namespace), role);
        let preview = if self.is_loose() {
            forecast::preview_loose
        } else {
            forecast::preview
        };
        let mut preview = preview(context, self.pod.clone());
        let of_dry_runs = preview.verdict.dry_runs.iter_mut().flat_map(|run| &mut run.violations);
        for violation in preview.verdict.violations.iter_mut().chain(of_dry_runs) {
            if let Field::Toleration(index) = violation.field {
                violation.field = self.own_field(index, &preview.admitted.scheduling.tolerations);
            }
        }
        preview.verdict.violations.splice(..0, self.invalid_tolerations());

        let ((json, carrier), path, admitted) = (self.source(), self.spec_path(), &preview.admitted.scheduling);
        let mut pod_spec = PodSpec::of(json, carrier)?;
        pod_spec.patch(&patch::between(
            &self.pod,
            admitted,
            PodCarrier::Pod,
            PriorityFields::of(snapshot, admitted),
        ))?;
        pod_spec.copy_limits_to_requests()?;
        let locate = self.document.locator();
        let mut checked = Checked {
            pod_spec,
            partial: self.is_loose(),
            is_custom: matches!(self.shape, Shape::Found(_)),
            missing_classes: missing_classes(snapshot, &self.pod, path),
            ..Checked::of(self.subject(default_namespace), &preview, path, |field| {
                locate(&field.within(path))
            })
        };
        checked
            .warnings
            .extend(belief.into_iter().chain(checked.missing_classes.clone()));
        checked.warnings.extend(self.is_loose().then(|| format!(
            "{path} is no whole pod spec. Its tolerations, nodeSelector and affinity were checked; its pods' resource \
             requests and labels are not known, and were not."
        )));
        if !checked.warnings.is_empty() || !snapshot.namespaces.contains_key(&checked.subject.namespace) {
            checked.place = locate("metadata.name");
        }
        Ok(checked)
    }

    /// Another project's controller may fill in a variable before it makes a pod.
    fn invalid_tolerations(&self) -> impl Iterator<Item = Violation> {
        let has_variable = |one: &Toleration| {
            matches!(self.shape, Shape::Found(_))
                && ["$(", "${", "{{"].iter().any(|mark| one.to_string().contains(mark))
        };
        let own = self.pod.scheduling.tolerations.iter().enumerate();
        own.filter_map(move |(index, toleration)| {
            let (part, remedy) = toleration.fault().filter(|_| !has_variable(toleration))?;
            Some(Violation::new(
                Field::TolerationPart(index, part),
                Cause::InvalidToleration(remedy),
            ))
        })
    }

    /// A violation counts tolerations in the admitted pod, where some may have come or gone.
    fn own_field(&self, index: usize, admitted: &[Toleration]) -> Field {
        let Some(meant) = admitted.get(index) else {
            return Field::Toleration(index);
        };
        let own = self.pod.scheduling.tolerations.iter().enumerate();
        let found = own
            .clone()
            .skip(index)
            .chain(own.take(index))
            .find(|(_, own)| own.identity() == meant.identity());
        found.map_or(Field::Tolerations, |(index, _)| Field::Toleration(index))
    }
}

fn missing_classes(snapshot: &Snapshot, pod: &Pod, spec_path: &str) -> Vec<String> {
    let (runtime, priority) = (&pod.runtime_class, &pod.scheduling.priority_class);
    let named = [
        (
            Field::RuntimeClass,
            "RuntimeClass",
            runtime,
            snapshot.runtime_classes.contains_key(runtime),
        ),
        (
            Field::PriorityClass,
            "PriorityClass",
            priority,
            snapshot.has_priority_class(priority),
        ),
    ];
    let missing = named
        .into_iter()
        .filter(|(.., name, exists)| !name.is_empty() && !exists);
    let among = if snapshot.options.is_from_files {
        " in these files"
    } else {
        ""
    };
    missing
        .map(|(field, kind, name, _)| {
            format!(
                "{} names {kind} {name:?}, which does not exist{among}. Kubernetes denies the pod until it does.",
                field.within(spec_path)
            )
        })
        .collect()
}
