//! What becomes of a pod that leaves its node, in words.

use crate::{
    analysis::scheduling::fate::{Fate, Reason},
    text::listing,
};

pub fn details(fate: &Fate) -> String {
    let mut parts: Vec<_> = fate.moves_to.iter().map(|node| format!("to {node}")).collect();
    parts.extend(fate.reasons.iter().map(Reason::to_string));
    if !fate.could_grow.is_empty() {
        parts.push(format!(
            "an autoscaler could grow {}",
            listing(&fate.could_grow).joined_by(" or ")
        ));
    }
    parts.join("; ")
}
