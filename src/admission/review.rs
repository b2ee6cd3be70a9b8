//! One review from its body to its response. The server and the library both call this.

use super::{
    guards,
    hook::Hook,
    pods,
    request::{Malformed, Request},
    response::Response,
    rules,
    rules::RuleChange,
    seen,
    shown::shown_pod,
    task::Task,
    view::{Lookup, MAX_LOOKUPS, Unavailable, View},
};
use crate::{
    decision::{Cause, Field, Violation},
    matching::names::bounded,
    snapshot::StandbyMode,
};

pub struct Reviewed<'a> {
    pub request: Request<'a>,
    pub category: &'static str,
    pub response: Response,
    /// Whether the patch does more than set the standby label.
    pub is_mutated: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Undecided {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("The request {0}")]
    NoState(String),
    #[error("Usher must fetch some objects first")]
    Needs(Vec<Lookup>),
}

pub fn review<'a>(hook: Hook, body: &'a [u8], view: &View<'_>) -> Result<Reviewed<'a>, Undecided> {
    let (mut request, new_pod) = Request::read(body)?;
    let task = Task::of(hook, &request, new_pod, body);
    if let Task::Pod(pod, None) = &task {
        request.name.get_or_insert_with(|| pod.name.clone());
    }
    let may_stand_by = hook == Hook::Mutate && view.options.standby != StandbyMode::Off;
    let mut response = match respond(hook, &request, &task, view) {
        Ok(response) => response,
        // A replica that is slow to start must deny no pod that the API server could admit without it.
        Err(Unavailable::Failed(cause)) if may_stand_by && view.snapshot().is_err() => {
            return Err(Undecided::NoState(Cause::LookupFailed(cause).to_string()));
        }
        Err(Unavailable::NotFetched(lookups)) => return Err(Undecided::Needs(lookups)),
        Err(Unavailable::TooMany) => response_when_state_unavailable(&task, view, Cause::TooManyLookups(MAX_LOOKUPS))?,
        Err(Unavailable::Failed(cause)) => {
            tracing::warn!(
                kind = bounded(&request.kind.kind),
                namespace = bounded(&request.namespace),
                name = request.name.as_deref().map_or("", bounded),
                "cannot be decided in full: {cause}"
            );
            response_when_state_unavailable(&task, view, Cause::LookupFailed(cause))?
        }
    };
    if let (Hook::Validate, Task::Pod(pod, None)) = (hook, &task)
        && response.is_allowed()
    {
        response.shown = shown_pod(&request, pod, body);
    }
    let is_mutated = !response.patch.is_empty();
    if hook == Hook::Mutate && view.options.sets_seen_label() && response.is_allowed() {
        seen::add_label(&request, &task, &mut response);
    }
    Ok(Reviewed {
        is_mutated,
        request,
        category: task.category(),
        response,
    })
}

/// What depends on no state is answered even while Usher is not ready.
fn respond(hook: Hook, request: &Request<'_>, task: &Task, view: &View<'_>) -> Result<Response, Unavailable> {
    match task {
        Task::Allow => Ok(Response::default()),
        Task::Pod(..)
        | Task::Unreadable(_)
        | Task::HarmlessUpdate(..)
        | Task::Template(..)
        | Task::Custom
        | Task::Binding(_)
            if view.options.is_exempt(&request.namespace) =>
        {
            Ok(Response::default())
        }
        Task::Pod(pod, old) => pods::respond_to_pod(hook, request, pod, old.as_ref(), view),
        Task::Unreadable(error) => {
            let cause = Cause::InvalidPod(error.message.clone());
            Ok(Response::denial(Violation::new(Field::of_error(error), cause)))
        }
        Task::HarmlessUpdate(new, old) => Ok(pods::respond_to_harmless_update(hook, request, new, old, view)),
        Task::Template(Ok(template), carrier, stored) => {
            pods::respond_to_template(hook, request, template, *carrier, stored, view)
        }
        Task::Template(Err(error), ..) => Ok(Response::warning([format!(
            "Usher cannot read the pod template: {error}"
        )])),
        Task::Custom => pods::respond_to_custom(request, view),
        Task::Binding(node) => guards::respond_to_binding(request, node, view),
        Task::Namespace(both) => guards::respond_to_namespace(both, view),
        Task::Rule(change) => rules::respond(change, view),
    }
}

/// Pods and the guards fail closed, and a pool's deletion goes by the cache. For the rest there is no response, which
/// leaves the choice to the webhook's failure policy.
fn response_when_state_unavailable(task: &Task, view: &View<'_>, cause: Cause) -> Result<Response, Undecided> {
    match (task, view.snapshot()) {
        (Task::Pod(..) | Task::Binding(_) | Task::Namespace(_), _) => {
            Ok(Response::denial(Violation::new(Field::Object, cause)))
        }
        (Task::Rule(RuleChange::DeletePool(pool)), Ok(snapshot)) => {
            Ok(rules::deny_if_listed(pool, rules::users_of(pool, snapshot)))
        }
        _ => Err(Undecided::NoState(cause.to_string())),
    }
}
