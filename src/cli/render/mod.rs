//! Results as text, HTML and SARIF.

pub mod access;
pub mod audit;
pub mod check;
pub mod diagnostics;
pub mod discover;
pub mod drain;
pub mod explain;
pub mod fate;
pub mod output;
pub mod pod_row;
pub mod pools;
pub mod progress;
pub mod rebalance;
pub mod sarif;
pub mod taint;
pub mod test;
