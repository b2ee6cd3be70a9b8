//! The command line.

mod access;
mod audit;
mod check;
mod discover;
mod duration;
mod explain;
mod pools;
mod rebalance;
mod render;
mod serve;
mod state;
mod status;
mod test;
mod what_if;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{
    api,
    cli::{
        render::{
            diagnostics,
            output::{self, Report},
        },
        state::StateArgs,
    },
};

/// Gives pods the toleration and the node affinity for their pool, and keeps other pods out
#[derive(Parser)]
#[command(
    name = "usher",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  usher check --from policies/ deployment.yaml    What will this workload meet?
  usher explain -n shop pod/web-0                 Why is this pod Pending?
  usher pools                                     Who uses which pool?
  usher access pci                                Who can run on these nodes?
  usher discover > pools.yaml                     Describe the cluster as it is

Exit status: 0 fine; 1 denied, findings or evictions; 2 could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Args>),
    Check(check::Args),
    Explain(explain::Args),
    Audit(audit::Args),
    Pools(pools::Args),
    Access(access::Args),
    Test(test::Args),
    Rebalance(rebalance::Args),
    Status(status::Args),
    /// Show what a change would do, without making it
    #[command(subcommand)]
    WhatIf(what_if::Command),
    /// Propose pools and policies that describe the cluster as it is
    #[command(after_help = "\
Examples:
  usher discover > pools.yaml
  usher audit --with pools.yaml
  kubectl apply -f pools.yaml")]
    Discover,
    /// Print the custom resource definitions
    #[command(after_help = "Example:\n  usher crds | kubectl apply -f -")]
    Crds,
    /// Print a shell's completion script
    #[command(
        visible_alias = "completion",
        after_help = "Example:\n  source <(usher completions bash)"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the `usher` program with this process's arguments.
#[must_use]
pub fn run() -> ExitCode {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = if program.file_stem().is_some_and(|name| name == "kubectl-usher") {
        "kubectl usher"
    } else {
        "usher"
    };
    let matches = Cli::command().bin_name(name).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // This fails only if the embedding program has chosen a provider already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();

    match execute(cli).and_then(Report::print) {
        Ok(code) => code,
        Err(error) => {
            diagnostics::print_error(&error);
            ExitCode::from(2)
        }
    }
}

fn execute(Cli { command, state }: Cli) -> anyhow::Result<Report> {
    let loader = &state.loader();
    match command {
        Command::Serve(_) if loader.options.at.is_some() => anyhow::bail!("serve goes by the clock; leave out --at"),
        Command::Serve(args) => serve::run(*args, loader),
        Command::Check(args) => finish(check::run(&args, loader)),
        Command::Explain(args) => finish(explain::run(&args, loader)),
        Command::Audit(args) => finish(audit::run(&args, loader)),
        Command::Pools(args) => finish(pools::run(&args, loader)),
        Command::Access(args) => finish(access::run(&args, loader)),
        Command::Test(args) => finish(test::run(&args, loader)),
        Command::Rebalance(args) => finish(rebalance::run(&args, loader)),
        Command::Status(args) => finish(status::run(&args, loader)),
        Command::WhatIf(what_if::Command::Taint(args)) => finish(what_if::taint::run(&args, loader)),
        Command::WhatIf(what_if::Command::Drain(args)) => finish(what_if::drain::run(&args, loader)),
        Command::Discover => finish(discover::run(loader)),
        Command::Crds => {
            let documents = api::crds()?
                .iter()
                .map(output::yaml)
                .collect::<anyhow::Result<Vec<_>>>()?;
            Ok(Report::fine(documents.join("---\n")))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "usher", &mut script);
            Ok(Report::fine(String::from_utf8(script)?))
        }
    }
}

fn finish(command: impl Future<Output = anyhow::Result<Report>>) -> anyhow::Result<Report> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(command)
}
