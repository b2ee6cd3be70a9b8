//! `usher pools`.

use anyhow::ensure;

use super::render::{
    output,
    output::Report,
    pools::{data, html, text},
    progress::Bar,
};
use crate::{
    analysis::{
        access::{Access, Focus},
        usage::Survey,
    },
    objects::ApiKind,
    snapshot::PoolId,
    source::load::{InventoryPart, Loader, Wanted},
};

/// Show each pool's nodes, how full they are, and who uses them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher pools
  usher pools gpu
  usher pools -o html > pools.html")]
pub struct Args {
    /// One pool, in detail; POOL/VALUE is one of its partitions
    name: Option<String>,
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
    Html,
}

pub async fn run(args: &Args, loader: &Loader) -> anyhow::Result<Report> {
    let wanted = Wanted {
        may_lack_crds: false,
        ..Wanted::of(&[InventoryPart::Pods, InventoryPart::Workloads, InventoryPart::NodeGroups])
    };
    let state = loader.load(&wanted).await?;
    if state.inventory.node_groups.is_empty() {
        state.check_files_hold(&[ApiKind::NODE])?;
    }
    let snapshot = &state.snapshot;
    let mut survey = Survey::take(snapshot, &state.inventory, &Bar::new("Counting pods"));
    // The table of all pools has no room for reasons.
    if args.name.is_some() || !matches!(args.output, Format::Text) {
        match Access::of(
            snapshot,
            &state.inventory,
            &[],
            Focus {
                pools: Some(&[]),
                namespaces: None,
            },
            &Bar::new("Trying pods"),
        ) {
            Ok(access) => survey.add_reasons(snapshot, &access),
            Err(error) => output::remark(format_args!("note: {error}")),
        }
    }
    if let Some(name) = &args.name {
        let id = PoolId::parse(name);
        survey.pools.retain_mut(|used| {
            used.pool.id.object == id.object && id.value().is_none_or(|value| used.narrow_to(value))
        });
        ensure!(
            !survey.pools.is_empty(),
            "there is no pool {name:?}; `usher pools` lists them"
        );
    }
    let unpooled = args.name.is_none().then_some(&survey.unpooled);
    Ok(Report::fine(match args.output {
        Format::Text => output::text(|out| text::write(out, &survey.pools, unpooled, args.name.is_some()))?,
        Format::Json => output::json(&data::of(&survey.pools, unpooled))?,
        Format::Yaml => output::yaml(&data::of(&survey.pools, unpooled))?,
        Format::Html => html::page(&survey.pools, unpooled),
    }))
}
