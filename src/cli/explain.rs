//! `usher explain`.

use std::path::PathBuf;

use super::render::{
    self,
    output::{Format, Report},
};
use crate::{operations::explain::explain, source::load::Loader};

/// Show which nodes a pod can land on, and why not the others
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher explain -n shop pod/web-0
  usher explain -n shop deploy/web
  usher explain -n shop deployment.yaml
  usher explain --from dump.json -o json job.yaml")]
pub struct Args {
    /// Manifests (`-` is standard input), or one pod or workload of the cluster, such as pod/NAME or deploy/NAME
    #[arg(required = true, value_name = "PATH|pod/NAME")]
    targets: Vec<PathBuf>,
    /// The object's namespace, or that of objects that name none [default: the context's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let explanation = explain(loader, &args.targets, args.namespace.as_deref()).await?;
    render::explain::report(args.output, &explanation)
}
