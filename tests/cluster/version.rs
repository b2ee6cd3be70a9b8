//! The version of Kubernetes under test, and what an old one cannot run.

use std::{io::Write, panic::Location, sync::LazyLock};

use crate::support::process::{command, run};

/// From this minor version on, every test runs in full.
const COMPLETE: u32 = 34;

pub static MINOR: LazyLock<u32> = LazyLock::new(|| {
    let version = run(command("kube-apiserver").arg("--version"), "").stdout;
    version.split('.').nth(1).unwrap().parse().unwrap()
});

/// Says that a test leaves this out, or fails it on a version that should run everything.
#[track_caller]
pub fn skip(part: &str) {
    let line = format!("SKIPPED on Kubernetes 1.{} at {}: {part}\n", *MINOR, Location::caller());
    assert!(*MINOR < COMPLETE, "nothing may be skipped from 1.{COMPLETE} on: {line}");
    // The test harness would hide what `eprintln!` prints.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}
