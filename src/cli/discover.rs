//! `usher discover`.

use super::render::{
    output,
    output::{Report, remark},
    progress::Bar,
};
use crate::{
    analysis::discover,
    source::load::{InventoryPart, Loader, Wanted},
    text::{counted, printable},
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

    let mut text = comment(
        "Proposed by `usher discover`. Preview it with `usher audit --with`, apply it, and change each mode to Enforce once the warnings have stopped. The policies come first, so that `kubectl delete -f` removes it all.",
    );
    for note in &proposal.comments {
        text += "#\n";
        text += &comment(note);
    }
    for proposed in &proposal.resources {
        text += "---\n";
        text += &comment(&proposed.comment);
        text += &output::yaml(&proposed.manifest())?;
    }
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

/// Wraps text into YAML comment lines. No line break in a name can end the comment.
fn comment(text: &str) -> String {
    const WIDTH: usize = 100;
    let mut lines: Vec<String> = Vec::new();
    for word in printable(text).split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("# {word}")),
        }
    }
    lines.join("\n") + "\n"
}
