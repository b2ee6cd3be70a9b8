//! An object of a kind that snapshots hold, from a file or from a cluster.

use crate::{
    objects::{FieldError, Identity, Named, parse},
    snapshot::{Kind, Object},
};

pub struct Decoded {
    pub kind: Kind,
    pub metadata: Identity,
    pub object: Object,
}

impl Decoded {
    pub fn of(kind: Kind, json: &str) -> Result<Self, FieldError> {
        let object = kind.read(json)?;
        // A pool or policy has a better word for its own fault.
        let named = parse::<Named>(json).map_err(|error| object.error().cloned().unwrap_or(error))?;
        Ok(Self {
            kind,
            metadata: named.metadata,
            object,
        })
    }
}
