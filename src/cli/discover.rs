//! `usher discover`.

use super::render::{
    self,
    output::{Report, remark},
    progress::Bar,
};
use crate::{
    analysis::discover,
    source::load::{InventoryPart, Loader, Wanted},
    text::counted,
};

pub async fn run(loader: &Loader) -> anyhow::Result<Report> {
    let state = loader
        .load(&Wanted::of(&[
            InventoryPart::Pods,
            InventoryPart::Workloads,
            InventoryPart::NodeGroups,
        ]))
        .await?;
    let proposal = discover::propose(state.store, &state.inventory, &Bar::new("Trying the proposal"));

    let text = render::discover::text(&proposal)?;
    let remarks = if proposal.comments.is_empty() {
        ""
    } else {
        " Read the comments at the top first."
    };
    remark(format_args!(
        "Proposed {}.{remarks}",
        counted(proposal.resources.len(), "resource")
    ));
    Ok(Report::fine(text))
}
