//! `usher discover`.

use super::{
    render,
    render::{
        output::{Report, remark},
        progress::Bar,
    },
};
use crate::{
    analysis::discover,
    objects::ApiKind,
    source::load::{InventoryPart, Loader, Wanted},
    text::counted,
};

pub async fn run(loader: &Loader) -> anyhow::Result<Report> {
    let state = loader
        .load(&Wanted::of(&[
            InventoryPart::Pods,
            InventoryPart::Workloads,
            InventoryPart::NodeGroups,
            InventoryPart::Volumes,
            InventoryPart::DefaultDevices,
        ]))
        .await?;
    if state.inventory.node_groups.is_empty() && state.snapshot.nodes.is_empty() {
        state.check_files_hold(&[ApiKind::NODE])?;
    }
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
