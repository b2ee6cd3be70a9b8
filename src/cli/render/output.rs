//! How results are written: formats, colour and tables.

use std::{
    fmt::{self, Display},
    io::{ErrorKind, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use serde::Serialize;

use crate::text::{is_unprintable, printable, printable_lines};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const HEADING: Style = Style::new().bold();

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
}

/// What a command has to say. Colour is written always, and stripped unless a terminal wants it.
pub struct Report {
    pub text: String,
    pub is_fine: bool,
}

impl Report {
    pub fn fine(text: String) -> Self {
        Self { text, is_fine: true }
    }

    pub fn print(self) -> anyhow::Result<ExitCode> {
        let mut stdout = anstream::stdout().lock();
        match stdout.write_all(self.text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write the result"),
            _ => Ok(ExitCode::from(u8::from(!self.is_fine))),
        }
    }
}

impl Format {
    pub fn render(
        self,
        data: &impl Serialize,
        write: impl FnOnce(&mut String) -> fmt::Result,
    ) -> anyhow::Result<String> {
        match self {
            Self::Text => text(write),
            Self::Json => json(data),
            Self::Yaml => yaml(data),
        }
    }
}

pub fn text(write: impl FnOnce(&mut String) -> fmt::Result) -> anyhow::Result<String> {
    let mut text = String::new();
    write(&mut text)?;
    Ok(text)
}

pub fn json(data: &impl Serialize) -> anyhow::Result<String> {
    Ok(printable_lines(serde_json::to_string_pretty(data)? + "\n"))
}

pub fn yaml(data: &impl Serialize) -> anyhow::Result<String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: true };
    let text = serde_saphyr::to_string_with_options(data, options)?;
    // The writer leaves some of these raw and unquoted, where nothing can be escaped. JSON is YAML too.
    if text.contains(|c| c != '\n' && is_unprintable(c)) {
        return json(data);
    }
    Ok(text)
}

/// Tells the user something on standard error, which may be closed.
pub fn remark(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Aligned columns, as kubectl prints them, and an empty line. A row's style colours its first cell.
pub fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = (Style, [String; N])>) -> String {
    let mut all = vec![(Style::new(), header.map(str::to_owned))];
    all.extend(rows.map(|(style, cells)| (style, cells.map(|cell| printable(&cell)))));
    let width_of = |column: usize| all.iter().map(|(_, cells)| cells[column].chars().count()).max();
    let widths: [_; N] = std::array::from_fn(|column| width_of(column).unwrap_or(0) + 3);
    let mut text = String::new();
    for (style, cells) in &all {
        let mut line = paint(*style, &cells[0]);
        for column in 1..N {
            line += &" ".repeat(widths[column - 1] - cells[column - 1].chars().count());
            line += &cells[column];
        }
        text.extend([line.trim_end(), "\n"]);
    }
    text + "\n"
}
