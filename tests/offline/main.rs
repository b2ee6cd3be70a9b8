//! The tests that need no cluster.

#![allow(clippy::unwrap_used, reason = "a failed test is a panic")]

mod access;
mod access_properties;
mod admission;
mod audit;
mod bindings;
mod causes;
mod chart;
mod check;
mod commands;
mod connecting;
mod cost;
mod day_to_day;
mod decision;
mod discover;
mod discover_groups;
mod discover_idle;
mod docs;
mod examples;
mod expiry;
mod explain;
mod files;
mod gaps;
mod gate;
mod gpus;
mod guarantees;
mod idle_parts;
mod layers;
mod limit_ranges;
mod model;
mod moves;
mod namespaces;
mod opt_in;
mod other_kinds;
mod partitions;
mod placement_tests;
mod pod_labels;
mod released;
mod repositories;
mod requirements;
mod review;
mod seen;
mod serve;
#[path = "../support/mod.rs"]
mod support;
mod warnings;
mod watches;
mod what_if;
mod world;
