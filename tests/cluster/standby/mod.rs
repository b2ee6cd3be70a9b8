//! Standby: what the API server does while Usher is down.

mod access;
mod daemon_sets;
pub mod harness;
mod leader;
mod life_cycle;
mod outage;
mod place;
mod promises;
mod upgrade;
mod worlds;
