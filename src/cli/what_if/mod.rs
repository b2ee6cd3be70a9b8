//! `usher what-if`.

pub mod drain;
mod nodes;
pub mod taint;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show whom a change of taints would evict, when, and where they would go
    #[command(
        override_usage = "usher what-if taint [OPTIONS] <NODE|-l SELECTOR> <TAINT>...",
        after_help = "\
Examples:
  usher what-if taint node-7 maintenance=true:NoExecute
  usher what-if taint -l pool=spot capacity=spot:NoSchedule dedicated-"
    )]
    Taint(taint::Args),
    /// Show what `kubectl drain` would do to each pod, room and disruption budgets counted
    #[command(
        override_usage = "usher what-if drain [OPTIONS] <NODE...|-l SELECTOR>",
        after_help = "\
Examples:
  usher what-if drain node-7 node-8
  usher what-if drain -l topology.kubernetes.io/zone=west"
    )]
    Drain(drain::Args),
}
