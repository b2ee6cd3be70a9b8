//! `usher status`.

use serde::Serialize;
use serde_json::json;

use super::{
    render::output::{BAD, Format, GOOD, Report, table},
    state::{StateArgs, runtime},
};
use crate::operations::status::{Outcome, examine};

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

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    message: String,
}

pub fn run(args: &Args, state: &StateArgs) -> anyhow::Result<Report> {
    anyhow::ensure!(state.from.is_empty(), "status asks a running cluster; leave out --from");
    let (outcomes, namespaces) = runtime()?.block_on(examine(state))?;
    let check = |(name, outcome): (_, Outcome)| Check {
        name,
        ok: outcome.is_ok(),
        message: outcome.unwrap_or_else(|wrong| wrong),
    };
    let checks: Vec<_> = outcomes.into_iter().map(check).collect();
    let is_fine = checks.iter().all(|check| check.ok);
    let data = json!({"ok": is_fine, "checks": checks, "namespaces": namespaces});
    let text = args.output.render(&data, |out| {
        let rows = checks.iter().map(|Check { name, ok, message }| {
            let (style, word) = if *ok { (GOOD, "ok") } else { (BAD, "wrong") };
            (style, [(*name).to_owned(), word.to_owned(), message.clone()])
        });
        *out += table(["CHECK", "STATE", "MESSAGE"], rows).trim_end();
        *out += "\n";
        Ok(())
    })?;
    Ok(Report { text, is_fine })
}
