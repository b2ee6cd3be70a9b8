//! What `discover` prints.

use super::output;
use crate::{analysis::discover::Proposal, text::printable};

pub fn text(proposal: &Proposal) -> anyhow::Result<String> {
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
    Ok(text)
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
