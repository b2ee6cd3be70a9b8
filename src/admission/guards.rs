//! Responses for the requests by which a namespace's own administrator could get round a policy.
//!
//! The chart's match conditions send only those of users who lack the cluster-wide right.

use serde::Deserialize;

use super::{
    request::{Operation, Request},
    response::Response,
    view::{Lookup, Unavailable, View},
};
use crate::{
    decision::{self, Context, Role},
    objects::{FieldError, Identity, Namespace, parse, size},
    snapshot::Kind,
};

/// The node that a Binding names.
pub fn read_target(request: &Request<'_>) -> Result<String, FieldError> {
    #[derive(Deserialize)]
    struct Binding {
        target: Identity,
    }
    Ok(parse::<Binding>(request.object())?.target.name)
}

pub fn respond_to_binding(request: &Request<'_>, node: &str, view: &View<'_>) -> Result<Response, Unavailable> {
    let snapshot = view.snapshot_with(&request.namespace)?;
    if !snapshot.nodes.contains_key(node) {
        view.require([Lookup::new(Kind::Node, "", node)])?;
    }
    let context = Context::new(snapshot, &request.namespace, Role::Ordinary);
    Ok(decision::validate_binding(&context, node).into())
}

/// The old namespace and the new. One that is being created is compared with the same name and no labels.
pub fn read_namespaces(request: &Request<'_>, body: &[u8]) -> Result<Box<[Namespace; 2]>, FieldError> {
    size::check(body)?;
    let new = Namespace::read(request.object())?;
    let old = match request.operation {
        Operation::Create => Namespace::bare(&new.name),
        _ => Namespace::read(request.old_object())?,
    };
    Ok(Box::new([old, new]))
}

pub fn respond_to_namespace([old, new]: &[Namespace; 2], view: &View<'_>) -> Result<Response, Unavailable> {
    if view.options.is_exempt(&new.name) {
        return Ok(Response::default());
    }
    Ok(decision::validate_namespace(view.snapshot()?, old, new).into())
}
