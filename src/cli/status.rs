//! `usher status`.

use std::fmt::Write;

use super::render::output::{BAD, Format, GOOD, Report, table};
use crate::{
    operations::status::{Check, status},
    source::load::Loader,
};

/// Check that the installation works, and that it is ready for an outage
///
/// It sends the API server a dry run, and changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  usher status\n  usher status -o json")]
pub struct Args {
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let status = status(loader).await?;
    let text = args.output.render(&status, |out| {
        let rows = status.checks.iter().map(|Check { name, ok, message }| {
            let (style, word) = if *ok { (GOOD, "ok") } else { (BAD, "wrong") };
            (style, [(*name).to_owned(), word.to_owned(), message.clone()])
        });
        writeln!(out, "{}", table(["CHECK", "STATE", "MESSAGE"], rows).trim_end())
    })?;
    Ok(Report {
        text,
        is_fine: status.ok,
    })
}
