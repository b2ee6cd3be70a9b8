//! How results are written: formats, colour and tables.

use std::{
    fmt::Display,
    io::{ErrorKind, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use serde::Serialize;

use crate::text::printable;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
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
    pub fn render(self, data: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<String> {
        match self {
            Self::Text => Ok(text()),
            Self::Json => json(data),
            Self::Yaml => yaml(data),
        }
    }
}

pub fn json(data: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(data)? + "\n")
}

pub fn yaml(data: &impl Serialize) -> anyhow::Result<String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: true };
    Ok(serde_saphyr::to_string_with_options(data, options)?)
}

/// Tells the user something on standard error, which may be closed.
pub fn remark(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Lines of aligned columns, as kubectl prints them. A row's style colours its first cell.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = (Style, [String; N])>) -> Vec<String> {
    let rows = std::iter::once((Style::new(), header.map(str::to_owned))).chain(rows);
    let rows: Vec<_> = rows
        .map(|(style, cells)| (style, cells.map(|cell| printable(&cell))))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|(_, cells)| cells[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let lines = rows.iter().map(|(style, cells)| {
        let padded = cells.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(if column + 1 == N {
                0
            } else {
                width + 3 - cell.chars().count()
            });
            if column == 0 {
                paint(*style, cell) + &padding
            } else {
                format!("{cell}{padding}")
            }
        });
        padded.collect::<String>().trim_end().to_owned()
    });
    lines.collect()
}

pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}
