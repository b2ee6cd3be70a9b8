//! Shows a message against the user's own line.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::output::{BAD, paint, remark};
use crate::{
    place::Place,
    source::files::FileError,
    text::{is_unprintable, printable},
};

pub fn render(code: Option<&str>, message: &str, place: &Place) -> String {
    let title = Level::ERROR.primary_title(printable(message));
    let group = Group::with_title(match code {
        Some(code) => title.id(code),
        None => title,
    });
    let group = match &place.excerpt {
        Some(line) => {
            // One character for one, so that the columns stay right.
            let line = line.replace(|c| c != '\t' && is_unprintable(c), "\u{FFFD}");
            let offset = |characters| line.char_indices().nth(characters).map_or(line.len(), |(at, _)| at);
            let start = place.column.saturating_sub(1);
            let marked = AnnotationKind::Primary.span(offset(start)..offset(start + place.width));
            let snippet = Snippet::source(line).path(&place.file).line_start(place.line);
            group.element(snippet.annotation(marked))
        }
        None => group.element(Origin::path(&place.file).line(place.line).char_column(place.column)),
    };
    Renderer::styled().render(&[group])
}

pub fn print_error(error: &anyhow::Error) {
    match error.downcast_ref::<FileError>() {
        Some(FileError { place, message }) if place.excerpt.is_some() => remark(render(None, message, place)),
        _ => remark(format_args!(
            "{}: {}",
            paint(BAD.bold(), "error"),
            printable(&format!("{error:#}"))
        )),
    }
}
