//! `usher test`.

use std::path::PathBuf;

use serde_json::json;

use super::{
    render,
    render::{output, output::Report},
};
use crate::{operations::test, source::load::Loader};

/// Run PlacementTests: who reaches a pool, where a namespace's pods land, and what a manifest meets
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher test tests/
  usher test --from policies/ -o junit tests/ > report.xml")]
pub struct Args {
    /// Files or folders with PlacementTests; all other objects in them are skipped
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Junit,
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let results = test::run(loader, &args.paths).await?;
    let passed = results.iter().all(|result| result.passed);
    let data = json!({"passed": passed, "checks": results});
    let text = match args.output {
        Format::Text => render::test::text(&results)?,
        Format::Json => output::json(&data)?,
        Format::Yaml => output::yaml(&data)?,
        Format::Junit => render::test::junit(&results)?,
    };
    Ok(Report { text, is_fine: passed })
}
