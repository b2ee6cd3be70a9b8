//! The tests against a real etcd, API server, scheduler and controller manager, on loopback.

#![allow(clippy::unwrap_used, reason = "a failed test is a panic")]

mod access;
mod annotations;
mod certificates;
mod chart;
mod commands;
mod control_plane;
mod daemon_sets;
mod day_to_day;
mod guards;
mod installed;
mod kubelet;
mod life_cycle;
mod moves;
mod outages;
mod page;
mod partitions;
mod peers;
mod placement;
mod random_moves;
mod reapply;
mod released;
mod requests;
mod requirements;
mod resources;
mod scenarios;
mod scheduler;
mod standby;
mod successors;
#[path = "../support/mod.rs"]
mod support;
mod tenants;
mod version;
